#include "workloads.h"

#include <cmath>

#include "low_bit.h"
#include "rans.h"
#include "support/math_functions.h"

namespace lanewise::bench {
namespace {

class OnDevice final : public Library {
 public:
  explicit OnDevice(DeviceRef device) : device_(device) {}
  std::string name() const override { return "lanewise"; }

  Run Prepare(const GemmProblem& p) override {
    const auto matrix = [](const void* data, lw_dtype dtype, int64_t rows, int64_t cols) {
      const int64_t shape[] = {rows, cols};
      return Tensor(lw_dense_tensor(data, dtype, 2, shape));
    };
    const bool integer = p.dtype == LW_I8;
    const Tensor a = matrix(p.a, integer ? LW_U8 : p.dtype, p.m, p.k);
    const Tensor c = matrix(p.c, integer ? LW_I32 : p.dtype == LW_F64 ? LW_F64 : LW_F32, p.m, p.n);
    const Tensor plain =
        p.transposed ? matrix(p.b, p.dtype, p.n, p.k).transposed() : matrix(p.b, p.dtype, p.k, p.n);
    Tensor b = plain;
    size_t bytes = 0;
    if (p.packed) Require(pack(device_, plain, nullptr, bytes, b));
    const Buffer storage(static_cast<int64_t>(bytes / sizeof(float)));
    if (p.packed) Require(pack(device_, plain, storage.data(), bytes, b));
    return [this, a, b, c, storage] { Require(gemm(device_, a, b, c, {.precision = LW_FAST})); };
  }

  Run Prepare(const QuantizedProblem& p) override { return PrepareOn(device_, p); }
  Run Prepare(const RansProblem& p) override { return PrepareOn(device_, p); }
  Run Prepare(const ConvProblem& p) override { return PrepareOn(device_, p); }

  Run Prepare(const RowProblem& p) override {
    const Tensor x(p.x, {p.rows, p.length, p.columns}), y(p.y, {p.rows, p.length, p.columns});
    if (p.op == "softmax") return [=, this] { Require(softmax(device_, x, y, {.axis = 1})); };
    if (p.op == "log_softmax")
      return [=, this] { Require(log_softmax(device_, x, y, {.axis = 1})); };
    const Tensor weight(p.weight, {p.length, 1}), bias(p.bias, {p.length, 1});
    if (p.op == "rms_norm") {
      return [=, this] { Require(rms_norm(device_, x, y, {.weight = &weight, .axis = 1})); };
    }
    return [=, this] {
      Require(layer_norm(device_, x, y, {.weight = &weight, .bias = &bias, .axis = 1}));
    };
  }

  Run Prepare(const MathProblem& p) override {
    const auto view = [&](const void* data) {
      return Tensor(lw_dense_tensor(data, p.f64 ? LW_F64 : LW_F32, 1, &p.count));
    };
    const Tensor a = view(p.a), b = view(p.b), y = view(p.y);
    if (p.results == 2) {
      const Tensor cosine = view(static_cast<char*>(p.y) + p.count * (p.f64 ? 8 : 4));
      return [=, this] { Require(sincos(device_, a, y, cosine)); };
    }
    return [=, this, call = support::FindMathFunction(p.name)->call] {
      Require(call(device_, a, b, y));
    };
  }

 private:
  DeviceRef device_;
};

struct GemmKind {
  const char* op;
  lw_dtype dtype;
  int64_t element;
  double peak;
};

Buffer Elements(const GemmKind& kind, int64_t count, uint64_t seed) {
  const Buffer values(count, 1, seed), buffer((count * kind.element + 3) / 4);
  if (kind.dtype != LW_I8) {
    Require(convert({}, Tensor(values.data(), {count}),
                    lw_dense_tensor(buffer.data(), kind.dtype, 1, &count)));
    return buffer;
  }
  // Seven bits, which the peers' AVX2 kernels multiply without saturating.
  std::ranges::transform(values.span(), reinterpret_cast<int8_t*>(buffer.data()),
                         [](float x) { return static_cast<int8_t>(127 * std::abs(x)); });
  return buffer;
}

enum class Weights { kPlain, kTransposed, kPacked };

Workload Gemm(const GemmKind& kind, Weights weights, int64_t m, int64_t n, int64_t k, bool quick) {
  const bool packed = weights == Weights::kPacked, transposed = weights == Weights::kTransposed;
  const auto instantiate = [=] {
    const Buffer a = Elements(kind, m * k, 1), b = Elements(kind, k * n, 2);
    const Buffer c(kind.dtype == LW_F64 ? 2 * m * n : m * n);
    const GemmProblem problem = {m,          n,        k,        packed,  transposed,
                                 kind.dtype, a.data(), b.data(), c.data()};
    return Instance{c, [problem, a, b](Library& library) { return library.Prepare(problem); },
                    nullptr,
                    kind.dtype == LW_I8    ? LW_I32
                    : kind.dtype == LW_F64 ? LW_F64
                                           : LW_F32};
  };
  return {.op = std::string(kind.op) + (packed ? "_packed" : ""),
          .shape = std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k) +
                   (transposed ? ",T" : ""),
          .quick = quick,
          .flops = 2.0 * static_cast<double>(m * n * k),
          .floats_in = (m * k + k * n) * kind.element / 4,
          .outputs = m * n,
          .peak = kind.peak,
          .instantiate = instantiate};
}

void AddGemms(std::vector<Workload>& all) {
  // The peaks are those of x86's dot instructions.
  constexpr GemmKind kKinds[] = {{"gemm", LW_F32, 4, 1},
                                 {"gemm_f64", LW_F64, 8, 0.5},
                                 {"gemm_f16", LW_F16, 2, 1},
                                 {"gemm_bf16", LW_BF16, 2, 2},
                                 {"gemm_i8", LW_I8, 1, 4}};
  constexpr int64_t kShapes[][3] = {
      {16, 16, 16},    {32, 32, 32},       {64, 64, 64},       {100, 100, 100}, {256, 256, 256},
      {511, 513, 509}, {1024, 1024, 1024}, {2048, 2048, 2048}, {1, 4096, 4096}, {8, 4096, 4096},
      {128, 768, 768}, {128, 3072, 768},   {197, 768, 3072},   {3136, 64, 576}, {49, 512, 4608}};
  for (const GemmKind& kind : kKinds) {
    for (const Weights weights : {Weights::kPlain, Weights::kTransposed, Weights::kPacked}) {
      if (weights == Weights::kTransposed && kind.dtype != LW_F32) continue;
      for (const auto& [m, n, k] : kShapes) {
        all.push_back(
            Gemm(kind, weights, m, n, k, m == 128 && n == 768 && weights != Weights::kTransposed));
      }
    }
  }
  for (const int64_t m : {2, 4, 16})
    all.push_back(Gemm(kKinds[0], Weights::kPacked, m, 4096, 4096, false));
  for (const int64_t m : {1, 4})
    all.push_back(Gemm(kKinds[0], Weights::kTransposed, m, 256, 256, false));
}

struct RowCase {
  int64_t rows, length, columns = 1;
  bool quick = false;
  /// "tiny" makes a sixth of the probabilities subnormal, and "hidden" nine tenths of the logits
  /// -inf. "offset" has a mean of 1000.
  std::string_view data = "plain";
};

Workload Rows(std::string_view op, const RowCase& c) {
  const int64_t count = c.rows * c.length * c.columns;
  const auto instantiate = [=] {
    const int64_t parameters = op.ends_with("norm") ? c.length : 0;
    const Buffer x(count, c.data == "tiny" ? 50 : 5, 1), y(count);
    const Buffer weight(parameters, 1, 2), bias(parameters, 1, 3);
    for (float& value : x.span()) {
      if (c.data == "hidden" && value < 4) value = -INFINITY;
      if (c.data == "offset") value += 1000;
    }
    return Instance{y, [=](Library& library) {
                      return library.Prepare(RowProblem{op, c.rows, c.length, c.columns, x.data(),
                                                        weight.data(), bias.data(), y.data()});
                    }};
  };
  std::string shape = std::to_string(c.rows) + "x" + std::to_string(c.length);
  if (c.columns > 1) shape.append("x").append(std::to_string(c.columns));
  if (c.data != "plain") shape.append(",").append(c.data);
  return {.op = std::string(op),
          .shape = shape,
          .quick = c.quick,
          .flops = 0,
          .floats_in = count,
          .outputs = count,
          .instantiate = instantiate};
}

template <class T>
Workload Math(std::string_view name, int64_t count, bool quick = false) {
  const int results = name == "sincos" ? 2 : 1;
  const support::MathFunction& function = *support::FindMathFunction(results == 2 ? "sin" : name);
  const int64_t floats = count * (sizeof(T) == 8 ? 2 : 1);
  const auto instantiate = [=, &function] {
    const Buffer first(floats), second(function.arguments == 2 ? floats : 0),
        output(floats * results);
    auto* a = reinterpret_cast<T*>(first.data());
    auto* b = function.arguments == 2 ? reinterpret_cast<T*>(second.data()) : a;
    auto* y = reinterpret_cast<T*>(output.data());
    support::Random random(1);
    std::generate_n(b, count, [&] { return static_cast<T>(random.Double(-10, 10)); });
    std::generate_n(a, count,
                    [&] { return static_cast<T>(random.Double(function.low, function.high)); });
    const MathProblem problem = {name, sizeof(T) == 8, function.arguments, results, count, a, b, y};
    const auto error = [=, &function] {
      double worst = 0;
      for (int64_t i = 0; i < std::min<int64_t>(count, 1 << 16); ++i) {
        worst = std::max(worst, support::UlpError(y[i], function.Reference(a[i], b[i])));
      }
      return worst;
    };
    return Instance{output,
                    [problem, first, second](Library& library) { return library.Prepare(problem); },
                    error};
  };
  return {.op = std::string(name),
          .shape = (sizeof(T) == 8 ? "f64x" : "f32x") + std::to_string(count),
          .quick = quick,
          .flops = 0,
          .floats_in = floats,
          .outputs = count,
          .instantiate = instantiate};
}

}  // namespace

std::vector<Workload> Workloads() {
  constexpr bool kQuick = true;
  std::vector<Workload> all;
  AddGemms(all);
  AddLowBit(all);
  AddRans(all);
  for (const RowCase& c : {RowCase{4096, 16},
                           {1536, 128},
                           {2364, 197},
                           {64, 1000, 1, kQuick},
                           {8, 32000},
                           {1, 151936},
                           {1, 1 << 26},
                           {1, 21, 512 * 512},
                           {64, 1000, 1, false, "tiny"},
                           {64, 1000, 1, false, "hidden"}}) {
    all.push_back(Rows("softmax", c));
  }
  all.insert(all.end(),
             {Rows("log_softmax", {64, 1000, 1, kQuick}), Rows("log_softmax", {8, 32000})});
  for (const std::string_view op : {"layer_norm", "rms_norm"}) {
    for (const RowCase& c : {RowCase{1536, 128}, {197, 768, 1, kQuick}, {16, 4096}, {2048, 4096}}) {
      all.push_back(Rows(op, c));
    }
  }
  all.push_back(Rows("layer_norm", {197, 768, 1, false, "offset"}));
  all.push_back(Math<float>("exp", 1 << 26));  // Out of cache.
  // Input and output together fit in L1.
  for (const support::MathFunction& function : support::MathFunctions()) {
    all.push_back(Math<float>(function.name, 2048, kQuick));
    if (function.has_f64) all.push_back(Math<double>(function.name, 1024));
  }
  all.insert(all.end(), {Math<float>("sincos", 2048, kQuick), Math<double>("sincos", 1024)});
  return all;
}

std::unique_ptr<Library> Lanewise(DeviceRef device) { return std::make_unique<OnDevice>(device); }

}  // namespace lanewise::bench
