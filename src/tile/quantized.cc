#include "tile/quantized.h"

#include "core/packed.h"
#include "tile/gguf.h"

namespace lw_internal {

void LinkQuantizedKernels() {}

const Build<tile::quantized::Kernels>* const* tile::quantized::LinkedBuilds(lw_bits bits) {
  return gguf::IsGguf(bits) ? gguf::kBuilds : kBuilds;
}

}  // namespace lw_internal
