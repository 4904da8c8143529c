#include "support/samples.h"

namespace lanewise::support {

void DigestRabitq(std::string_view op, DeviceRef device, Digest& digest) {
  constexpr int64_t kShapes[][4] = {
      {150, 100, 7, 1}, {70, 192, 2, 3}, {600, 5, 1, 2}, {9, 320, 3, 8}};
  Random random(15);
  for (const auto& [count, dimensions, rows, bits] : kShapes) {
    const Buffer vectors = Values(random, bits == 2 ? LW_F16 : LW_F32, {count, dimensions}),
                 queries = Values(random, LW_F32, {rows, dimensions});
    const rabitq::EncodeOptions encoding = {.bits = bits, .seed = static_cast<uint64_t>(-rows)};
    const Buffer codes(
        [&](auto&&... to) {
          Mirror on(device);
          return on.Finish(rabitq::encode(device, on(vectors), to..., encoding));
        },
        device);
    for (const lw_metric metric : {LW_SQUARED_DISTANCE, LW_INNER_PRODUCT}) {
      const bool searches = op == "rabitq_search";
      const Buffer y(LW_F32, {rows, searches ? 5 : count}),
          second(searches ? LW_I32 : LW_F32, {rows, y.shape[1]});
      const rabitq::Options options = {.metric = metric, .deviations = 1};
      Mirror on(device);
      Require(on.Finish(
          searches ? rabitq::search(device, codes, on(queries), on(&y), on(second), options)
                   : rabitq::distances(device, codes, on(queries), on(y), on(&second), options)));
      digest.Add(y.Doubles());
      digest.Add(second.Doubles());
    }
  }
}

Samples SampleRabitq(std::string_view op) {
  const auto sample = [&](const char* variant, int64_t rows, int64_t count, int64_t dimensions,
                          int64_t bits) -> Sample {
    const Operand queries = {LW_F32, {rows, dimensions}}, vectors = {LW_F32, {count, dimensions}};
    const auto pack = [=](DeviceRef device, Sample::Inputs in, auto&&... to) {
      return rabitq::encode(device, in.back(), to..., {.bits = bits});
    };
    if (op == "rabitq_encode") return {.variant = variant, .inputs = {vectors}, .pack = pack};
    if (op == "rabitq_search")
      return {variant,
              {queries, vectors},
              {LW_I32, {rows, 3}},
              LW_CALL(rabitq::search(device, in.back(), in[0], nullptr, y)),
              pack};
    return {variant,
            {queries, vectors},
            {LW_F32, {rows, count}},
            LW_CALL(rabitq::distances(device, in.back(), in[0], y)),
            pack};
  };
  if (op == "rabitq_encode") return {{}, {sample("", 1, 500, 70, 2)}};
  return {{sample("", 3, 70, 19, 1), sample("refined", 3, 70, 19, 4)},
          {sample("", 40, 900, 128, 1)}};
}

}  // namespace lanewise::support
