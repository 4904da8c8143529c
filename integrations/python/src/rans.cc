// Entropy coding. A model is a tuple: family, precision, and three arrays or four. On a GPU each
// call waits, so that it raises its own faults.
#include <memory>
#include <mutex>

#include "call.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

class Model {
 public:
  Model(const AnyDevice& device, const nb::tuple& given) {
    model_.family = nb::cast<int32_t>(given[0]);
    model_.precision = nb::cast<int32_t>(given[1]);
    if (model_.family == LW_TABLES) {
      model_.indexes = (arrays_[0] = Array::Input(device, "indexes", given[2], LW_I32)).get();
      model_.cdfs = (arrays_[1] = Array::Input(device, "cdfs", given[3], LW_I32)).get();
      model_.sizes = (arrays_[2] = Array::Optional(device, "sizes", given[4], LW_I32)).get();
      model_.offsets = (arrays_[3] = Array::Optional(device, "offsets", given[5], LW_I32)).get();
    } else {
      model_.means = (arrays_[0] = Array::Optional(device, "means", given[2], LW_F32)).get();
      model_.scales = (arrays_[1] = Array::Beside(device, "scales", given[3], LW_F32)).get();
      model_.weights = (arrays_[2] = Array::Optional(device, "weights", given[4], LW_F32)).get();
    }
  }
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  const rans::Model* get() const { return &model_; }

  /// Its length comes from the caller's arrays, and never from a stream.
  Array Output(const AnyDevice& device, nb::handle out) const {
    int64_t count = 1;
    for (const lw_tensor* tensor : {model_.means, model_.scales, model_.weights, model_.indexes}) {
      if (tensor != nullptr && count == 1) count = FromEnd(*tensor, 1);
    }
    return Array::Output(device, out, LW_I32, {&count, 1});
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

/// Bytes in the device's memory. On a CPU, only the part that is written takes any.
class Memory {
 public:
  Memory(const AnyDevice& device, size_t bytes) : device_(device) {
    Check(lw_allocate(device.handle(), bytes, &data_));
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() { lw_free(device_.handle(), data_); }

  template <class T = void>
  T* data() const {
    return static_cast<T*>(data_);
  }

  void Read(void* to, size_t bytes) const {
    device_.Synchronize();
    Check(lw_copy(device_.handle(), data_, to, bytes));
    device_.Synchronize();
  }

 private:
  const AnyDevice& device_;
  void* data_ = nullptr;
};

/// A stream, where the device can read it.
class Stream {
 public:
  Stream(const AnyDevice& device, const nb::bytes& data)
      : host_(data), copy_(device, device.is_gpu() ? data.size() : 0) {
    if (!device.is_gpu()) return;
    Check(lw_copy(device.handle(), data.data(), copy_.data(), data.size()));
    device.Synchronize();
  }
  const void* data() const { return copy_.data() != nullptr ? copy_.data() : host_.data(); }
  size_t size() const { return host_.size(); }

 private:
  nb::bytes host_;
  Memory copy_;
};

template <class Write>
nb::bytes Written(const AnyDevice& device, int64_t count, int64_t states, int64_t chunk,
                  const Write& write) {
  size_t bytes = Bound(count, states, chunk);
  const Memory stream(device, bytes), size(device, sizeof bytes);
  const rans::Options options = {.states = states, .chunk = chunk};
  Check(write(stream.data(), bytes, size.data<size_t>(), &options));
  size.Read(&bytes, sizeof bytes);
  const nb::bytes result(static_cast<const void*>(nullptr), bytes);
  stream.Read(const_cast<void*>(result.data()), bytes);
  return result;
}

nb::bytes Encode(const AnyDevice& device, nb::handle given, const nb::tuple& parameters,
                 int64_t states, int64_t chunk) {
  const Array symbols = Array::Input(device, "symbols", given, LW_I32);
  const Model model(device, parameters);
  return Written(device, FromEnd(*symbols.get(), 1), states, chunk, [&](auto... to) {
    return Call(lw_rans_encode, device, symbols.get(), model.get(), to...);
  });
}

nb::object Decode(const AnyDevice& device, const nb::bytes& data, const nb::tuple& parameters,
                  nb::handle out) {
  const Model model(device, parameters);
  const Array symbols = model.Output(device, out);
  const Stream stream(device, data);
  Check(Call(lw_rans_decode, device, stream.data(), stream.size(), model.get(), symbols.get()));
  device.Synchronize();
  return symbols.Result();
}

double Cost(const AnyDevice& device, nb::handle given, const nb::tuple& parameters) {
  const Array symbols = Array::Input(device, "symbols", given, LW_I32);
  double bits = 0;
  const Memory result(device, sizeof bits);
  Check(Call(lw_rans_cost, device, symbols.get(), Model(device, parameters).get(),
             result.data<double>()));
  result.Read(&bits, sizeof bits);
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
  explicit Encoder(const AnyDevice& device) { Check(encoder_.create(device.handle()).code()); }

  void Add(const AnyDevice& device, nb::handle given, const nb::tuple& parameters) {
    const Array symbols = Array::Input(device, "symbols", given, LW_I32);
    const Model model(device, parameters);
    Check(turns_.Take([&] { return encoder_.add(device.handle(), *symbols.get(), *model.get()); }));
    count_ += symbols->shape[0];
    device.Synchronize();
  }

  nb::bytes Finish(const AnyDevice& device, int64_t states, int64_t chunk) {
    const int64_t count = count_;
    nb::bytes stream =
        Written(device, count, states, chunk,
                [&](void* to, size_t capacity, size_t* bytes, const rans::Options* options) {
                  return turns_.Take([&] {
                    return encoder_.finish(device.handle(), to, capacity, bytes, *options);
                  });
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
  Decoder(const AnyDevice& device, const nb::bytes& data) : stream_(device, data) {
    Check(decoder_.create(device.handle(), stream_.data(), stream_.size()).code());
    device.Synchronize();
  }

  nb::object Decode(const AnyDevice& device, const nb::tuple& parameters, nb::handle out) {
    const Model model(device, parameters);
    const Array symbols = model.Output(device, out);
    Check(turns_.Take(
        [&] { return decoder_.decode(device.handle(), *model.get(), *symbols.get()); }));
    device.Synchronize();
    return symbols.Result();
  }

  void Finish(const AnyDevice& device) {
    Check(turns_.Take([&] { return decoder_.finish(device.handle()); }));
    device.Synchronize();
  }

 private:
  Stream stream_;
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
      .def(nb::init<const AnyDevice&>(), nb::keep_alive<1, 2>())
      .def("add", &Encoder::Add, "device"_a, "symbols"_a.none(), "model"_a)
      .def("finish", &Encoder::Finish);
  nb::class_<Decoder>(module, "RansDecoder")
      .def(nb::init<const AnyDevice&, const nb::bytes&>(), nb::keep_alive<1, 2>())
      .def("decode", &Decoder::Decode, "device"_a, "model"_a, "out"_a.none())
      .def("finish", &Decoder::Finish);
}

}  // namespace lanewise::python
