#include "steps/convolution.h"

#include "catalogue.h"
#include "check.h"
#include "nest.h"

namespace lanewise::ort {
namespace {

Step Convolve(const Node& node) {
  return [convolution = Convolution(node)](Call& call) { convolution(call); };
}

bool Takes(const Node& node) { return Floats(node) && Convolution::Suits(node, *node.input(1)); }

constexpr Op kOps[] = {{"Conv", Takes, Convolve}, {"ConvTranspose", Takes, Convolve}};

}  // namespace

bool Convolution::Suits(const Node& node, const Value& w) {
  const int64_t groups = node.Int("group", 1);
  const int64_t axes = w.shape ? w.rank() - 2 : std::ssize(node.Ints("kernel_shape"));
  return groups >= 1 && groups <= INT32_MAX && Window::Suits(node, axes);
}

Convolution::Convolution(const Node& node)
    : window(node),
      kernel_shape(node.Ints("kernel_shape")),
      is_transposed(node.op == "ConvTranspose"),
      options{.groups = node.Int("group", 1)} {}

bool Convolution::operator()(Call& call) const {
  const Array &x = call[kX], &w = call[kW];
  const Shape kernel(w.dims.begin() + std::min<size_t>(w.dims.size(), 2), w.dims.end());
  if (!kernel_shape.empty() && kernel != kernel_shape) {
    Refuse("the weights " + Text(w.dims) + " are not for a window of " + Text(kernel_shape));
  }
  const Window::Fits fits =
      is_transposed ? window.SlideTransposed(x.dims, kernel) : window.Slide(x.dims, kernel);
  const Array filter = w.dtype == LW_PACKED ? w : AsFilter(call, w, is_transposed, options.groups);
  const Shape dims = OutputDims(x.dims, filter.shape[0], fits);
  const Array* const addend = call.input(kResidual);
  if (addend && !Broadcasts(addend->dims, dims)) return false;

  // A plain tensor does not hold the memory, which the result may then take over.
  const Tensor residual = addend ? Tensor(AsImage(addend->Expanded(dims))) : Tensor();
  const Array image = AsImage(x);
  lw_conv2d_options all = options;
  SetWindow(fits, all);
  for (size_t axis = 0; axis < 2; ++axis) all.output_padding[axis] = fits[axis].extra;
  all.scale = call.input(kScale);
  all.bias = call.input(kBias);
  if (addend) all.residual = &residual;
  if (call.input(kXZero)) all.zero_point = static_cast<int32_t>(call[kXZero].Number());
  if (call.input(kYZero)) all.code_zero_point = static_cast<int32_t>(call[kYZero].Number());

  const Array y = AsImage(call.output_over(kResidual, dims, ChannelsLast(dims.size())));
  if (BytesOf(y.dtype) == 1) all.codes = &y;
  Check((is_transposed ? lw_conv_transpose2d : lw_conv2d)(call.device(), &image, &filter,
                                                          all.codes ? nullptr : &y, &all));
  return true;
}

Array AsFilter(const Context& context, const Array& w, bool is_transposed, int64_t groups) {
  if (w.dims.size() < 3 || w.dims.size() > 4 || w.dims[0] % groups != 0) {
    Refuse(Text(w.dims) + " are not the weights of " + std::to_string(groups) + " groups");
  }
  Array filter = AsImage(w);
  if (!is_transposed) return filter;
  // It is [inputs, height, width, outputs in a group].
  const int64_t inputs = filter.dims[0] / groups, height = filter.dims[1], width = filter.dims[2];
  const Array split = Reshaped(context, filter, {groups, inputs, height, width, filter.dims[3]});
  return Reshaped(context, split.Permuted({0, 4, 2, 3, 1}),
                  {groups * filter.dims[3], height, width, inputs});
}

Ops ConvolutionOps() { return kOps; }

}  // namespace lanewise::ort
