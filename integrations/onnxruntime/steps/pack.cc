// Packing weights. These are nodes like any other, so they run when their inputs are settled: for
// most models, once, while the session opens.
#include "catalogue.h"
#include "check.h"
#include "lanewise/quantized_weights.h"
#include "nest.h"
#include "steps/convolution.h"

namespace lanewise::ort {
namespace {

// `pack(buffer, bytes, packed)` is a call that follows lanewise/packed.h.
template <class Pack>
void SetPacked(Call& call, const Shape& dims, const Pack& pack) {
  Array packed;
  size_t bytes = 0;
  Check(pack(nullptr, &bytes, &packed));
  packed.owner = call.memory().AllocateWeights(bytes);
  Check(pack(packed.owner.get(), &bytes, &packed));
  packed.dims = dims;
  call.set_output(0, std::move(packed));
}

Step PackMatrix(const Node& node) {
  return [transposes = node.Int("transposes", 0) != 0](Call& call) {
    const Array b = transposes ? call[0].Permuted({1, 0}) : call[0];
    // A packed column would fill one lane of each vector, where a plain one gives each row a lane.
    if (b.dims.size() != 2 || b.dims[1] == 1) return call.set_output(0, b);
    SetPacked(call, b.dims, [&](void* buffer, size_t* bytes, lw_tensor* packed) {
      return lw_pack(call.device(), &b, buffer, bytes, packed, nullptr);
    });
  };
}

// The second input, if there is one, has the zero points of codes.
Step PackFilter(const Node& node) {
  return [is_transposed = node.Int("transposes", 0) != 0, groups = node.Int("group", 1),
          winograd = node.Int("winograd", 0) != 0](Call& call) {
    const Array filter = AsFilter(call, call[0], is_transposed, groups);
    lw_filter_options options = {.zero_point = call.input(1)};
    if (filter.dtype != LW_F32) options.weight_bits = options.activation_bits = 8;
    if (winograd && filter.dims[1] == 3 && filter.dims[2] == 3) options.algorithm = LW_WINOGRAD_2X2;
    SetPacked(call, call[0].dims, [&](void* buffer, size_t* bytes, lw_tensor* packed) {
      return lw_pack_filter(call.device(), &filter, buffer, bytes, packed, &options);
    });
  };
}

// The arguments are those of `lw_pack_quantized`.
void SetQuantized(Call& call, const Array& codes, const Array& scales, const Array* zeros,
                  int64_t k, const lw_weight_options& options) {
  SetPacked(call, {k, codes.dims[0]}, [&](void* buffer, size_t* bytes, lw_tensor* packed) {
    return lw_pack_quantized(call.device(), &codes, &scales, zeros, k, buffer, bytes, packed,
                             &options);
  });
}

// From MatMulNBits's codes, scales and zero points, which may each have any shape.
Step PackNBits(const Node& node) {
  const lw_weight_options options = {.bits = static_cast<lw_bits>(node.Int("bits", 4)),
                                     .group = node.Int("block_size", 0)};
  return [options, k = node.Int("K", 0), n = node.Int("N", 0)](Call& call) {
    const int64_t groups = (k + options.group - 1) / options.group;
    const Array codes = Reshaped(call, call[0], {n, groups, options.group * options.bits / 8});
    const Array zeros = call.input(2) ? Reshaped(call, call[2], {call[2].count()}) : Array();
    SetQuantized(call, codes, Reshaped(call, call[1], {n, groups}),
                 call.input(2) ? &zeros : nullptr, k, options);
  };
}

// From DequantizeLinear's: [k, n] with a byte for each, in blocks along k or in whole columns.
Step PackCodes(const Node& node) {
  return [bits = static_cast<lw_bits>(node.Int("bits", 8)),
          block = node.Int("block_size", 0)](Call& call) {
    const Array& given = call[0];
    if (given.dims.size() != 2 || given.count() == 0) Refuse(Text(given.dims) + " is no matrix");
    const int64_t k = given.dims[0], n = given.dims[1], group = block != 0 ? block : k;
    const int64_t groups = (k + group - 1) / group, per_byte = 8 / bits;
    // Signed codes and their zero points rise by half the range.
    const int offset = given.dtype == LW_I8 ? 1 << (bits - 1) : 0;
    // Each row of `from` becomes `bytes` bytes.
    const auto narrow = [&](const Array& from, int64_t bytes) {
      Array to = call.New(LW_U8, {n, bytes});
      std::fill_n(to.as<uint8_t>(), to.count(), 0);
      for (int64_t row = 0; row < n; ++row) {
        for (int64_t i = 0; i < from.dims[1]; ++i) {
          const int level =
              (from.as<uint8_t>()[row * from.steps[0] + i * from.steps[1]] + offset) & 255;
          to.as<uint8_t>()[row * bytes + i / per_byte] |=
              static_cast<uint8_t>(level << i % per_byte * bits);
        }
      }
      return to;
    };
    const auto by_column = [&](const Array& x) { return x.Expanded({groups, n}).Permuted({1, 0}); };
    const uint8_t none = 0;
    const Array zeros = narrow(by_column(call.input(2) ? call[2] : Array(&none, LW_U8, {}, {})),
                               (groups + per_byte - 1) / per_byte);
    const int64_t bytes = (group + per_byte - 1) / per_byte;
    const Array codes =
        Reshaped(call, narrow(given.Permuted({1, 0}), groups * bytes), {n, groups, bytes});
    SetQuantized(call, codes, by_column(call[1]), call.input(2) || offset == 0 ? &zeros : nullptr,
                 k, {.bits = bits, .group = group});
  };
}

constexpr Op kOps[] = {
    {"lanewise.PackCodes", nullptr, PackCodes},
    {"lanewise.PackFilter", nullptr, PackFilter},
    {"lanewise.PackMatrix", nullptr, PackMatrix},
    {"lanewise.PackNBits", nullptr, PackNBits},
};

}  // namespace

Ops PackingOps() { return kOps; }

}  // namespace lanewise::ort
