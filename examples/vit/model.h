// The Vision Transformer, on lanewise's public interface.
#pragma once

#include <lanewise/lanewise.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "checkpoint.h"

namespace lw = lanewise;

inline void Check(const lw::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

class Vit {
 public:
  /// Reads the weights and packs them for `device`, which must outlive the model.
  Vit(lw::DeviceRef device, const Config& config, Safetensors& file);

  /// One logit for each label.
  std::vector<float> Classify(const std::vector<float>& pixels) const;

 private:
  struct Linear {
    std::vector<float> storage;
    lw::Tensor packed;  // Points into `storage`.
    std::vector<float> bias;
  };
  struct Norm {
    std::vector<float> weight, bias;
  };
  struct Layer {
    Norm before;
    Linear query, key, value, mix;
    Norm after;
    Linear up, down;
  };

  Linear ReadLinear(Safetensors& file, const std::string& name,
                    const std::vector<int64_t>& shape) const;
  Norm ReadNorm(Safetensors& file, const std::string& name) const;

  /// y = x W + b, or y += x W + b if `residual`.
  void Apply(const Linear& linear, const lw::Tensor& x, const lw::Tensor& y,
             bool residual = false) const;
  void Apply(const Norm& norm, const lw::Tensor& x, const lw::Tensor& y) const;
  std::vector<float> Embed(const std::vector<float>& pixels) const;

  lw::DeviceRef device_;
  Config config_;
  int64_t grid_;    // Patches along one side.
  int64_t tokens_;  // The class token, then the patches.
  std::vector<float> class_token_, positions_;
  Linear projection_;
  std::vector<Layer> layers_;
  Norm final_norm_;
  Linear classifier_;
};
