// Fuzzes the loader of packed weights. A checksum stops accidents but not forgers, so these files
// have true checksums around any layout and any body. Whatever opens must be safe to use.
#include <cstring>

#include "core/crc32.h"
#include "core/packed.h"
#include "core/packed_header.h"
#include "fuzz/calls.h"
#include "support/gguf.h"

using namespace lanewise::test;
using lw_internal::AnyLayout;
using lw_internal::Crc32;
using lw_internal::FilterLayout;
using lw_internal::FloatFilterLayout;
using lw_internal::MatrixLayout;
using lw_internal::PackedHeader;
using lw_internal::QuantizedLayout;
using lw_internal::RabitqLayout;

namespace {

AnyLayout ValidLayout(Choices& c) {
  const int64_t kind = c.Int(LW_PACKED_MATRIX, LW_PACKED_RABITQ), k = c.Extent(), n = c.Extent();
  if (kind == LW_PACKED_MATRIX) {
    const auto dtype = static_cast<lw_dtype>(c.Int(LW_F32, LW_U8));
    const int32_t width = c.Usually32(c.Coin() ? c.Int(1, c.Coin() ? 1024 : 70) : 8 << c.Int(0, 3));
    return AnyLayout::Of(MatrixLayout{k, n, dtype, width, MatrixLayout::InterleaveOf(dtype), 0});
  }
  if (kind == LW_PACKED_QUANTIZED && c.Coin()) {
    const auto& format = lanewise::support::kGgufFormats[c.Int(0, 13)];
    return AnyLayout::Of(QuantizedLayout{Times(k / format.length + 1, format.length), n,
                                         format.bits, static_cast<int32_t>(format.length), 0, 0,
                                         16});
  }
  if (kind == LW_PACKED_QUANTIZED) {
    return AnyLayout::Of(QuantizedLayout{
        k, n, c.Pick<lw_bits>({4, 2, 8, LW_TERNARY, LW_NF4}), 1 << c.Int(4, c.Sometimes() ? 30 : 8),
        static_cast<int16_t>(c.FloatType()), c.Pick<int16_t>({0, 0, LW_U8, LW_F32}), 16});
  }
  if (kind == LW_PACKED_RABITQ)
    return AnyLayout::Of(
        RabitqLayout{k, n, c.ConsumeIntegral<uint64_t>(), c.Usually32(c.Int(1, 8)), 0});
  if (kind == LW_PACKED_FLOAT_FILTER) {
    const bool is_winograd = c.Coin();
    const auto side = [&] { return c.Usually32(is_winograd ? 3 : c.Int(1, 3)); };
    return AnyLayout::Of(FloatFilterLayout{static_cast<int32_t>(n), side(), side(),
                                           static_cast<int32_t>(k), c.FloatType(), 0,
                                           is_winograd ? c.Int(LW_WINOGRAD, LW_WINOGRAD_2X2) : 0});
  }
  FilterLayout f = {static_cast<int32_t>(n),
                    c.Usually32(c.Int(1, 3)),
                    c.Usually32(c.Int(1, 3)),
                    c.Sometimes() ? 1 : static_cast<int32_t>(k),
                    c.Pick<int16_t>({2, 2, 1, 4, 8, LW_TERNARY}),
                    c.Pick<uint8_t>({2, 1, 4, 8}),
                    static_cast<uint8_t>(c.Coin() ? c.Int(0, 7) : 0),
                    {},
                    {}};
  const int64_t lowest = c.Coin() ? -128 : 0;
  for (int i = 0; i < 4; ++i) {
    if (f.flags & FilterLayout::kWeightLevels) f.weight_levels[i] = c.ConsumeIntegral<int8_t>();
    if (f.flags & FilterLayout::kActivationLevels)
      f.activation_levels[i] = static_cast<int16_t>(lowest + c.Int(0, 255));
  }
  return AnyLayout::Of(f);
}

/// Negative if the layout is invalid.
int64_t BodyBytes(const AnyLayout& layout) {
  if (layout.kind == LW_PACKED_FLOAT_FILTER) return BodyBytes(layout.As<FloatFilterLayout>());
  if (layout.kind == LW_PACKED_RABITQ) return BodyBytes(layout.As<RabitqLayout>());
  return layout.kind == LW_PACKED_MATRIX      ? BodyBytes(layout.As<MatrixLayout>())
         : layout.kind == LW_PACKED_QUANTIZED ? BodyBytes(layout.As<QuantizedLayout>())
                                              : BodyBytes(layout.As<FilterLayout>());
}

void FlipBits(Choices& c, void* memory, size_t bytes) {
  static_cast<std::byte*>(memory)[c.Int(0, static_cast<int64_t>(bytes) - 1)] ^=
      static_cast<std::byte>(c.Int(1, 255));
}

Trial Use(Choices& c, Arena& arena, const lw_tensor& packed) {
  lw_packed_info info;
  Require(lw_describe_packed(&packed, &info) == LW_OK, "what opens can be described");
  const int64_t k = packed.shape[0], n = packed.shape[1];
  if (info.kind == LW_PACKED_FLOAT_FILTER) {
    return FloatConvWith(c, arena, &packed, {packed.shape, packed.shape + 4},
                         c.Sometimes() ? lw_conv_transpose2d : lw_conv2d);
  }
  if (info.kind == LW_PACKED_RABITQ)
    return ScanWith(c, arena, &packed, k, n, c.Coin() ? lw_rabitq_search : lw_rabitq_distances);
  if (info.kind == LW_PACKED_FILTER)
    return ConvWith(c, arena, &packed, {packed.shape, packed.shape + 4}, info.activation_bits);
  return info.kind == LW_PACKED_QUANTIZED && c.Sometimes()
             ? DequantizeWith(c, arena, &packed, k, n)
             : GemmWith(c, arena, &packed, info.dtype, k, n);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Choices c(data, size);
  Arena arena(c);
  AnyLayout layout = ValidLayout(c);
  while (c.Int(0, 7) == 7) FlipBits(c, &layout.words, sizeof layout.words);
  const int64_t body = BodyBytes(layout);
  const size_t whole = sizeof(PackedHeader) + std::clamp<int64_t>(body, 0, 1 << 20);
  const size_t bytes = c.Rarely() ? c.Int(0, static_cast<int64_t>(whole) + 99) : whole;
  std::vector<std::byte> file(std::max(bytes, whole));
  std::byte* memory = arena.Bytes(bytes, 8);
  std::copy_n(memory, bytes, file.begin());

  PackedHeader header = {0,
                         1,
                         layout.kind,
                         layout.words,
                         sizeof header + static_cast<size_t>(body),
                         Crc32(file.data() + sizeof header, whole - sizeof header),
                         0};
  std::memcpy(&header.magic, "LPACKED\n", sizeof header.magic);
  const bool forged = c.Rarely();
  if (forged) FlipBits(c, &header, offsetof(PackedHeader, header_crc));
  header.header_crc = Crc32(&header, offsetof(PackedHeader, header_crc));
  std::memcpy(file.data(), &header, sizeof header);
  const bool damaged = !forged && c.Int(0, 15) == 15;
  if (damaged) FlipBits(c, file.data(), c.Coin() ? sizeof header : whole);
  std::copy_n(file.begin(), bytes, memory);

  lw_tensor packed;
  const lw_open_options options = {.skip_checksum = c.Sometimes()};
  const bool opens = lw_open_packed(nullptr, memory, bytes, &packed, &options) == LW_OK;
  const bool complete = body >= 0 && bytes >= header.bytes;
  if (!forged && !damaged) Require(opens == complete, "just the valid and whole files open");
  if (damaged && options.skip_checksum == 0) Require(!opens, "damage is found");
  if (!opens) return 0;
  Trial trial = Use(c, arena, packed);
  trial.same_bits = false;  // The body's sums do not match its codes.
  Run(c, arena, trial);
  return 0;
}
