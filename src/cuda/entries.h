// The entries of `Backend` that launch kernels. Each op defines its own.
#pragma once

#include "core/backend.h"

namespace lw_internal {

lw_status Crc32OnCuda(const Call&, const void* data, size_t bytes, uint32_t& crc);
lw_status SealOnCuda(const Call&, const PackedHeader&, char* buffer);

namespace attention {
lw_status RunOnCuda(const Call&, const Problem&);
}

namespace conv {
lw_status RunOnCuda(const Call&, const Problem&);
lw_status PackOnCuda(const Call&, const FilterCodes&, const FilterLayout&, char* body);
lw_status QuantizeOnCuda(const Call&, const FilterWeights&);
}  // namespace conv

namespace elementwise {
lw_status RunOnCuda(const Call&, const Problem&);
}

namespace gemm {
lw_status RunOnCuda(const Call&, const Problem&);
lw_status PackOnCuda(const Call&, const Matrix& b, const MatrixLayout&, char* body);
}  // namespace gemm

namespace gemm_quantized {
lw_status MultiplyOnCuda(const Call&, const gemm::Problem&);
lw_status QuantizeOnCuda(const Call&, const gemm::Matrix& b, const QuantizedLayout&, char* body);
lw_status ImportOnCuda(const Call&, const Source&, const QuantizedLayout&, char* body);
lw_status DequantizeOnCuda(const Call&, const Lookup&);
}  // namespace gemm_quantized

namespace norm {
lw_status RunOnCuda(const Call&, const Problem&);
}

namespace quantize {
lw_status RunOnCuda(const Call&, const Problem&);
}

namespace rans {
lw_status CostOnCuda(const Call&, const Model&, double* bits);
lw_status EncodeOnCuda(const Call&, const Model&, const Destination&);
lw_status AddOnCuda(const Call&, const Model&, StoredRuns&);
lw_status FinishOnCuda(const Call&, StoredRuns&, const Destination&);
lw_status OpenOnCuda(const Call&, Source&);
lw_status DecodeOnCuda(const Call&, const Source&, const Model&);
lw_status CheckEndOnCuda(const Call&, const Source&);
}  // namespace rans

namespace softmax {
lw_status RunOnCuda(const Call&, const Problem&);
}

}  // namespace lw_internal
