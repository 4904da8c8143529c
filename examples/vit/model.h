// The Vision Transformer, on lanewise's public interface.
#pragma once

#include <string>
#include <vector>

#include "checkpoint.h"
#include "device_memory.h"

class Vit {
 public:
  /// Reads the weights and packs them on `device`, which must outlive the model.
  Vit(lw::DeviceRef device, const Config& config, Safetensors& file);

  /// One logit for each label.
  std::vector<float> Classify(const std::vector<float>& pixels);

 private:
  /// A linear layer, whose weight is packed; or a norm.
  struct Affine {
    lw::Tensor weight, bias;
  };
  struct Layer {
    Affine before, qkv, mix, after, up, down;
  };

  /// Layers that read one input become one, with their outputs side by side.
  Affine ReadLinear(Safetensors& file, const std::vector<std::string>& names,
                    const std::vector<int64_t>& shape);
  Affine ReadNorm(Safetensors& file, const std::string& name);

  void Linear(const Affine& layer, const lw::Tensor& x, const lw::Tensor& y,
              lw::GemmOptions options = {}) const;
  void Norm(const Affine& layer, const lw::Tensor& x, const lw::Tensor& y) const;
  std::vector<float> Patches(const std::vector<float>& pixels) const;

  lw::DeviceRef device_;
  Memory memory_;
  Config config_;
  int64_t grid_;          // Patches along one side.
  int64_t tokens_;        // The class token, then the patches.
  lw::Tensor positions_;  // The first has the class token added.
  Affine projection_, final_norm_, classifier_;
  std::vector<Layer> layers_;
  lw::Tensor x_, t_, qkv_, hidden_, logits_;
};
