// Which weights are packed, and which convolutions use Winograd's tiles.
#include "rewrites/rewrites.h"

namespace lanewise::ort {
namespace {

// With fewer channels, the transforms cost more than the products that they save.
constexpr int64_t kFewestChannels = 16;

// The choice decides the result's bits, so it rests on the layer alone, never on the machine or the
// image. The tiles are 2x2: those of 4x4 are faster, but have up to 8 times the runtime's error.
bool SuitsWinograd(const Node& conv) {
  const Value* w = conv.input(1);
  const auto is_one = [](int64_t value) { return value == 1; };
  return conv.op == "Conv" && w->rank() == 4 && w->extent(-1) == 3 && w->extent(-2) == 3 &&
         std::min(w->extent(-3), w->extent(-4)) >= kFewestChannels && conv.Int("group", 1) == 1 &&
         std::ranges::all_of(conv.Ints("strides"), is_one) &&
         std::ranges::all_of(conv.Ints("dilations"), is_one);
}

}  // namespace

const Value* PackWeights(const Settings& settings, const Node& node, Builder& b) {
  const bool is_conv = node.op == "Conv" || node.op == "ConvTranspose";
  if (!is_conv && node.op != "MatMul" && node.op != "Gemm") return nullptr;
  const Value* w = node.input(1);
  const bool winograd = settings.winograd && w->dtype == LW_F32 && SuitsWinograd(node);
  const bool is_reused = settings.packs_weights && w->settled < node.settled();
  // Packing changes no bits, but Winograd's tiles do. So they are made in each run if need be.
  if (w->dtype == LW_PACKED || !(is_reused || winograd) || (!is_conv && w->rank() > 2))
    return nullptr;

  const int64_t transposes =
      node.op == "ConvTranspose" || (node.op == "Gemm" && node.Int("transB", 0) != 0);
  Attributes how = {{"transposes", transposes}};
  if (is_conv) how.insert({{"group", node.Int("group", 1)}, {"winograd", int64_t{winograd}}});
  Values inputs = node.inputs;
  inputs[1] = b.Packed(is_conv ? "lanewise.PackFilter" : "lanewise.PackMatrix", {w}, how);
  return b.Like(node, node.op, inputs, {{"transB", int64_t{0}}}, node.output()->dtype);
}

}  // namespace lanewise::ort
