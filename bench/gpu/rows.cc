// The ops that memory bounds, rANS, and the cost of a call.
#include <utility>

#include "bench/gpu/session.h"

namespace lanewise::bench {
namespace {

double BytesOf(const Tensor& tensor) {
  auto bytes = static_cast<double>(support::SizeOf(tensor.dtype));
  for (int i = 0; i < tensor.rank; ++i) bytes *= static_cast<double>(tensor.shape[i]);
  return bytes;
}

/// Beside a copy of as many bytes as `x` and `y` have.
void TimeBesideCopy(Session& s, const std::string& name, const Tensor& x, const Tensor& y,
                    const std::function<Status()>& run, double target = 0.85) {
  const double bytes = BytesOf(x) + BytesOf(y);
  s.Time(name, bytes, "GB/s", run, s.Copy(bytes, target));
}

void TimeMath(Session& s, const std::string& type, lw_dtype dtype) {
  const int64_t count = dtype == LW_F64 ? s.count() / 2 : s.count(), width = s.Size(1024, 64);
  const Tensor x = s.View(0, {count / width, width}, dtype),
               y = s.View(2, {count / width, width}, dtype), row = s.View(1, {width}, dtype);
  for (const auto& entry : {std::pair{"convert", &convert},
                            {"exp", &exp},
                            {"sin", &sin},
                            {"tanh", &tanh},
                            {"erf", &erf}})
    TimeBesideCopy(s, entry.first + type, x, y, [&] { return entry.second(s.gpu(), x, y, {}); });
  if (dtype != LW_F64) TimeBesideCopy(s, "gelu" + type, x, y, [&] { return gelu(s.gpu(), x, y); });
  TimeBesideCopy(s, "add" + type + ", a row", x, y, [&] { return add(s.gpu(), x, row, y); });
}

void TimeAxes(Session& s, const std::string& type, lw_dtype dtype) {
  for (const bool is_last : {true, false}) {
    for (const int64_t real : {128, 1024, 4096, 32768}) {
      const int64_t length = s.Size(real, 72), inner = is_last ? 1 : s.Size(256, 4),
                    outer = s.Size(s.count() / length / inner, 2);
      const std::string name =
          type + (is_last ? ", rows of " : ", columns of ") + std::to_string(real);
      const auto view = [&](int i, int64_t along, lw_dtype of) {
        return s.View(i, {outer, along, inner}, of).transposed();
      };
      const Tensor x = view(0, length, dtype), y = view(2, length, dtype),
                   weight = s.View(1, {length}, dtype);
      const Tensor sums = view(2, 1, dtype), indices = view(2, 1, LW_I32);
      const int32_t axis = 2;
      TimeBesideCopy(s, "softmax" + name, x, y, [&] { return softmax(s.gpu(), x, y); });
      TimeBesideCopy(s, "layer_norm" + name, x, y, [&] {
        return layer_norm(s.gpu(), x, y, {.weight = &weight, .bias = &weight});
      });
      TimeBesideCopy(s, "sum" + name, x, sums,
                     [&] { return sum(s.gpu(), x, sums, {.axes = &axis, .axis_count = 1}); });
      TimeBesideCopy(s, "argmax" + name, x, indices,
                     [&] { return argmax(s.gpu(), x, indices, {.axes = &axis, .axis_count = 1}); });
    }
  }
  const Tensor x = s.View(0, {s.count()}, dtype), y = s.View(2, {1}, dtype);
  TimeBesideCopy(s, "sum" + type + ", of all", x, y, [&] { return sum(s.gpu(), x, y); });
}

/// These have no target.
void TimeOthers(Session& s) {
  const int64_t batch = s.Size(32, 1), side = s.Size(112, 4), channels = s.Size(128, 32),
                length = side * side;
  const Shape image = {batch, side, side, channels};
  const Tensor x = s.View(0, image), y = s.View(2, image),
               small = s.View(2, {batch, side / 2, side / 2, channels}),
               seed = s.View(0, {batch, side / 2, side / 2, channels}),
               codes = s.View(2, image, LW_I8),
               scale = s.Upload(Buffer(LW_F32, {1}).Fill(0.1, 0.2, 1));
  TimeBesideCopy(
      s, "max_pool2d", x, small,
      [&] { return max_pool2d(s.gpu(), x, small, {.window = {2, 2}, .stride = {2, 2}}); }, 0);
  TimeBesideCopy(s, "resize2d", seed, y, [&] { return resize2d(s.gpu(), seed, y); }, 0);
  TimeBesideCopy(
      s, "quantize_linear", x, codes, [&] { return quantize_linear(s.gpu(), x, scale, codes); }, 0);
  const Tensor heads = s.View(0, {batch, length, channels}),
               turned = s.View(2, {batch, length, channels}),
               positions = s.Upload(Buffer(LW_I32, {length}).Fill(0, 4096, 2)),
               blocks = s.View(2, {batch, length, channels / 32 * 34}, LW_U8),
               best = s.View(2, {batch, length, 8}, LW_I32);
  TimeBesideCopy(
      s, "rope", heads, turned, [&] { return rope(s.gpu(), heads, positions, turned); }, 0);
  TimeBesideCopy(
      s, "quantize_q8_0", heads, blocks, [&] { return quantize_q8_0(s.gpu(), heads, blocks); }, 0);
  TimeBesideCopy(
      s, "top_k, 8 of 128", heads, best, [&] { return top_k(s.gpu(), heads, nullptr, best); }, 0);
}

void TimeCoding(Session& s) {
  const int64_t count = s.count() / 8;
  const Tensor symbols = s.Upload(Buffer(LW_I32, {count}).Fill(-4, 4, 2)),
               means = s.View(0, {4, count}),
               scales = s.Upload(Buffer(LW_F32, {4, count}).Fill(0.5, 4, 3)),
               decoded = s.View(2, {count}, LW_I32);
  const rans::Model model = {.means = &means, .scales = &scales, .weights = &scales};
  for (const int64_t chunk : {1024, 4096}) {
    const rans::Options options = {.states = 32, .chunk = chunk};
    size_t size = 0;
    Require(rans::bound(count, size, options));
    void* stream = s.Upload(Buffer(LW_U8, {static_cast<int64_t>(size)})).data;
    auto* written = static_cast<size_t*>(s.Upload(Buffer(LW_F64, {1})).data);
    const auto encode = [&, size] {
      return rans::encode(s.gpu(), symbols, model, stream, size, written, options);
    };
    const std::string name = ", K = 4, chunks of " + std::to_string(chunk);
    const auto work = static_cast<double>(count);
    s.Time("rans_encode" + name, work, "G/s", encode, {"2000 M/s", 0, nullptr, 2e9});
    Require(encode());
    Require(copy(s.gpu(), written, &size, sizeof size));
    Require(synchronize(s.gpu()));
    s.Time("rans_decode" + name, work, "G/s",
           [&] { return rans::decode(s.gpu(), stream, size, model, decoded); },
           {"2000 M/s", 1, nullptr, 2e9});
  }
}

void TimeCalls(Session& s) {
  const Tensor x = s.View(0, {1, 32}), y = s.View(2, {1, 32});
  s.TimeCall("a call of relu", [&] { return relu(s.gpu(), x, y); });
  s.TimeCall("a call of softmax", [&] { return softmax(s.gpu(), x, y); });
}

}  // namespace

void TimeRows(Session& session) {
  for (const auto& [type, dtype] :
       {std::pair{" f32", LW_F32}, {" f16", LW_F16}, {" bf16", LW_BF16}, {" f64", LW_F64}}) {
    TimeMath(session, type, dtype);
    if (dtype != LW_F64) TimeAxes(session, type, dtype);
  }
  TimeOthers(session);
  TimeCoding(session);
  TimeCalls(session);
}

}  // namespace lanewise::bench
