#include "model.h"

#include <cmath>
#include <memory>

Vit::Vit(lw::DeviceRef device, const Config& config, Safetensors& file)
    : device_(device),
      config_(config),
      grid_(config.image_size / config.patch_size),
      tokens_(1 + grid_ * grid_) {
  const int64_t width = config.width, patch = config.patch_size;
  class_token_ = file.Read("vit.embeddings.cls_token", {1, 1, width});
  positions_ = file.Read("vit.embeddings.position_embeddings", {1, tokens_, width});
  projection_ =
      ReadLinear(file, "vit.embeddings.patch_embeddings.projection", {width, 3, patch, patch});
  layers_.reserve(config.layers);
  for (int64_t i = 0; i < config.layers; ++i) {
    const std::string layer = "vit.encoder.layer." + std::to_string(i) + ".";
    layers_.push_back({ReadNorm(file, layer + "layernorm_before"),
                       ReadLinear(file, layer + "attention.attention.query", {width, width}),
                       ReadLinear(file, layer + "attention.attention.key", {width, width}),
                       ReadLinear(file, layer + "attention.attention.value", {width, width}),
                       ReadLinear(file, layer + "attention.output.dense", {width, width}),
                       ReadNorm(file, layer + "layernorm_after"),
                       ReadLinear(file, layer + "intermediate.dense", {config.hidden, width}),
                       ReadLinear(file, layer + "output.dense", {width, config.hidden})});
  }
  final_norm_ = ReadNorm(file, "vit.layernorm");
  classifier_ = ReadLinear(file, "classifier", {std::ssize(config.labels), width});
}

std::vector<float> Vit::Classify(const std::vector<float>& pixels) const {
  const int64_t width = config_.width, heads = config_.heads, head_width = width / heads;
  std::vector<std::vector<float>> buffers;
  const auto make = [&](int64_t rows, int64_t cols) {
    return lw::Tensor(buffers.emplace_back(rows * cols).data(), {rows, cols});
  };
  // Splitting a matrix into heads takes only strides.
  const auto by_head = [&](const lw::Tensor& matrix) {
    return lw::Tensor(static_cast<float*>(matrix.data), {heads, tokens_, head_width},
                      {head_width, width, 1});
  };
  const lw::Tensor x(buffers.emplace_back(Embed(pixels)).data(), {tokens_, width});
  const lw::Tensor t = make(tokens_, width), hidden = make(tokens_, config_.hidden);
  const lw::Tensor q = make(tokens_, width), k = make(tokens_, width), v = make(tokens_, width);
  const lw::Tensor scores(buffers.emplace_back(heads * tokens_ * tokens_).data(),
                          {heads, tokens_, tokens_});
  const float scale = 1 / std::sqrt(static_cast<float>(head_width));

  for (const Layer& layer : layers_) {
    Apply(layer.before, x, t);
    Apply(layer.query, t, q);
    Apply(layer.key, t, k);
    Apply(layer.value, t, v);
    Check(lw::gemm(device_, by_head(q), by_head(k).transposed(), scores));
    Check(lw::softmax(device_, scores, scores, {.scale = scale}));
    Check(lw::gemm(device_, scores, by_head(v), by_head(t)));
    Apply(layer.mix, t, x, /*residual=*/true);

    Apply(layer.after, x, t);
    Apply(layer.up, t, hidden);
    Check(lw::gelu(device_, hidden, hidden));
    Apply(layer.down, hidden, x, /*residual=*/true);
  }

  const lw::Tensor summary(static_cast<float*>(x.data), {1, width});
  std::vector<float> logits(config_.labels.size());
  Apply(final_norm_, summary, summary);
  Apply(classifier_, summary, lw::Tensor(logits.data(), {1, std::ssize(logits)}));
  return logits;
}

std::vector<float> Vit::Embed(const std::vector<float>& pixels) const {
  const int64_t size = config_.image_size, patch = config_.patch_size, width = config_.width;
  std::vector<float> patches;
  for (int64_t i = 0; i < grid_ * grid_; ++i) {
    const float* corner = &pixels[(i / grid_ * size + i % grid_) * patch];
    for (int64_t line = 0; line < 3 * patch; ++line) {
      const float* start = corner + (line / patch * size + line % patch) * size;
      patches.insert(patches.end(), start, start + patch);
    }
  }
  std::vector<float> x = positions_;
  for (int64_t i = 0; i < width; ++i) x[i] += class_token_[i];
  Apply(projection_, lw::Tensor(patches.data(), {tokens_ - 1, 3 * patch * patch}),
        lw::Tensor(x.data() + width, {tokens_ - 1, width}), /*residual=*/true);
  return x;
}

void Vit::Apply(const Linear& linear, const lw::Tensor& x, const lw::Tensor& y,
                bool residual) const {
  const lw::Tensor bias(linear.bias.data(), {std::ssize(linear.bias)});
  Check(lw::gemm(device_, x, linear.packed, y, {.beta = residual ? 1.0f : 0.0f, .bias = &bias}));
}

void Vit::Apply(const Norm& norm, const lw::Tensor& x, const lw::Tensor& y) const {
  const lw::Tensor weight(norm.weight.data(), {config_.width});
  const lw::Tensor bias(norm.bias.data(), {config_.width});
  Check(lw::layer_norm(device_, x, y, {.weight = &weight, .bias = &bias, .eps = config_.eps}));
}

Vit::Linear Vit::ReadLinear(Safetensors& file, const std::string& name,
                            const std::vector<int64_t>& shape) const {
  // PyTorch stores [outputs, inputs].
  const std::vector<float> stored = file.Read(name + ".weight", shape);
  const lw::Tensor weight =
      lw::Tensor(stored.data(), {shape[0], std::ssize(stored) / shape[0]}).transposed();
  size_t bytes = 0;
  Linear linear = {.storage = {}, .packed = {}, .bias = file.Read(name + ".bias", {shape[0]})};
  Check(lw::pack(device_, weight, nullptr, bytes, linear.packed));
  linear.storage.resize((bytes + 64) / sizeof(float));
  void* aligned = linear.storage.data();
  size_t room = bytes + 64;
  Check(lw::pack(device_, weight, std::align(64, bytes, aligned, room), bytes, linear.packed));
  return linear;
}

Vit::Norm Vit::ReadNorm(Safetensors& file, const std::string& name) const {
  return {file.Read(name + ".weight", {config_.width}), file.Read(name + ".bias", {config_.width})};
}
