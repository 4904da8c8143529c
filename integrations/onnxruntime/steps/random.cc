// Random numbers that are the same on every machine. C++ specifies this engine and its seeding, but
// not its distributions, which is why the runtime's differ.
#include <bit>
#include <mutex>
#include <random>

#include "catalogue.h"
#include "check.h"
#include "lanewise/elementwise.hpp"

namespace lanewise::ort {
namespace {

// Each run goes on from the last.
class Stream {
 public:
  explicit Stream(std::seed_seq&& seed) : engine_(seed) {}

  /// Multiples of 2^-24, from 0 to just below 1.
  void Fill(const Array& y) {
    const std::scoped_lock lock(mutex_);
    std::generate_n(y.as<float>(), y.count(),
                    [&] { return static_cast<float>(engine_() >> 8) * 0x1p-24f; });
  }

 private:
  std::mutex mutex_;
  std::mt19937 engine_;
};

// A node without a seed takes one from its name.
std::shared_ptr<Stream> StreamOf(const Node& node) {
  if (node.Has("seed")) {
    return std::make_shared<Stream>(std::seed_seq{std::bit_cast<uint32_t>(node.Float("seed", 0))});
  }
  const std::vector<uint8_t> name(node.output()->name.begin(), node.output()->name.end());
  return std::make_shared<Stream>(std::seed_seq(name.begin(), name.end()));
}

// By Box and Muller's method: sqrt(-2 log(1 - u)) cos(2 pi v).
void MakeNormal(const Context& context, Stream& stream, const Array& u) {
  const Array v = context.New(LW_F32, u.dims);
  stream.Fill(v);
  const lw_device* device = context.device();
  const float constants[] = {1, 2, -2};
  const Tensor one(constants, {1}), two(constants + 1, {1}), minus_two(constants + 2, {1});
  Check(subtract(device, one, u, u).code());
  Check(log(device, u, u).code());
  Check(multiply(device, u, minus_two, u).code());
  Check(sqrt(device, u, u).code());
  Check(multiply(device, v, two, v).code());
  Check(cospi(device, v, v).code());
  Check(multiply(device, u, v, u).code());
}

Step Random(const Node& node) {
  const bool is_normal = node.op.starts_with("RandomNormal");
  const float offset = node.Float(is_normal ? "mean" : "low", 0);
  const float scale = is_normal ? node.Float("scale", 1) : node.Float("high", 1) - offset;
  return [=, stream = StreamOf(node), shape = node.Ints("shape")](Call& call) {
    const Array& whole = call.output(0, call.input(0) ? call[0].dims : shape);
    const Array y = whole.Viewed({whole.count()}, {1});
    stream->Fill(y);
    if (is_normal) MakeNormal(call, *stream, y);
    for (float& x : std::span(y.as<float>(), static_cast<size_t>(y.count())))
      x = x * scale + offset;
  };
}

bool Takes(const Node& node) { return node.output()->dtype == LW_F32; }

constexpr Op kOps[] = {
    {"RandomNormal", Takes, Random},
    {"RandomNormalLike", Takes, Random},
    {"RandomUniform", Takes, Random},
    {"RandomUniformLike", Takes, Random},
};

}  // namespace

Ops RandomOps() { return kOps; }

}  // namespace lanewise::ort
