#include "outputs.h"

#include <cmath>
#include <cstring>

#include "support/digest.h"

namespace lanewise::bench {

void Spoil(const Instance& instance) {
  std::memset(instance.output.data(), 0xFF, instance.output.span().size_bytes());
}

std::string DigestOfOutput(const Instance& instance) {
  support::Digest digest;
  digest.AddWords({instance.output.as<uint32_t>(), instance.output.span().size()});
  return digest.text();
}

std::vector<float> OutputAsFloats(const Instance& instance) {
  const Buffer& output = instance.output;
  const auto convert = [&]<class T>(const T* values) {
    const std::span typed(values, output.span().size_bytes() / sizeof(T));
    return std::vector<float>(typed.begin(), typed.end());
  };
  if (instance.output_type == LW_I8) return convert(output.as<int8_t>());
  if (instance.output_type == LW_I32) return convert(output.as<int32_t>());
  return instance.output_type == LW_F64 ? convert(output.as<double>()) : convert(output.data());
}

bool Close(const std::vector<float>& got, const std::vector<float>& want) {
  double error = 0, size = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    error += std::abs(got[i] - want[i]);
    size += std::abs(want[i]);
  }
  return error <= 0.1 * size;
}

}  // namespace lanewise::bench
