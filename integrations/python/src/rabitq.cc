#include "call.h"
#include "packed.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

/// With a row of `columns` for each query.
Array RowsFor(const AnyDevice& device, const Array& queries, nb::handle out, lw_dtype dtype,
              int64_t columns) {
  const int64_t shape[] = {FromEnd(*queries.get(), 2), columns};
  return Array::Output(device, out, dtype, std::span(shape).last(queries->rank == 1 ? 1 : 2));
}

nb::object Encode(const AnyDevice& device, nb::handle object, nb::handle centre_object,
                  int64_t bits, uint64_t seed) {
  const Array vectors = Array::Input(device, "vectors", object, LW_F32),
              centre = Array::Optional(device, "centre", centre_object, LW_F32);
  const rabitq::EncodeOptions options = {.bits = bits, .seed = seed, .centre = centre.get()};
  return PackBytes(device, [&](auto... to) {
    return Call(lw_rabitq_encode, device, vectors.get(), to..., &options);
  });
}

nb::object Distances(const AnyDevice& device, const Packed& codes, nb::handle object,
                     nb::handle out, lw_metric metric, double deviations, bool has_bounds) {
  const Array queries = Array::Input(device, "queries", object, LW_F32);
  const int64_t count = codes.tensor().shape[0];
  const Array y = RowsFor(device, queries, out, LW_F32, count),
              bounds = has_bounds ? RowsFor(device, queries, nb::none(), LW_F32, count) : Array();
  const rabitq::Options options = {.metric = metric, .deviations = deviations};
  Check(Call(lw_rabitq_distances, device, &codes.tensor(), queries.get(), y.get(), bounds.get(),
             &options),
        {{"y", "out"}});
  return has_bounds ? nb::make_tuple(y.Result(), bounds.Result()) : y.Result();
}

nb::tuple Search(const AnyDevice& device, const Packed& codes, nb::handle object, int64_t k,
                 lw_metric metric, double deviations) {
  const Array queries = Array::Input(device, "queries", object, LW_F32);
  const Array values = RowsFor(device, queries, nb::none(), LW_F32, k),
              indices = RowsFor(device, queries, nb::none(), LW_I32, k);
  const rabitq::Options options = {.metric = metric, .deviations = deviations};
  Check(Call(lw_rabitq_search, device, &codes.tensor(), queries.get(), values.get(), indices.get(),
             &options));
  return nb::make_tuple(values.Result(), indices.Result());
}

}  // namespace

void DefineRabitq(nb::module_& module) {
  module.def("rabitq_encode", Encode, "device"_a, "vectors"_a.none(), "centre"_a.none(), "bits"_a,
             "seed"_a);
  module.def("rabitq_distances", Distances, "device"_a, "codes"_a, "queries"_a.none(),
             "out"_a.none(), "metric"_a, "deviations"_a, "has_bounds"_a);
  module.def("rabitq_search", Search, "device"_a, "codes"_a, "queries"_a.none(), "k"_a, "metric"_a,
             "deviations"_a);
}

}  // namespace lanewise::python
