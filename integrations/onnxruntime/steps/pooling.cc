#include "catalogue.h"
#include "check.h"
#include "lanewise/image.h"
#include "steps/window.h"

namespace lanewise::ort {
namespace {

Step Pool(const Node& node) {
  return [window = Window(node), kernel = node.Ints("kernel_shape"),
          pool = node.op == "MaxPool" ? lw_max_pool2d : lw_avg_pool2d,
          counts_padding = node.Int("count_include_pad", 0) != 0](Call& call) {
    const Array& x = call[0];
    const Window::Fits fits = window.Slide(x.dims, kernel);
    const Shape dims = OutputDims(x.dims, x.dims[1], fits);
    const Array from = AsImage(x), to = AsImage(call.output(0, dims, ChannelsLast(dims.size())));
    lw_pool2d_options options = {.window = {kernel.size() == 2 ? kernel[0] : 1, kernel.back()},
                                 .ceil_mode = window.rounds_up,
                                 .count_include_pad = counts_padding};
    SetWindow(fits, options);
    if (to.count() != 0) Check(pool(call.device(), &from, &to, &options));
  };
}

bool Takes(const Node& node) {
  const Shape kernel = node.Ints("kernel_shape"), pads = node.Ints("pads");
  if (!NoHalves(node) || node.output(1) || !Window::Suits(node, std::ssize(kernel))) return false;
  for (size_t i = 0; i < pads.size(); ++i) {
    if (pads[i] >= kernel[i % kernel.size()]) return false;
  }
  return true;
}

// Codes pass through floats unchanged.
const Value* TidyMaxPool(const Node& node, Builder& b) {
  const Value* x = node.input(0);
  if (x->dtype == LW_F32) return nullptr;
  const Value* one = b.Number(1);
  const Value* pooled = b.Like(node, "MaxPool", {b("DequantizeLinear", {x, one}, {}, LW_F32)});
  return b("QuantizeLinear", {pooled, one}, {}, x->dtype);
}

const Value* ExpandNhwcMaxPool(const Node& node, Builder& b) {
  return b.MoveAxis(b.Like(node, "MaxPool", {b.MoveAxis(node.input(0), -1, 1)}), 1, -1);
}

constexpr Op kOps[] = {
    {"AveragePool", Takes, Pool},
    {"MaxPool", Takes, Pool, TidyMaxPool},
    {"ms.NhwcMaxPool", Takes, nullptr, ExpandNhwcMaxPool},
};

}  // namespace

Ops PoolingOps() { return kOps; }

}  // namespace lanewise::ort
