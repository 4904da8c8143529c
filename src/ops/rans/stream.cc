#include "ops/rans/stream.h"

#include <cstring>

#include "core/options.h"

namespace lw_internal::rans {

lw_status OpenStream(const char* op, const void* memory, size_t bytes, Stream& stream) {
  if (memory == nullptr && bytes != 0) return LW_INVALID(op, "stream is null");
  switch (ParseStream(memory, bytes, stream)) {
    case Flaw::kUnknownVersion:
      return LW_FAIL(LW_INVALID_DATA, op,
                     "this is no stream, or its version, %d, is newer than lanewise " LW_VERSION,
                     stream.begin[0]);
    case Flaw::kDamaged:
      return LW_FAIL(LW_INVALID_DATA, op, "the stream's header is damaged");
    case Flaw::kTruncated:
      return LW_FAIL(LW_INVALID_DATA, op, "the stream is truncated at %zu bytes", bytes);
    default:
      return LW_OK;
  }
}

}  // namespace lw_internal::rans

using namespace lw_internal;

lw_status lw_rans_describe(const void* memory, size_t bytes, lw_rans_info* info) {
  const char* op = "rans_describe";
  if (info == nullptr) return LW_INVALID(op, "info is null");
  LW_TRY(CheckStructSize(op, "info", info->size, sizeof *info));
  rans::Stream stream;
  LW_TRY(OpenStream(op, memory, bytes, stream));
  const rans::Header& header = stream.header;
  const lw_rans_info all = {info->size,      static_cast<size_t>(stream.end - stream.begin),
                            header.count,    header.states,
                            header.chunks(), header.version,
                            header.tag};
  std::memcpy(static_cast<void*>(info), &all, all.size);
  return LW_OK;
}
