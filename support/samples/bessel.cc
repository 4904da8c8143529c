#include "support/bessel.h"

#include "support/samples.h"

namespace lanewise::support {

void DigestBessel(std::string_view op, DeviceRef device, Digest& digest) {
  Arguments<double> in = BesselArguments(1, 1500);
  constexpr double kEdges[] = {0, 0x1p-1074, 1e-200, 1, 1e200, 0x1p1023, HUGE_VAL, -1, NAN};
  for (const double order : kEdges) {
    in.a.insert(in.a.end(), std::size(kEdges), order);
    in.b.insert(in.b.end(), std::begin(kEdges), std::end(kEdges));
  }
  Mirror on(device);
  Require(on.Finish(
      FindBesselFunction(op).call(device, on(View(in.a)), on(View(in.b)), on(View(in.a)), {})));
  digest.Add(in.a);
}

Samples SampleBessel(std::string_view op) {
  const auto sample = [&, call = FindBesselFunction(op).call](const Shape& shape) -> Sample {
    return {"",
            {{LW_F32, shape, 0, 40}, {LW_F32, {shape[1]}, 0, 40}},
            {LW_F32, shape},
            LW_CALL(call(device, in[0], in[1], y, {}))};
  };
  return {{sample({5, 19})}, {sample({50, 200})}};
}

}  // namespace lanewise::support
