#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "core/crc32.h"
#include "core/packed.h"
#include "core/packed_header.h"
#include "ops/conv_cases.h"
#include "ops/gguf_cases.h"
#include "support/machine.h"

namespace lanewise::test {
namespace {

namespace fs = std::filesystem;
using Bytes = std::vector<uint8_t>;

constexpr std::pair<lw_dtype, const char*> kTypes[] = {{LW_F32, "f32"}, {LW_F64, "f64"},
                                                       {LW_F16, "f16"}, {LW_BF16, "bf16"},
                                                       {LW_I8, "i8"},   {LW_U8, "u8"}};

Bytes ReadFile(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Status Open(const Bytes& bytes, Tensor& packed, bool skip_checksum = false) {
  return open_packed({}, bytes.data(), bytes.size(), packed, {.skip_checksum = skip_checksum});
}

/// Multiplies a random a by `bytes`, which should hold `b`, on every ISA.
void ExpectWeights(const Bytes& bytes, const Typed& b) {
  Random random(1);
  const bool integer = BytesOf(b.dtype) == 1;
  Product p = RandomProduct(random, 3, b.shape[1], b.shape[0], b.dtype, b.dtype,
                            integer ? LW_I32 : b.dtype);
  p.b = b;
  if (integer) p.a_zero = RandomValues(random, {}, b.dtype);
  Tensor packed;
  ASSERT_TRUE(Ok(Open(bytes, packed)));
  const Op op = [&](DeviceRef device, Inputs in, const Tensor& c) {
    Mirror on(device);
    return on.Finish(
        gemm(device, in[0], on(packed), c, {.a_zero_point = integer ? &in[1] : nullptr}));
  };
  EXPECT_TRUE(SameValues(RunEverywhere({{p.a, p.a_zero.value_or(p.a)},
                                        p.c,
                                        op,
                                        false,
                                        0,
                                        integer ? Levels::kBytes : Levels::kFloats}),
                         Reference(p)));
}

TEST(Packed, OpensOnAnyIsaWhateverPackedIt) {
  Random random(7);
  for (const auto& [dtype, name] : kTypes) {
    for (const Shape& shape : {Shape{5, 1100}, {301, 21}, {0, 3}}) {
      const Typed b = RandomValues(random, shape, dtype);
      ForEachIsa(
          1, [&](DeviceRef packer) { ExpectWeights(Packed(packer, Place(b).tensor()).Copy(), b); });
    }
  }
}

TEST(Packed, OpensPanelsThatBlocksOfColumnsCutThrough) {
  using lw_internal::AnyLayout, lw_internal::Crc32, lw_internal::MatrixLayout,
      lw_internal::PackedHeader;
  Random random(8);
  const int64_t k = 3, n = 2100;
  const Typed b = RandomValues(random, {k, n}, LW_F32);
  Bytes bytes = Packed({}, Place(b).tensor()).Copy();
  PackedHeader header;
  std::memcpy(&header, bytes.data(), sizeof header);
  for (const int32_t width : {3, 1000}) {
    std::vector<float> body(k * lw_internal::RoundUp(n, width));
    for (int64_t i = 0; i < k * n; ++i)
      body[(i % n / width * k + i / n) * width + i % n % width] = static_cast<float>(b.values[i]);
    header.layout = AnyLayout::Of(MatrixLayout{k, n, LW_F32, width, 1, 0}).words;
    header.bytes = sizeof header + 4 * body.size();
    header.body_crc = Crc32(body.data(), 4 * body.size());
    header.header_crc = Crc32(&header, offsetof(PackedHeader, header_crc));
    bytes.resize(header.bytes);
    std::memcpy(bytes.data(), &header, sizeof header);
    std::memcpy(bytes.data() + sizeof header, body.data(), 4 * body.size());
    ExpectWeights(bytes, b);
  }
}

// The files are 5 x 7, in panels of 3 columns, which no ISA uses. Element i is 7 i - 111, plus 128
// if unsigned. They were written from docs/formats.md alone, and must never change.
TEST(Packed, OpensFrozenFiles) {
  for (const auto& [dtype, name] : kTypes) {
    std::vector<double> values;
    values.reserve(35);
    for (int i = 0; i < 35; ++i) values.push_back(7 * i - 111 + (dtype == LW_U8 ? 128 : 0));
    ExpectWeights(ReadFile(fs::path(LW_FROZEN_DIR) / (std::string("weights-v1-") + name + ".bin")),
                  {{5, 7}, dtype, values});
  }
}

// These were written from docs/formats.md alone too. The weights are 37 x 17 in groups of 16, with
// f16 scales, and the filters are 65 x 2 x 1 x 9.
TEST(Packed, OpensFrozenQuantizedWeights) {
  Random random(4);
  for (const lw_bits bits : kCodings) {
    Quantized q = RandomQuantized(random, bits, 16, 37, 17);
    const int count = bits == LW_TERNARY ? 3 : 1 << q.width();
    for (int i = 0; i < 17 * 37; ++i)
      q.codes.values[i] = i * 7 % 251 % count + (bits == LW_TERNARY ? 1 : 0);
    q.zeros = bits == 4 || bits == 8 ? Extra(q.scales) : std::nullopt;
    for (int i = 0; i < 17 * 3; ++i) {
      q.scales.values[i] = (i - 20) / 8.0;
      if (q.zeros) q.zeros->values[i] = bits == 4 ? i % 16 : i / 4.0;
    }
    const Bytes bytes =
        ReadFile(fs::path(LW_FROZEN_DIR) / ("quantized-v1-" + std::to_string(bits) + ".bin"));
    Tensor packed;
    ASSERT_TRUE(Ok(Open(bytes, packed)));
    EXPECT_TRUE(SameValues(Dequantized(packed), q.Weights()));
    const Typed a = RandomValues(random, {2, 37}, LW_F32);
    EXPECT_TRUE(SameValues(Multiplied(a, packed), q.Times(a)));
  }
}

// So were these, which have two blocks for each of three columns.
TEST(Packed, OpensFrozenGgufWeights) {
  Random random(4);
  for (const GgufFormat& format : kGgufFormats) {
    const Gguf w(random, format, 2 * format.length, 3);
    for (int64_t i = 0; i < 6 * format.bytes; ++i) {
      const int64_t at = i % format.bytes - format.first_scale;
      const bool is_scale = at >= 0 && at < std::max<int64_t>(2 * format.scales, 1);
      w.data.as<uint8_t>()[i] = static_cast<uint8_t>(i * 37 % 251 & (is_scale ? 0xBF : 0xFF));
    }
    const Bytes bytes =
        ReadFile(fs::path(LW_FROZEN_DIR) / ("quantized-v1-" + std::string(format.name) + ".bin"));
    Tensor packed;
    ASSERT_TRUE(Ok(Open(bytes, packed)));
    EXPECT_TRUE(SameValues(Dequantized(packed), w.Weights())) << format.name;
  }
}

TEST(Packed, OpensFrozenFilters) {
  Random random(5);
  for (const lw_bits bits : {1, int{LW_TERNARY}, 2, 4, 8}) {
    Layer layer = RandomLayer(random, bits, 2, {1, 3, 2, 9}, {65, 2, 1, 9});
    const int count = bits == LW_TERNARY ? 3 : 1 << bits, half = count / 2;
    for (int i = 0; i < 65 * 18; ++i) {
      const int code = i * 7 % 251 % count;
      layer.weights.values[i] = bits == 1 ? 2 * code - 1 : code - half;
    }
    if (bits == 2) {
      layer.weight_levels = {-5, -1, 2, 4};
      layer.activation_levels = {-3, 0, 1, 6};
    }
    if (bits == 8) layer.weight_zero = Typed({}, LW_I8, {-7});
    layer.options.zero_point = 1;
    const Bytes bytes =
        ReadFile(fs::path(LW_FROZEN_DIR) / ("filter-v1-" + std::to_string(bits) + ".bin"));
    Tensor filter;
    ASSERT_TRUE(Ok(Open(bytes, filter)));
    layer.ExpectSums(filter);
    EXPECT_EQ(layer.Filter().Copy(), bytes);
  }
}

TEST(Packed, GivesTheSameBytesForAnyLayoutAndThreadCount) {
  Random random(2);
  for (const auto& [dtype, name] : kTypes) {
    const Typed b = RandomValues(random, {131, 301}, dtype);
    const GuardedTensor by_columns(b, {1, 131}, GuardedBytes::Against::kEnd);
    const Device threaded = [] {
      Device device;
      EXPECT_TRUE(Ok(device.create({.parallel_for = support::FreshThreads(3)})));
      return device;
    }();
    EXPECT_EQ(Packed({}, Place(b).tensor()).Copy(), Packed(threaded, by_columns.tensor()).Copy())
        << name;
  }
}

TEST(PackedAtScale, CutsFewPanelsAndTheirChecksumBetweenThreads) {
  Random random(3);
  Device threaded;
  ASSERT_TRUE(Ok(threaded.create({.parallel_for = support::FreshThreads(5)})));
  for (const auto& [dtype, name] : kTypes) {
    const GuardedTensor b = Place(RandomValues(random, {5003, 19}, dtype));
    EXPECT_EQ(Packed({}, b.tensor()).Copy(), Packed(threaded, b.tensor()).Copy()) << name;
  }
}

TEST(Packed, RefusesEveryTruncationAndFlippedBit) {
  Random random(3);
  const Bytes good = Packed({}, Place(RandomValues(random, {3, 2}, LW_I8)).tensor()).Copy();
  Tensor packed;
  for (size_t size = 0; size < good.size(); ++size) {
    EXPECT_TRUE(Refused(Open({good.data(), good.data() + size}, packed, true), "truncated",
                        LW_INVALID_DATA));
  }
  for (size_t bit = 0; bit < 8 * good.size(); ++bit) {
    Bytes bad = good;
    bad[bit / 8] ^= 1 << bit % 8;
    const bool newer = bit > 64 && bit < 96;
    const char* cause = bit < 64    ? "not packed weights"
                        : newer     ? "newer"
                        : bit < 512 ? "header is damaged"
                                    : "checksum";
    EXPECT_TRUE(Refused(Open(bad, packed), cause, newer ? LW_UNSUPPORTED : LW_INVALID_DATA)) << bit;
    EXPECT_EQ(Open(bad, packed, true).ok(), bit >= 512);
  }
}

TEST(Packed, SavesItsBytesAndKeepsTheOldFileOnFailure) {
  const fs::path folder = fs::temp_directory_path() / ("lanewise-test-" + std::to_string(getpid()));
  fs::create_directories(folder);
  const fs::path path = folder / "weights", link = folder / "link";
  const Packed small({}, Array::Filled({2, 2}, 1).tensor()),
      large({}, Array::Filled({99, 99}, 2).tensor());
  ASSERT_TRUE(Ok(save_packed({}, large.tensor(), path.c_str())));
  fs::create_symlink(path, link);
  fs::permissions(path, fs::perms::owner_all);
  ASSERT_TRUE(Ok(save_packed({}, small.tensor(), link.c_str())));
  EXPECT_EQ(ReadFile(path), small.Copy());
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_all);

  rlimit old = {};
  getrlimit(RLIMIT_FSIZE, &old);
  const rlimit tight = {4096, old.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const Status status = save_packed({}, large.tensor(), path.c_str());
  setrlimit(RLIMIT_FSIZE, &old);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(Refused(status, "File too large", LW_IO_ERROR));
  EXPECT_EQ(ReadFile(path), small.Copy());
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 2);

  EXPECT_TRUE(
      Refused(save_packed({}, small.tensor(), folder.c_str()), "Is a directory", LW_IO_ERROR));
  EXPECT_TRUE(Refused(save_packed({}, small.tensor(), (folder / "no/file").c_str()), "No such",
                      LW_IO_ERROR));
  fs::remove_all(folder);
}

TEST(Packed, RefusesWeightsThatAreNotAsPacked) {
  const Untouchable a({4, 4}), c({4, 4});
  const Packed packed({}, a);
  Tensor weights = packed.tensor();
  weights.shape[1] = 5;
  EXPECT_TRUE(Refused(gemm({}, a, weights, c), "b is 4x5 but was packed as 4x4"));

  std::vector<uint8_t> bytes = packed.Copy();
  weights = packed.tensor();
  weights.data = bytes.data();
  bytes[32] = 0;  // The panel width.
  EXPECT_TRUE(Refused(gemm({}, a, weights, c), "header of packed b is damaged", LW_INVALID_DATA));
  bytes[0] = 0;
  EXPECT_TRUE(Refused(gemm({}, a, weights, c), "not point to packed weights", LW_INVALID_DATA));
  weights.strides[0] = 0;
  EXPECT_TRUE(Refused(gemm({}, a, weights, c), "b is not as packing"));
  weights = packed.tensor();
  weights.data = nullptr;
  EXPECT_TRUE(Refused(gemm({}, a, weights, c), "the data of the packed weights is null"));
  EXPECT_TRUE(
      Refused(gemm({}, packed.tensor(), a, c), "a is packed but must be f32, f64", LW_UNSUPPORTED));
}

TEST(Packed, RefusesABadBufferOrShape) {
  const Untouchable b({4, 4}), room({4096});
  auto* buffer = static_cast<std::byte*>(Tensor(room).data);
  Tensor packed;
  size_t bytes = 100;
  EXPECT_TRUE(Refused(pack({}, b, buffer, bytes, packed), "pack: buffer has 100 bytes but needs"));
  EXPECT_EQ(bytes, Packed({}, b).Copy().size());
  EXPECT_TRUE(Refused(pack({}, b, buffer + 1, bytes, packed), "buffer is not aligned"));
  EXPECT_TRUE(Refused(pack({}, b, Tensor(b).data, bytes, packed), "buffer overlaps b"));
  EXPECT_TRUE(Refused(pack({}, room, nullptr, bytes, packed), "b has rank 1"));
  const Tensor tall(static_cast<const float*>(nullptr), {int64_t{1} << 58, 1});
  EXPECT_TRUE(Refused(pack({}, tall, nullptr, bytes, packed), "packed size overflows"));
}

}  // namespace
}  // namespace lanewise::test
