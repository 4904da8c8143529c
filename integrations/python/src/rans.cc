// Entropy coding. A model is a tuple: family, precision, and three arrays or four. On a GPU each
// call waits, so that it raises its own faults.
#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "call.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

/// Where decoded symbols go. It comes as a tuple: `out`, `shape`, and the least and most allowed.
struct Target {
  explicit Target(const nb::tuple& given)
      : out(given[0]),
        shape(nb::cast<std::optional<std::vector<int64_t>>>(given[1])),
        min_symbol(nb::cast<int32_t>(given[2])),
        max_symbol(nb::cast<int32_t>(given[3])) {}

  nb::object out;
  std::optional<std::vector<int64_t>> shape;
  int32_t min_symbol, max_symbol;
};

/// Negative if the product overflows.
int64_t CountOf(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count)) return -1;
  }
  return count;
}

class Model {
 public:
  /// Lists and Python numbers become f64, so that the library alone rounds them.
  Model(const AnyDevice& device, const nb::tuple& given) {
    model_.family = nb::cast<int32_t>(given[0]);
    model_.precision = nb::cast<int32_t>(given[1]);
    if (model_.family == LW_TABLES) {
      model_.indexes = (arrays_[0] = Array::Input(device, "indexes", given[2], LW_I32)).get();
      model_.cdfs = (arrays_[1] = Array::Input(device, "cdfs", given[3], LW_I32)).get();
      model_.sizes = (arrays_[2] = Array::Optional(device, "sizes", given[4], LW_I32)).get();
      model_.offsets = (arrays_[3] = Array::Optional(device, "offsets", given[5], LW_I32)).get();
    } else {
      model_.means = (arrays_[0] = Array::Optional(device, "means", given[2], LW_F64)).get();
      model_.scales = (arrays_[1] = Array::Beside(device, "scales", given[3], LW_F64)).get();
      model_.weights = (arrays_[2] = Array::Optional(device, "weights", given[4], LW_F64)).get();
    }
  }
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  const rans::Model* get() const { return &model_; }

  /// The array to decode into. Its shape comes from the caller's arguments; `count`, the number of
  /// symbols in a whole stream, only chooses between the two ways to read the parameters.
  Array Output(const AnyDevice& device, const Target& to, std::optional<int64_t> count = {}) {
    model_.min_symbol = to.min_symbol;
    model_.max_symbol = to.max_symbol;
    if (to.shape) {
      if (to.shape->size() > LW_MAX_RANK)
        RaiseValueError("shape has more than " + std::to_string(LW_MAX_RANK) + " axes");
      Array symbols = Array::Output(device, to.out, LW_I32, *to.shape);
      if (!std::ranges::equal(symbols.shape(), *to.shape))
        RaiseValueError("out does not have the given shape");
      return symbols;
    }
    const lw_tensor all = Broadcast();
    const std::span<const int64_t> whole(all.shape, static_cast<size_t>(all.rank));
    bool skips = StartsWithComponents(all);
    if (count && MayStartWithComponents(all) && CountOf(whole.subspan(skips)) != *count &&
        CountOf(whole.subspan(!skips)) == *count)
      skips = !skips;
    return Array::Output(device, to.out, LW_I32, whole.subspan(skips));
  }

  /// A decoder's step has no count to go by, so an encoder's step must follow the rule on weights.
  void RefuseMisleadingStep(const lw_tensor& symbols) const {
    const lw_tensor all = Broadcast();
    if (all.rank < 3 || all.shape[0] == 1 || !MayStartWithComponents(all)) return;
    if (all.rank == symbols.rank + 1 && model_.weights == nullptr) {
      RaiseValueError(
          "the parameters have an axis of components but no weights, so a decoder would take it "
          "for one of the symbols'; for equal weights, pass weights=1");
    }
    if (all.rank == symbols.rank && model_.weights != nullptr) {
      RaiseValueError(
          "there are weights, so a decoder would take the first axis for that of the components; "
          "put that axis before the symbols' own, or pass no weights");
    }
  }

 private:
  /// The shape of the parameters together, with at least one axis. The library checks that they
  /// agree.
  lw_tensor Broadcast() const {
    const lw_tensor* parts[] = {model_.means, model_.scales, model_.weights, model_.indexes};
    lw_tensor all = {};
    all.rank = 1;
    for (const lw_tensor* part : parts) all.rank = std::max(all.rank, part ? part->rank : 0);
    for (int axis = 0; axis < all.rank; ++axis) {
      int64_t& extent = all.shape[axis] = 1;
      for (const lw_tensor* part : parts) {
        if (part != nullptr && extent == 1) extent = FromEnd(*part, all.rank - axis);
      }
    }
    return all;
  }

  bool MayStartWithComponents(const lw_tensor& all) const {
    return model_.family != LW_TABLES && all.rank >= 2 && all.shape[0] >= 1 &&
           all.shape[0] <= LW_RANS_MAX_COMPONENTS;
  }

  /// The rule of docs/rans.md: two axes are (K, n), and more start with K if there are weights.
  bool StartsWithComponents(const lw_tensor& all) const {
    return MayStartWithComponents(all) && (all.rank == 2 || model_.weights != nullptr);
  }

  Array arrays_[4];
  rans::Model model_;
};

/// They come as a tuple: states, chunk and tag.
rans::Options OptionsOf(const nb::tuple& given) {
  return {.states = nb::cast<int64_t>(given[0]),
          .chunk = nb::cast<int64_t>(given[1]),
          .tag = nb::cast<int64_t>(given[2])};
}

size_t Bound(int64_t count, const nb::tuple& options) {
  size_t bytes = 0;
  Check(rans::bound(count, bytes, OptionsOf(options)).code());
  return bytes;
}

nb::tuple Describe(const nb::bytes& data) {
  rans::Info info;
  Check(rans::describe(data.data(), data.size(), info).code());
  return nb::make_tuple(info.bytes, info.symbols, info.states, info.chunks, info.version, info.tag);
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
nb::bytes Written(const AnyDevice& device, int64_t count, const nb::tuple& given,
                  const Write& write) {
  size_t bytes = Bound(count, given);
  const Memory stream(device, bytes), size(device, sizeof bytes);
  const rans::Options options = OptionsOf(given);
  Check(write(stream.data(), bytes, size.data<size_t>(), &options));
  size.Read(&bytes, sizeof bytes);
  const nb::bytes result(static_cast<const void*>(nullptr), bytes);
  stream.Read(const_cast<void*>(result.data()), bytes);
  return result;
}

nb::bytes Encode(const AnyDevice& device, nb::handle given, const nb::tuple& parameters,
                 const nb::tuple& options) {
  const Array symbols = Array::Input(device, "symbols", given, LW_I32);
  const Model model(device, parameters);
  return Written(device, CountOf(symbols.shape()), options, [&](auto... to) {
    return Call(lw_rans_encode, device, symbols.get(), model.get(), to...);
  });
}

nb::object Decode(const AnyDevice& device, const nb::bytes& data, const nb::tuple& parameters,
                  const nb::tuple& target) {
  Model model(device, parameters);
  rans::Info info;  // If the stream is damaged, decoding says so.
  const bool counted = rans::describe(data.data(), data.size(), info).ok();
  const Array symbols =
      model.Output(device, Target(target), counted ? std::optional(info.symbols) : std::nullopt);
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
    model.RefuseMisleadingStep(*symbols.get());
    Check(turns_.Take([&] { return encoder_.add(device.handle(), *symbols.get(), *model.get()); }));
    count_ += CountOf(symbols.shape());
    device.Synchronize();
  }

  nb::bytes Finish(const AnyDevice& device, const nb::tuple& given) {
    const int64_t count = count_;
    nb::bytes stream =
        Written(device, count, given,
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

  nb::object Decode(const AnyDevice& device, const nb::tuple& parameters, const nb::tuple& target) {
    Model model(device, parameters);
    const Array symbols = model.Output(device, Target(target));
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
  module.def("rans_encode", Encode, "device"_a, "symbols"_a.none(), "model"_a, "options"_a);
  module.def("rans_describe", Describe);
  module.def("rans_decode", Decode, "device"_a, "data"_a, "model"_a, "target"_a);
  module.def("rans_cost", Cost, "device"_a, "symbols"_a.none(), "model"_a);
  nb::class_<Encoder>(module, "RansEncoder")
      .def(nb::init<const AnyDevice&>(), nb::keep_alive<1, 2>())
      .def("add", &Encoder::Add, "device"_a, "symbols"_a.none(), "model"_a)
      .def("finish", &Encoder::Finish);
  nb::class_<Decoder>(module, "RansDecoder")
      .def(nb::init<const AnyDevice&, const nb::bytes&>(), nb::keep_alive<1, 2>())
      .def("decode", &Decoder::Decode, "device"_a, "model"_a, "target"_a)
      .def("finish", &Decoder::Finish);
}

}  // namespace lanewise::python
