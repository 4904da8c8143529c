#include "harness/tunings.h"

#include <vector>

#include "core/device.h"
#include "dispatch/isas.h"
#include "dispatch/tuning.h"

namespace lanewise::test {
namespace {

constexpr lw_internal::Tuning kTiny = {.name = "tiny",
                                       .near_bytes = 512,
                                       .far_bytes = 4096,
                                       .block_bytes = 2048,
                                       .thin_block_bytes = 1024,
                                       .thin_rows = 9,
                                       .few_rows = 16,
                                       .stream_rows = 2,
                                       .widening_rows = 9,
                                       .run_bytes = 128,
                                       .most_mc = 15,
                                       .most_nc = 64,
                                       .task_work = 2048,
                                       .outer_extent = 1,
                                       .outer_work = 1,
                                       .quantized_mc = 5,
                                       .quantized_nc = 16,
                                       .quantized_row_nc = 80,
                                       .gguf_row = {.streams = 3},
                                       .conv_pixels = 17,
                                       .conv_patch_bytes = 1024,
                                       .conv_kc_bytes = 1536,
                                       .byte_dot_cost = 30,
                                       .shorts_cost = 30,
                                       .winograd_bytes = 12288,
                                       .winograd_cost = 0,
                                       .float_conv_pixels = 11,
                                       .float_conv_nc = 16,
                                       .float_patch_bytes = 8192,
                                       .winograd_tiles = 5,
                                       .winograd_nc = 16,
                                       .attention_rows_bytes = 1024};

lw_internal::Device& Insides(DeviceRef device) {
  return *reinterpret_cast<lw_internal::Device*>(const_cast<lw_device*>(device.handle()));
}

/// The table's rows, but with any product worth the kernels of `tile/outer.h`.
const std::vector<lw_internal::Tuning>& EagerTable() {
  static const auto eager = [] {
    const auto table = lw_internal::TuningTable();
    std::vector<lw_internal::Tuning> rows(table.begin(), table.end());
    for (lw_internal::Tuning& row : rows) row.outer_extent = row.outer_work = 1;
    return rows;
  }();
  return eager;
}

}  // namespace

const char* ForceTuning(const Device& device, uint64_t turn) {
  lw_internal::Device& own = Insides(device);
  if (own.tuning == nullptr) return "no";  // A GPU.
  const auto table = lw_internal::TuningTable();
  const uint64_t row = turn % (table.size() + 2);
  if (row < table.size()) own.tuning = turn % 3 == 0 ? &table[row] : &EagerTable()[row];
  if (row == table.size()) own.tuning = &kTiny;
  return own.tuning->name;
}

void ForceOuterKernels(DeviceRef device) { Insides(device).tuning = &EagerTable().back(); }

void ForceIsa(DeviceRef device, std::string_view isa) {
  lw_internal::Device& own = Insides(device);
  for (own.outer_isa = 0; lw_internal::kIsas[own.outer_isa].name != isa;) ++own.outer_isa;
  if (isa != "amx") own.isa = own.outer_isa;
}

}  // namespace lanewise::test
