#include <cfloat>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <unordered_map>
#include <utility>

#include "bench/peers/peers.h"

namespace lanewise::bench {
namespace {

using dnnl::memory;
using Arguments = std::unordered_map<int, memory>;

const dnnl::engine& Engine() {
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  return kEngine;
}

const dnnl::stream& Stream() {
  static const dnnl::stream kStream(Engine());
  return kStream;
}

memory Wrap(const void* data, const memory::dims& shape,
            memory::data_type type = memory::data_type::f32) {
  using Tag = memory::format_tag;
  const Tag order = shape.size() == 1 ? Tag::a : shape.size() == 2 ? Tag::ab : Tag::abc;
  return {{shape, type, order}, Engine(), const_cast<void*>(data)};
}

dnnl::primitive_attr OwnScratch() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

/// Through the C call, since the C++ one allocates each time.
Run Bind(const dnnl::primitive_desc& plan, Arguments arguments) {
  arguments[DNNL_ARG_SCRATCHPAD] = memory(plan.scratchpad_desc(), Engine());
  std::vector<dnnl_exec_arg_t> list;
  for (const auto& [role, tensor] : arguments) list.push_back({role, tensor.get()});
  return [primitive = dnnl::primitive(plan), stream = Stream().get(), arguments, list] {
    dnnl_primitive_execute(primitive.get(), stream, static_cast<int>(list.size()), list.data());
  };
}

/// Its BLAS-like call, which has kernels of its own.
Run BlasLike(const GemmProblem& p) {
  const char order = p.transposed ? 'T' : 'N';
  const int64_t pitch = p.transposed ? p.k : p.n;
  if (p.dtype == LW_I8) {
    return [=] {
      const int32_t offset = 0;
      dnnl::gemm_u8s8s32('N', order, 'F', p.m, p.n, p.k, 1, static_cast<const uint8_t*>(p.a), p.k,
                         0, static_cast<const int8_t*>(p.b), pitch, 0, 0,
                         static_cast<int32_t*>(p.c), p.n, &offset);
    };
  }
  if (p.dtype != LW_F32) return {};
  return [=] {
    dnnl::sgemm('N', order, p.m, p.n, p.k, 1, static_cast<const float*>(p.a), p.k,
                static_cast<const float*>(p.b), pitch, 0, static_cast<float*>(p.c), p.n);
  };
}

Run Gemm(const GemmProblem& p) {
  using Type = memory::data_type;
  if (p.dtype == LW_F64) return {};
  const bool integer = p.dtype == LW_I8;
  const Type type = integer             ? Type::s8
                    : p.dtype == LW_F32 ? Type::f32
                    : p.dtype == LW_F16 ? Type::f16
                                        : Type::bf16;
  const memory a = Wrap(p.a, {p.m, p.k}, integer ? Type::u8 : type);
  const memory c = Wrap(p.c, {p.m, p.n}, integer ? Type::s32 : Type::f32);
  memory b({{p.k, p.n}, type, p.transposed ? memory::format_tag::ba : memory::format_tag::ab},
           Engine(), const_cast<void*>(p.b));
  const memory::desc any({p.k, p.n}, type, memory::format_tag::any);
  const dnnl::matmul::primitive_desc plan(Engine(), a.get_desc(), p.packed ? any : b.get_desc(),
                                          c.get_desc(), OwnScratch(), true);
  // Without instructions for a half type it has no kernel, or only its reference.
  if (!plan || std::string_view(plan.impl_info_str()).starts_with("ref")) return {};
  if (plan.weights_desc() != b.get_desc()) {
    memory packed(plan.weights_desc(), Engine());
    dnnl::reorder(b, packed).execute(Stream(), b, packed);
    b = packed;
  }
  return Bind(plan, {{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, c}});
}

Run Conv(const ConvProblem& p) {
  using Type = memory::data_type;
  using Tag = memory::format_tag;
  const memory x({{1, p.inputs, p.height, p.width}, Type::u8, Tag::nhwc}, Engine(),
                 const_cast<void*>(p.x));
  const memory::dims output = {1, p.outputs, p.OutputExtent(p.height), p.OutputExtent(p.width)};
  const memory y({output, p.scale == 0 ? Type::s32 : Type::s8, Tag::nhwc}, Engine(), p.y);
  memory::dims shape = {p.outputs / p.groups, p.inputs / p.groups, p.kernel, p.kernel};
  if (p.groups > 1) shape.insert(shape.begin(), p.groups);
  memory plain({shape, Type::s8, p.groups > 1 ? Tag::gohwi : Tag::ohwi}, Engine(),
               const_cast<void*>(p.weights));
  dnnl::primitive_attr attributes = OwnScratch();
  Arguments arguments = {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, y}};
  if (p.scale != 0) {
    attributes.set_scales_mask(DNNL_ARG_WEIGHTS, 0);
    const memory scale({{1}, Type::f32, Tag::a}, Engine());
    *static_cast<float*>(scale.get_data_handle()) = p.scale;
    arguments[DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS] = scale;
  }
  const memory::dims padding = {p.kernel / 2, p.kernel / 2};
  const dnnl::convolution_forward::primitive_desc plan(
      Engine(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_auto, x.get_desc(),
      {shape, Type::s8, Tag::any}, y.get_desc(), {p.stride, p.stride}, padding, padding,
      attributes);
  memory packed(plan.weights_desc(), Engine());
  dnnl::reorder(plain, packed).execute(Stream(), plain, packed);
  arguments[DNNL_ARG_WEIGHTS] = packed;
  return Bind(plan, arguments);
}

/// With `blocked`, it chooses the images' layouts, as it would within a network. Only the first
/// call, whose output is checked, converts that.
Run FloatConv(const FloatConvProblem& p, bool blocked) {
  using Tag = memory::format_tag;
  constexpr auto kInference = dnnl::prop_kind::forward_inference;
  const auto wrap = [](const float* data, const memory::dims& shape, Tag tag) {
    return memory({shape, memory::data_type::f32, tag}, Engine(), const_cast<float*>(data));
  };
  const auto any = [](const memory& m) {
    return memory::desc(m.get_desc().get_dims(), memory::data_type::f32, Tag::any);
  };
  const auto copy = [](memory from, memory to) {
    dnnl::reorder(from, to).execute(Stream(), from, to);
    return to;
  };
  memory::dims shape = {p.outputs / p.groups, p.inputs / p.groups, p.kernel, p.kernel};
  if (p.groups > 1) shape.insert(shape.begin(), p.groups);
  const memory x = wrap(p.x, {1, p.inputs, p.height, p.width}, Tag::nhwc);
  const memory y =
      wrap(p.y, {1, p.outputs, p.OutputExtent(p.height), p.OutputExtent(p.width)}, Tag::nhwc);
  const memory w = wrap(p.weights, shape, p.groups > 1 ? Tag::gohwi : Tag::ohwi);
  const memory bias = Wrap(p.bias, {p.outputs});
  const int64_t before = p.kernel / 2, after = p.transposed ? p.kernel - before - p.stride : before;
  const auto plan_for = [&]<class Primitive>(dnnl::algorithm algorithm) -> dnnl::primitive_desc {
    return typename Primitive::primitive_desc(
        Engine(), kInference, algorithm, blocked ? any(x) : x.get_desc(), any(w), bias.get_desc(),
        blocked ? any(y) : y.get_desc(), {p.stride, p.stride}, {before, before}, {after, after},
        OwnScratch());
  };
  const dnnl::primitive_desc plan =
      p.transposed
          ? plan_for.operator()<dnnl::deconvolution_forward>(dnnl::algorithm::deconvolution_direct)
          : plan_for.operator()<dnnl::convolution_forward>(dnnl::algorithm::convolution_auto);
  if (blocked && plan.src_desc(0) == x.get_desc() && plan.dst_desc(0) == y.get_desc()) return {};
  const memory result = blocked ? memory(plan.dst_desc(0), Engine()) : y;
  Run run = Bind(plan, {{DNNL_ARG_SRC, blocked ? copy(x, {plan.src_desc(0), Engine()}) : x},
                        {DNNL_ARG_WEIGHTS, copy(w, {plan.weights_desc(0), Engine()})},
                        {DNNL_ARG_BIAS, bias},
                        {DNNL_ARG_DST, result}});
  if (!blocked) return run;
  return [=, converts = std::make_shared<bool>(true)] {
    run();
    if (std::exchange(*converts, false)) copy(result, y);
  };
}

Run Rows(const RowProblem& p) {
  constexpr auto kInference = dnnl::prop_kind::forward_inference;
  memory::dims shape = {p.rows, p.length};
  if (p.columns > 1) shape.push_back(p.columns);
  const memory x = Wrap(p.x, shape);
  const memory::desc layout = x.get_desc();
  Arguments arguments = {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, Wrap(p.y, shape)}};
  if (p.op.ends_with("softmax")) {
    const auto algorithm =
        p.op == "softmax" ? dnnl::algorithm::softmax_accurate : dnnl::algorithm::softmax_log;
    return Bind(dnnl::softmax_forward::primitive_desc(Engine(), kInference, algorithm, layout,
                                                      layout, 1, OwnScratch()),
                arguments);
  }
  using Flags = dnnl::normalization_flags;
  const bool rms = p.op == "rms_norm";
  arguments[DNNL_ARG_SCALE] = Wrap(p.weight, {p.length});
  if (!rms) arguments[DNNL_ARG_SHIFT] = Wrap(p.bias, {p.length});
  const Flags flags = Flags::use_scale | (rms ? Flags::rms_norm : Flags::use_shift);
  return Bind(dnnl::layer_normalization_forward::primitive_desc(
                  Engine(), kInference, layout, layout, rms ? 1e-6f : 1e-5f, flags, OwnScratch()),
              arguments);
}

/// Its own tests allow a relative error of 4e-6, or 4e-5 for those that take more steps. Where a
/// result cancels, in the negative tail, the error is absolute.
Rival Activation(const MathProblem& p) {
  using dnnl::algorithm;
  static const std::map<std::string_view, algorithm> kActivations = {
      {"sigmoid", algorithm::eltwise_logistic},
      {"silu", algorithm::eltwise_swish},
      {"softplus", algorithm::eltwise_soft_relu},
      {"gelu", algorithm::eltwise_gelu_erf},
      {"gelu_tanh", algorithm::eltwise_gelu_tanh}};
  const auto found = kActivations.find(p.name);
  if (found == kActivations.end()) return {};
  const memory x = Wrap(static_cast<const float*>(p.a), {p.count});
  const dnnl::eltwise_forward::primitive_desc plan(Engine(), dnnl::prop_kind::forward_inference,
                                                   found->second, x.get_desc(), x.get_desc(), 1.0f,
                                                   0.0f, OwnScratch());
  const double relative = p.name == "sigmoid" || p.name == "gelu" ? 4e-6 : 4e-5;
  return {Bind(plan, {{DNNL_ARG_SRC, x}, {DNNL_ARG_DST, Wrap(p.y, {p.count})}}),
          {relative / FLT_EPSILON, 4e-6}};
}

}  // namespace

void AddOneDnn(const std::string& isa, Peers& peers) {
  if (isa == "portable") dnnl::set_max_cpu_isa(dnnl::cpu_isa::sse41);
  if (isa == "avx2") dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx2);
  if (isa == "avx2_vnni") dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx2_vnni);
  if (isa == "avx512") dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx512_core);
  if (isa == "avx512_dot" || isa == "avx512_vnni")
    dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx512_core_vnni);
  if (isa == "avx512_bf16") dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx512_core_bf16);
  const std::string version =
      Version(dnnl::version()->major, dnnl::version()->minor, dnnl::version()->patch);
  const auto set_threads = Find<void(int)>(RTLD_DEFAULT, "omp_set_num_threads");
  peers.push_back({.name = "oneDNN",
                   .version = version,
                   .set_threads = set_threads,
                   .gemm = Gemm,
                   .conv = Conv,
                   .float_conv = [](const FloatConvProblem& p) { return FloatConv(p, false); },
                   .rows = Rows,
                   .math = Activation,
                   .sums_through_f32 = true});
  peers.push_back({.name = "oneDNN blocked",
                   .version = version,
                   .set_threads = set_threads,
                   .float_conv = [](const FloatConvProblem& p) { return FloatConv(p, true); }});
  peers.push_back({"oneDNN BLAS", version, set_threads, BlasLike});
}

}  // namespace lanewise::bench
