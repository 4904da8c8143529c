#include "harness/tunings.h"

#include "core/device.h"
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
                                       .quantized_mc = 5,
                                       .quantized_nc = 16,
                                       .quantized_row_nc = 80,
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

}  // namespace

const char* ForceTuning(const Device& device, uint64_t turn) {
  auto& own =
      *reinterpret_cast<lw_internal::Device*>(const_cast<lw_device*>(DeviceRef(device).handle()));
  if (own.tuning == nullptr) return "no";  // A GPU.
  const auto table = lw_internal::TuningTable();
  const uint64_t row = turn % (table.size() + 2);
  if (row < table.size()) own.tuning = &table[row];
  if (row == table.size()) own.tuning = &kTiny;
  return own.tuning->name;
}

}  // namespace lanewise::test
