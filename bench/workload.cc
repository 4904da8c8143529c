#include "workload.h"

#include <cmath>

#include "text.h"

namespace lanewise::bench {

std::span<const Op> Ops() {
  static const std::vector<Op> kOps = [] {
    std::vector<Op> ops;
    for (const auto add : {AddGemm, AddQuantizedGemm, AddConv, AddAttention, AddRans, AddRows,
                           AddQuantize, AddMath}) {
      add(ops);
    }
    return ops;
  }();
  return kOps;
}

const Op& FindOp(const std::string& name) {
  std::string names;
  for (const Op& op : Ops()) {
    if (op.name == Lower(name)) return op;
    names.append(" ") += op.name;
  }
  throw Misuse("no op is called " + Quoted(name) + "; choose from" + names);
}

int64_t SizeOf(lw_dtype dtype) {
  if (dtype == LW_I8 || dtype == LW_U8) return 1;
  if (dtype == LW_F16 || dtype == LW_BF16) return 2;
  return dtype == LW_F64 ? 8 : 4;
}

Tensor View(const Buffer& buffer, lw_dtype dtype, Tensor::DimList shape) {
  return lw_dense_tensor(buffer.data(), dtype, static_cast<int32_t>(shape.size()), shape.begin());
}

Buffer Zeros(const Case& c, lw_dtype dtype, int64_t count) {
  // Eight bytes keep doubles legal. XNNPACK reads up to a line beyond its input.
  const int64_t floats = (count * SizeOf(dtype) + 3) / 4, shift = c.Has("unaligned") ? 2 : 0;
  return Buffer(shift + floats + 16).Part(shift, floats);
}

Buffer Uniform(const Case& c, lw_dtype dtype, int64_t count, double low, double high,
               uint64_t seed) {
  const Buffer buffer = Zeros(c, dtype, count);
  support::Random random(seed);
  if (SizeOf(dtype) == 1) {
    std::generate_n(buffer.as<uint8_t>(), count, [&] {
      return static_cast<uint8_t>(random.Int(std::lround(low), std::lround(high)));
    });
    return buffer;
  }
  std::vector<double> values;
  for (int64_t done = 0; done < count; done += std::ssize(values)) {
    values.resize(std::min<int64_t>(count - done, 4096));
    for (double& value : values) value = random.Double(low, high);
    Tensor part = View(buffer, dtype, {std::ssize(values)});
    part.data = buffer.as<char>() + done * SizeOf(dtype);
    Require(convert({}, Tensor(values.data(), {std::ssize(values)}), part));
  }
  return buffer;
}

lw_dtype FloatType(const Case& c) {
  return c.Has("f16") ? LW_F16 : c.Has("bf16") ? LW_BF16 : c.Has("f64") ? LW_F64 : LW_F32;
}

Buffer Packed(const std::function<Status(void*, size_t&)>& pack) {
  size_t bytes = 0;
  Require(pack(nullptr, bytes));
  const Buffer storage(static_cast<int64_t>((bytes + 3) / 4));
  Require(pack(storage.data(), bytes));
  return storage;
}

}  // namespace lanewise::bench
