// Replays the decoder of a CompressAI model, as `lanewise.compressai` runs it, on a stream that was
// made on x86. tests/compressai/frozen.py describes the file.
#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>

#include "core/crc32.h"
#include "harness/harness.h"
#include "support/buffer.h"

namespace lanewise::test {
namespace {

using support::Buffer, support::Require;

Tensor Permuted(const Tensor& x, std::array<int, 4> axes) {
  Tensor result = x;
  for (int i = 0; i < 4; ++i) {
    result.shape[i] = x.shape[axes[i]];
    result.strides[i] = x.strides[axes[i]];
  }
  return result;
}

/// Images are dense, with their channels first, as PyTorch's are.
class MeanScaleDecoder {
 public:
  explicit MeanScaleDecoder(DeviceRef device) : device_(device) {
    std::ifstream file(LW_FROZEN_DIR "/mean-scale-v1.bin", std::ios::binary);
    for (std::string line, name, type; std::getline(file, line);) {
      std::istringstream words(line);
      words >> name >> type;
      const Shape shape(std::istream_iterator<int64_t>(words), {});
      const Buffer array(type == "float32" ? LW_F32 : type == "int32" ? LW_I32 : LW_U8, shape);
      file.read(array.as<char>().data(), std::ssize(array.as<char>()));
      arrays_.emplace(name, array);
    }
  }

  const Buffer& operator[](const std::string& name) const { return arrays_.at(name); }

  Buffer Pixels() const {
    const Buffer parameters =
        Convolve(Upsample(Upsample(HyperLatents(), "h_s.0", LW_LEAKY_RELU), "h_s.2", LW_LEAKY_RELU),
                 "h_s.4");
    Buffer x = Latents(parameters);
    for (int i = 0; i < 6; i += 2)
      x = InverseGdn(Upsample(x, "g_s." + std::to_string(i)), "g_s." + std::to_string(i + 1));
    x = Upsample(x, "g_s.6");
    Require(clip(device_, x, x, {.min = 0, .max = 1}));
    return x;
  }

 private:
  static Tensor Image(const Tensor& x) { return Permuted(x, {0, 2, 3, 1}); }
  static Buffer Like(const Tensor& x) { return {LW_F32, {x.shape, x.shape + x.rank}}; }

  /// The symbols of a stream, plus their means.
  Buffer Decode(const std::string& name, const std::string& model, const Buffer& indexes,
                const Tensor& means) const {
    const Buffer &stream = (*this)[name], symbols(LW_I32, {indexes.shape, indexes.shape + 4});
    Require(rans::decode(device_, stream.data, stream.bytes(),
                         {.family = LW_TABLES,
                          .indexes = &indexes,
                          .cdfs = &(*this)[model + "._quantized_cdf"],
                          .sizes = &(*this)[model + "._cdf_length"],
                          .offsets = &(*this)[model + "._offset"]},
                         symbols));
    Buffer y = Like(symbols);
    std::ranges::transform(symbols.as<int32_t>(), y.as<float>().begin(),
                           [](int32_t s) { return static_cast<float>(s); });
    Require(add(device_, y, means, y));
    return y;
  }

  Buffer HyperLatents() const {
    const Buffer indexes(LW_I32, {1, 8, 1, 2});
    for (int32_t i = 0; i < 16; ++i) indexes.as<int32_t>()[i] = i / 2;
    const float* medians = (*this)["entropy_bottleneck.quantiles"].as<float>().data() + 1;
    return Decode("z", "entropy_bottleneck", indexes, Tensor(medians, {8, 1, 1}, {3, 0, 0}));
  }

  /// The parameters are scales, and then means.
  Buffer Latents(const Buffer& parameters) const {
    const Shape shape = {1, parameters.shape[1] / 2, parameters.shape[2], parameters.shape[3]};
    const Buffer indexes(LW_I32, shape);
    const auto table = (*this)["gaussian_conditional.scale_table"].as<float>();
    const auto scales = parameters.as<float>().first(Count(shape));
    std::ranges::transform(scales, indexes.as<int32_t>().begin(), [&](float scale) {
      return static_cast<int32_t>(
          std::lower_bound(table.begin(), table.end() - 1, std::max(scale, 0.11f)) - table.begin());
    });
    return Decode("y", "gaussian_conditional", indexes,
                  Tensor(scales.data() + scales.size(), shape));
  }

  Buffer Upsample(const Buffer& x, const std::string& layer,
                  lw_activation activation = LW_NO_ACTIVATION) const {
    const Tensor w = Permuted((*this)[layer + ".weight"], {1, 2, 3, 0});
    Buffer y(LW_F32, {1, w.shape[0], 2 * x.shape[2], 2 * x.shape[3]});
    Require(conv_transpose2d(device_, Image(x), w, Image(y),
                             {.stride = {2, 2},
                              .padding = {2, 2, 2, 2},
                              .activation = activation,
                              .bias = &(*this)[layer + ".bias"],
                              .output_padding = {1, 1}}));
    return y;
  }

  Buffer Convolve(const Buffer& x, const Tensor& w, const Tensor& bias) const {
    Buffer y(LW_F32, {1, w.shape[0], x.shape[2], x.shape[3]});
    const int64_t pad = w.shape[1] / 2;
    Require(
        conv2d(device_, Image(x), w, Image(y), {.padding = {pad, pad, pad, pad}, .bias = &bias}));
    return y;
  }
  Buffer Convolve(const Buffer& x, const std::string& layer) const {
    return Convolve(x, Image((*this)[layer + ".weight"]), (*this)[layer + ".bias"]);
  }

  Buffer NonNegative(const std::string& name) const {
    Buffer y = Like((*this)[name]);
    Require(maximum(device_, (*this)[name], (*this)[name + "_reparam.lower_bound.bound"], y));
    Require(multiply(device_, y, y, y));
    Require(subtract(device_, y, (*this)[name + "_reparam.pedestal"], y));
    return y;
  }

  Buffer InverseGdn(const Buffer& x, const std::string& layer) const {
    const Buffer gamma = NonNegative(layer + ".gamma"), squares = Like(x);
    Require(multiply(device_, x, x, squares));
    Buffer y = Convolve(squares, Tensor(gamma.as<float>().data(), {x.shape[1], 1, 1, x.shape[1]}),
                        NonNegative(layer + ".beta"));
    Require(sqrt(device_, y, y));
    Require(multiply(device_, x, y, y));
    return y;
  }

  DeviceRef device_;
  std::map<std::string, Buffer> arrays_;
};

TEST(LearnedCodec, DecodesAStoredStreamToTheSamePixels) {
  for (const size_t threads : {1, 3}) {
    ForEachIsa(threads, [](DeviceRef device) {
      const MeanScaleDecoder decoder(device);
      const Buffer pixels = decoder.Pixels();
      EXPECT_EQ(lw_internal::Crc32(pixels.data, pixels.bytes()), decoder["crc"].as<uint32_t>()[0]);
    });
  }
}

}  // namespace
}  // namespace lanewise::test
