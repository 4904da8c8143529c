#include "model.h"

namespace {

lw::Tensor Rows(lw::Tensor matrix, int64_t first, int64_t count) {
  matrix.data = static_cast<float*>(matrix.data) + first * matrix.strides[0];
  matrix.shape[0] = count;
  return matrix;
}

}  // namespace

Vit::Vit(lw::DeviceRef device, const Config& config, Safetensors& file)
    : device_(device),
      memory_(device),
      config_(config),
      grid_(config.image_size / config.patch_size),
      tokens_(1 + grid_ * grid_) {
  const int64_t width = config.width, patch = config.patch_size, labels = std::ssize(config.labels);
  const std::vector<float> class_token = file.Read("vit.embeddings.cls_token", {1, 1, width});
  std::vector<float> positions =
      file.Read("vit.embeddings.position_embeddings", {1, tokens_, width});
  for (int64_t i = 0; i < width; ++i) positions[i] += class_token[i];
  positions_ = memory_.Upload(positions, tokens_);
  projection_ =
      ReadLinear(file, {"vit.embeddings.patch_embeddings.projection"}, {width, 3, patch, patch});
  for (int64_t i = 0; i < config.layers; ++i) {
    const std::string layer = "vit.encoder.layer." + std::to_string(i) + ".",
                      own = layer + "attention.attention.";
    layers_.push_back(
        {ReadNorm(file, layer + "layernorm_before"),
         ReadLinear(file, {own + "query", own + "key", own + "value"}, {width, width}),
         ReadLinear(file, {layer + "attention.output.dense"}, {width, width}),
         ReadNorm(file, layer + "layernorm_after"),
         ReadLinear(file, {layer + "intermediate.dense"}, {config.hidden, width}),
         ReadLinear(file, {layer + "output.dense"}, {width, config.hidden})});
  }
  final_norm_ = ReadNorm(file, "vit.layernorm");
  classifier_ = ReadLinear(file, {"classifier"}, {labels, width});
  x_ = memory_.Matrix(tokens_, width);
  t_ = memory_.Matrix(tokens_, width);
  qkv_ = memory_.Matrix(tokens_, 3 * width);
  hidden_ = memory_.Matrix(tokens_, config.hidden);
  logits_ = memory_.Matrix(1, labels);
}

std::vector<float> Vit::Classify(const std::vector<float>& pixels) {
  const int64_t width = config_.width, head_width = width / config_.heads;
  // Splitting a matrix into heads takes only strides.
  const auto by_head = [&](const lw::Tensor& matrix, int64_t part) {
    return lw::Tensor(static_cast<float*>(matrix.data) + part * width,
                      {config_.heads, tokens_, head_width}, {head_width, matrix.strides[0], 1})
        .on(matrix.location);
  };

  Memory input(device_);
  Check(lw::convert(device_, positions_, x_));
  Linear(projection_, input.Upload(Patches(pixels), tokens_ - 1), Rows(x_, 1, tokens_ - 1),
         {.beta = 1});
  for (const Layer& layer : layers_) {
    Norm(layer.before, x_, t_);
    Linear(layer.qkv, t_, qkv_);
    Check(lw::attention(device_, by_head(qkv_, 0), by_head(qkv_, 1), by_head(qkv_, 2),
                        by_head(t_, 0)));
    Linear(layer.mix, t_, x_, {.beta = 1});

    Norm(layer.after, x_, t_);
    Linear(layer.up, t_, hidden_, {.activation = LW_GELU});
    Linear(layer.down, hidden_, x_, {.beta = 1});
  }
  const lw::Tensor summary = Rows(x_, 0, 1);
  Norm(final_norm_, summary, summary);
  Linear(classifier_, summary, logits_);
  return memory_.Download(logits_);
}

std::vector<float> Vit::Patches(const std::vector<float>& pixels) const {
  const int64_t size = config_.image_size, patch = config_.patch_size;
  std::vector<float> patches;
  for (int64_t i = 0; i < grid_ * grid_; ++i) {
    const float* corner = &pixels[(i / grid_ * size + i % grid_) * patch];
    for (int64_t line = 0; line < 3 * patch; ++line) {
      const float* start = corner + (line / patch * size + line % patch) * size;
      patches.insert(patches.end(), start, start + patch);
    }
  }
  return patches;
}

void Vit::Linear(const Affine& layer, const lw::Tensor& x, const lw::Tensor& y,
                 lw::GemmOptions options) const {
  options.bias = &layer.bias;
  Check(lw::gemm(device_, x, layer.weight, y, options));
}

void Vit::Norm(const Affine& layer, const lw::Tensor& x, const lw::Tensor& y) const {
  Check(lw::layer_norm(device_, x, y,
                       {.weight = &layer.weight, .bias = &layer.bias, .eps = config_.eps}));
}

Vit::Affine Vit::ReadLinear(Safetensors& file, const std::vector<std::string>& names,
                            const std::vector<int64_t>& shape) {
  std::vector<float> weights, biases;
  for (const std::string& name : names) {
    const std::vector<float> weight = file.Read(name + ".weight", shape),
                             bias = file.Read(name + ".bias", {shape[0]});
    weights.insert(weights.end(), weight.begin(), weight.end());
    biases.insert(biases.end(), bias.begin(), bias.end());
  }
  // PyTorch stores [outputs, inputs].
  Memory stored(device_);
  const lw::Tensor plain = stored.Upload(weights, std::ssize(biases)).transposed();
  Affine layer = {{}, memory_.Upload(biases)};
  size_t bytes = 0;
  Check(lw::pack(device_, plain, nullptr, bytes, layer.weight));
  Check(lw::pack(device_, plain, memory_.Bytes(bytes), bytes, layer.weight));
  return layer;
}

Vit::Affine Vit::ReadNorm(Safetensors& file, const std::string& name) {
  return {memory_.Upload(file.Read(name + ".weight", {config_.width})),
          memory_.Upload(file.Read(name + ".bias", {config_.width}))};
}
