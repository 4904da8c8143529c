#include "core/gguf.h"

namespace lw_internal::gguf {
namespace {

template <lw_bits kName>
constexpr Format kFormat = Describe(kName);

}  // namespace

const Format& FormatOf(lw_bits name) {
#define LW_CASE(format) \
  if (name == LW_##format) return kFormat<LW_##format>;
  LW_GGUF_FORMATS(LW_CASE)
#undef LW_CASE
  return kFormat<0>;
}

const char* NameOf(lw_bits name) {
#define LW_CASE(format) \
  if (name == LW_##format) return #format;
  LW_GGUF_FORMATS(LW_CASE)
#undef LW_CASE
  return nullptr;
}

}  // namespace lw_internal::gguf

lw_gguf_block lw_gguf_block_of(lw_bits format) {
  const lw_internal::gguf::Format& described = lw_internal::gguf::FormatOf(format);
  return {described.length, described.bytes};
}
