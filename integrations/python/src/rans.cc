// Entropy coding. A model is a tuple: family, precision, and three arrays or four.
#include <memory>
#include <mutex>

#include "call.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

class Model {
 public:
  explicit Model(const nb::tuple& given) {
    model_.family = nb::cast<int32_t>(given[0]);
    model_.precision = nb::cast<int32_t>(given[1]);
    if (model_.family == LW_TABLES) {
      model_.indexes = (arrays_[0] = Array::Input("indexes", given[2], LW_I32)).get();
      model_.cdfs = (arrays_[1] = Array::Input("cdfs", given[3], LW_I32)).get();
      model_.sizes = (arrays_[2] = Array::Optional("sizes", given[4], LW_I32)).get();
      model_.offsets = (arrays_[3] = Array::Optional("offsets", given[5], LW_I32)).get();
    } else {
      model_.means = (arrays_[0] = Array::Optional("means", given[2], LW_F32)).get();
      model_.scales = (arrays_[1] = Array::Beside("scales", given[3], LW_F32)).get();
      model_.weights = (arrays_[2] = Array::Optional("weights", given[4], LW_F32)).get();
    }
  }
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  const rans::Model* get() const { return &model_; }

  /// Its length comes from the caller's arrays, and never from a stream.
  Array Output(nb::handle out) const {
    int64_t count = 1;
    for (const lw_tensor* tensor : {model_.means, model_.scales, model_.weights, model_.indexes}) {
      if (tensor != nullptr && count == 1) count = FromEnd(*tensor, 1);
    }
    return Array::Output(out, LW_I32, {&count, 1});
  }

 private:
  Array arrays_[4];
  rans::Model model_;
};

size_t Bound(int64_t count, int64_t states, int64_t chunk) {
  size_t bytes = 0;
  Check(rans::bound(count, bytes, {.states = states, .chunk = chunk}).code());
  return bytes;
}

/// Only the part of the buffer that is written takes memory.
template <class Write>
nb::bytes Written(int64_t count, int64_t states, int64_t chunk, const Write& write) {
  size_t bytes = Bound(count, states, chunk);
  const auto buffer = std::make_unique_for_overwrite<char[]>(bytes);
  const rans::Options options = {.states = states, .chunk = chunk};
  Check(write(buffer.get(), &bytes, &options));
  return nb::bytes(buffer.get(), bytes);
}

nb::bytes Encode(const ThreadedDevice& device, nb::handle given, const nb::tuple& parameters,
                 int64_t states, int64_t chunk) {
  const Array symbols = Array::Input("symbols", given, LW_I32);
  const Model model(parameters);
  return Written(FromEnd(*symbols.get(), 1), states, chunk, [&](auto... to) {
    return Call(lw_rans_encode, device, symbols.get(), model.get(), to...);
  });
}

nb::object Decode(const ThreadedDevice& device, const nb::bytes& data, const nb::tuple& parameters,
                  nb::handle out) {
  const Model model(parameters);
  const Array symbols = model.Output(out);
  Check(Call(lw_rans_decode, device, data.data(), data.size(), model.get(), symbols.get()));
  return symbols.Result();
}

double Cost(const ThreadedDevice& device, nb::handle given, const nb::tuple& parameters) {
  const Array symbols = Array::Input("symbols", given, LW_I32);
  double bits = 0;
  Check(Call(lw_rans_cost, device, symbols.get(), Model(parameters).get(), &bits));
  return bits;
}

/// Calls run without the GIL, so threads that share a coder take turns here.
class Turns {
 public:
  template <class Body>
  lw_status Take(const Body& body) {
    const nb::gil_scoped_release unlocked;
    const std::scoped_lock lock(mutex_);
    return body().code();
  }

 private:
  std::mutex mutex_;
};

class Encoder {
 public:
  Encoder() { Check(encoder_.create().code()); }

  void Add(const ThreadedDevice& device, nb::handle given, const nb::tuple& parameters) {
    const Array symbols = Array::Input("symbols", given, LW_I32);
    const Model model(parameters);
    Check(turns_.Take([&] { return encoder_.add(device.handle(), *symbols.get(), *model.get()); }));
    count_ += symbols->shape[0];
  }

  nb::bytes Finish(const ThreadedDevice& device, int64_t states, int64_t chunk) {
    const int64_t count = count_;
    nb::bytes stream =
        Written(count, states, chunk, [&](void* to, size_t* bytes, const rans::Options* options) {
          return turns_.Take(
              [&] { return encoder_.finish(device.handle(), to, *bytes, *options); });
        });
    count_ -= count;
    return stream;
  }

 private:
  rans::Encoder encoder_;
  int64_t count_ = 0;
  Turns turns_;
};

class Decoder {
 public:
  explicit Decoder(const nb::bytes& data) : data_(data) {
    Check(decoder_.create({}, data.data(), data.size()).code());
  }

  nb::object Decode(const ThreadedDevice& device, const nb::tuple& parameters, nb::handle out) {
    const Model model(parameters);
    const Array symbols = model.Output(out);
    Check(turns_.Take(
        [&] { return decoder_.decode(device.handle(), *model.get(), *symbols.get()); }));
    return symbols.Result();
  }

  void Finish() {
    Check(turns_.Take([&] { return decoder_.finish(); }));
  }

 private:
  nb::bytes data_;
  rans::Decoder decoder_;
  Turns turns_;
};

}  // namespace

void DefineRans(nb::module_& module) {
  module.def("rans_bound", Bound);
  module.def("rans_encode", Encode, "device"_a, "symbols"_a.none(), "model"_a, "states"_a,
             "chunk"_a);
  module.def("rans_decode", Decode, "device"_a, "data"_a, "model"_a, "out"_a.none());
  module.def("rans_cost", Cost, "device"_a, "symbols"_a.none(), "model"_a);
  nb::class_<Encoder>(module, "RansEncoder")
      .def(nb::init<>())
      .def("add", &Encoder::Add, "device"_a, "symbols"_a.none(), "model"_a)
      .def("finish", &Encoder::Finish);
  nb::class_<Decoder>(module, "RansDecoder")
      .def(nb::init<const nb::bytes&>())
      .def("decode", &Decoder::Decode, "device"_a, "model"_a, "out"_a.none())
      .def("finish", &Decoder::Finish);
}

}  // namespace lanewise::python
