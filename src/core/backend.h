// What a device other than the CPU plugs in. Each op checks its arguments, and then hands its
// problem to this table if the device has one. So the CPU library links none of it.
//
// Pointers are to the device's memory, and work is queued, unless an entry says otherwise.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lanewise/device.h"

namespace lw_internal {

class Call;
struct Device;
struct FilterLayout;
struct MatrixLayout;
struct PackedHeader;
struct QuantizedLayout;
// clang-format off
namespace attention { struct Problem; }
namespace conv { struct FilterCodes; struct FilterWeights; struct Problem; }
namespace elementwise { struct Problem; }
namespace gemm { struct Matrix; struct Problem; }
namespace gemm_quantized { struct Lookup; struct Source; }
namespace norm { struct Problem; }
namespace quantize { struct Problem; }
namespace rans { struct Destination; struct Model; struct Source; struct StoredRuns; }
namespace softmax { struct Problem; }
// clang-format on

struct Backend {
  const char* isa;
  const char* name;

  void (*destroy)(Device* device);
  lw_status (*allocate)(const char* op, const Device&, size_t bytes, void*& memory);
  void (*release)(const Device&, void* memory);
  /// Either side may be the host's.
  lw_status (*copy)(const char* op, const Device&, const void* from, void* to, size_t bytes);
  lw_status (*clear)(const char* op, const Device&, void* memory, size_t bytes);
  /// Waits, and reports the first fault in the data since the last wait.
  lw_status (*synchronize)(const char* op, const Device&);
  /// Fails unless kernels can reach this address.
  lw_status (*check_memory)(const char* op, const Device&, const char* name, const void* data);

  /// Waits for its result.
  lw_status (*crc32)(const Call&, const void* data, size_t bytes, uint32_t& crc);
  /// Writes the header, with its checksums, over the zeros at the start of `buffer`.
  lw_status (*seal)(const Call&, const PackedHeader&, char* buffer);
  // Each `body` starts as zeros.
  lw_status (*pack)(const Call&, const gemm::Matrix& b, const MatrixLayout&, char* body);
  lw_status (*quantize_weights)(const Call&, const gemm::Matrix& b, const QuantizedLayout&,
                                char* body);
  lw_status (*import_weights)(const Call&, const gemm_quantized::Source&, const QuantizedLayout&,
                              char* body);
  lw_status (*dequantize)(const Call&, const gemm_quantized::Lookup&);
  lw_status (*pack_filter)(const Call&, const conv::FilterCodes&, const FilterLayout&, char* body);
  lw_status (*quantize_filter)(const Call&, const conv::FilterWeights&);

  lw_status (*attention)(const Call&, const attention::Problem&);
  lw_status (*conv)(const Call&, const conv::Problem&);
  lw_status (*elementwise)(const Call&, const elementwise::Problem&);
  lw_status (*gemm)(const Call&, const gemm::Problem&);
  lw_status (*norm)(const Call&, const norm::Problem&);
  lw_status (*quantize)(const Call&, const quantize::Problem&);
  lw_status (*softmax)(const Call&, const softmax::Problem&);

  lw_status (*rans_cost)(const Call&, const rans::Model&, double* bits);
  lw_status (*rans_encode)(const Call&, const rans::Model&, const rans::Destination&);
  lw_status (*rans_add)(const Call&, const rans::Model&, rans::StoredRuns&);
  lw_status (*rans_finish)(const Call&, rans::StoredRuns&, const rans::Destination&);
  /// Allocates the source's cursor.
  lw_status (*rans_open)(const Call&, rans::Source&);
  /// A source without a cursor is decoded whole.
  lw_status (*rans_decode)(const Call&, const rans::Source&, const rans::Model&);
  lw_status (*rans_check_end)(const Call&, const rans::Source&);
};

}  // namespace lw_internal
