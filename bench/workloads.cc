#include "workloads.h"

#include "support/math_functions.h"

namespace lanewise::bench {
namespace {

class OnDevice final : public Library {
 public:
  explicit OnDevice(DeviceRef device) : device_(device) {}
  std::string name() const override { return "lanewise"; }

  Run Prepare(const GemmProblem& p) override {
    const Tensor a(p.a, {p.m, p.k}), plain(p.b, {p.k, p.n}), c(p.c, {p.m, p.n});
    Tensor b = plain;
    size_t bytes = 0;
    if (p.packed) Require(packed_size(device_, plain, bytes));
    const Buffer storage(static_cast<int64_t>(bytes / sizeof(float)));
    if (p.packed) Require(pack(device_, plain, storage.data(), bytes, b));
    return [this, a, b, c, storage] { Require(gemm(device_, a, b, c)); };
  }

  Run Prepare(const RowProblem& p) override {
    const Tensor x(p.x, {p.rows, p.length}), y(p.y, {p.rows, p.length});
    if (p.op == "softmax") return [=, this] { Require(softmax(device_, x, y)); };
    if (p.op == "layer_norm") {
      const Tensor weight(p.weight, {p.length}), bias(p.bias, {p.length});
      return [=, this] { Require(layer_norm(device_, x, y, {.weight = &weight, .bias = &bias})); };
    }
    const auto call =
        std::ranges::find(support::kMathFunctions, p.op, &support::MathFunction::name)->call;
    return [=, this] { Require(call(device_, x, y, {})); };
  }

 private:
  DeviceRef device_;
};

Workload Gemm(int64_t m, int64_t n, int64_t k, bool packed, bool quick = false) {
  const auto instantiate = [=] {
    const Buffer a(m * k, 1, 1), b(k * n, 1, 2), c(m * n);
    return Instance{
        c, [=](Library& library) {
          return library.Prepare(GemmProblem{m, n, k, packed, a.data(), b.data(), c.data()});
        }};
  };
  return {.op = packed ? "gemm_packed" : "gemm",
          .shape = std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k),
          .quick = quick,
          .flops = 2.0 * static_cast<double>(m * n * k),
          .floats_in = m * k + k * n,
          .floats_out = m * n,
          .instantiate = instantiate};
}

Workload Rows(std::string_view op, int64_t rows, int64_t length, bool quick = false) {
  const auto instantiate = [=] {
    const int64_t parameters = op == "layer_norm" ? length : 0;
    const Buffer x(rows * length, 5, 1), weight(parameters, 1, 2), bias(parameters, 1, 3);
    const Buffer y(rows * length);
    return Instance{y, [=](Library& library) {
                      return library.Prepare(RowProblem{op, rows, length, x.data(), weight.data(),
                                                        bias.data(), y.data()});
                    }};
  };
  return {.op = std::string(op),
          .shape = std::to_string(rows) + "x" + std::to_string(length),
          .quick = quick,
          .flops = 0,
          .floats_in = rows * length,
          .floats_out = rows * length,
          .instantiate = instantiate};
}

}  // namespace

std::vector<Workload> Workloads() {
  constexpr bool kQuick = true;
  std::vector<Workload> all;
  for (const bool packed : {false, true}) {
    all.insert(
        all.end(),
        {Gemm(16, 16, 16, packed), Gemm(32, 32, 32, packed), Gemm(64, 64, 64, packed),
         Gemm(100, 100, 100, packed), Gemm(256, 256, 256, packed),
         Gemm(511, 513, 509, packed, !packed), Gemm(1024, 1024, 1024, packed),
         Gemm(2048, 2048, 2048, packed), Gemm(1, 4096, 4096, packed), Gemm(8, 4096, 4096, packed),
         Gemm(128, 768, 768, packed, packed), Gemm(128, 3072, 768, packed),
         Gemm(197, 768, 3072, packed), Gemm(3136, 64, 576, packed), Gemm(49, 512, 4608, packed)});
  }
  all.insert(all.end(),
             {Rows("softmax", 4096, 16), Rows("softmax", 1536, 128), Rows("softmax", 2364, 197),
              Rows("softmax", 64, 1000, kQuick), Rows("softmax", 8, 32000),
              Rows("softmax", 1, 151936), Rows("softmax", 1, 1 << 26),
              Rows("layer_norm", 197, 768, kQuick), Rows("layer_norm", 16, 4096)});
  // These two show the cost of a call.
  all.insert(all.end(), {Rows("softmax", 1, 16), Rows("exp", 1, 16)});
  for (const support::MathFunction& function : support::kMathFunctions) {
    all.push_back(Rows(function.name, 1, 4096, kQuick));
  }
  return all;
}

std::unique_ptr<Library> Lanewise(DeviceRef device) { return std::make_unique<OnDevice>(device); }

}  // namespace lanewise::bench
