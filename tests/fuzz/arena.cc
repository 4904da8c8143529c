#include "fuzz/arena.h"

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "harness/guarded.h"

namespace lanewise::test {
namespace {

constexpr size_t kSlotBytes = size_t{1} << 21;
constexpr int64_t kMaxCount = 1 << 18;

/// Mapping memory costs more than most calls, so the mappings are kept. ASan guards the side of a
/// region that has no guard page.
std::byte* Slot(size_t index) {
  static std::deque<GuardedBytes> slots;
  while (slots.size() <= index) {
    slots.emplace_back(kSlotBytes - 1, GuardedBytes::Against::kStart);
    ASAN_POISON_MEMORY_REGION(slots.back().data(), kSlotBytes);
  }
  return slots[index].data();
}

bool IsType(lw_dtype dtype) { return dtype >= LW_F32 && dtype <= LW_BOOL; }
bool IsInteger(lw_dtype dtype) { return dtype >= LW_I8; }
int Rank(const lw_tensor& tensor) { return std::clamp(tensor.rank, 0, LW_MAX_RANK); }

bool IsEmpty(const lw_tensor& tensor) {
  return std::any_of(tensor.shape, tensor.shape + Rank(tensor), [](int64_t n) { return n <= 0; });
}

/// In elements.
struct Reach {
  int64_t below = 0, span = 1;
};

/// None if it could not fit a slot.
std::optional<Reach> ReachOf(const lw_tensor& tensor) {
  Reach reach;
  int64_t count = 1;
  for (int i = 0; i < Rank(tensor); ++i) {
    const int64_t extent = tensor.shape[i], stride = tensor.strides[i];
    if (extent == 1) continue;
    if (extent > kMaxCount / count || stride > kMaxCount || stride < -kMaxCount) return {};
    count *= extent;
    reach.span += std::abs(stride) * (extent - 1);
    reach.below -= std::min<int64_t>(stride, 0) * (extent - 1);
  }
  return reach;
}

template <class Body>
void ForEachElement(const lw_tensor& t, int axis, std::byte* data, int64_t bytes,
                    const Body& body) {
  if (axis == Rank(t)) return body(data);
  for (int64_t i = 0; i < t.shape[axis]; ++i)
    ForEachElement(t, axis + 1, data + i * t.strides[axis] * bytes, bytes, body);
}

}  // namespace

Arena::~Arena() {
  for (const Region& region : regions_) ASAN_POISON_MEMORY_REGION(region.data, region.bytes);
}

std::byte* Arena::Bytes(size_t bytes, size_t alignment) {
  if (bytes > kSlotBytes) {
    is_real_ = false;
    return nullptr;
  }
  std::byte* data = Slot(regions_.size());
  if (!choices_.Coin()) data += (kSlotBytes - bytes) / alignment * alignment;
  ASAN_UNPOISON_MEMORY_REGION(data, bytes);
  for (size_t i = 0; i < bytes; i += 7) {
    const int64_t word = random_.Int(0, (int64_t{1} << 56) - 1);
    std::memcpy(data + i, &word, std::min<size_t>(7, bytes - i));
  }
  regions_.push_back({data, bytes});
  return data;
}

std::byte* Arena::OutBytes(size_t bytes, size_t alignment) {
  std::byte* data = Bytes(bytes, alignment);
  outputs_.push_back(Tensor(reinterpret_cast<uint8_t*>(data), {static_cast<int64_t>(bytes)}));
  return data;
}

const int32_t* Arena::Levels(int32_t low, int32_t high) {
  if (choices_.Int(0, 7) != 7) return nullptr;
  auto* levels = reinterpret_cast<int32_t*>(Bytes(4 * sizeof(int32_t), sizeof(int32_t)));
  std::generate_n(levels, 4, [&] { return choices_.Usually32(choices_.Int(low, high)); });
  return levels;
}

void Arena::Spoil(lw_tensor& tensor) {
  const int64_t axis = choices_.Int(0, std::max(Rank(tensor) - 1, 0));
  switch (choices_.Int(0, 6)) {
    case 0:
      tensor.shape[axis] ^= choices_.Int(1, 3);
      break;
    case 1:
      tensor.shape[axis] = choices_.Wild();
      break;
    case 2:
      tensor.strides[axis] = choices_.Int(-9, 9);
      break;
    case 3:
      tensor.strides[axis] = choices_.Wild();
      break;
    case 4:
      tensor.rank = choices_.Usually32(choices_.Int(-1, LW_MAX_RANK + 1));
      break;
    case 5:
      tensor.dtype = choices_.Usually32(choices_.Int(0, LW_PACKED + 1));
      break;
    default:
      tensor.location = {choices_.Usually32(choices_.Coin()), choices_.Usually32(choices_.Coin())};
  }
}

void Arena::Place(lw_tensor& tensor, Range range) {
  if (!IsType(tensor.dtype)) {
    // It may claim to be packed, and so to have a header.
    tensor.data = Bytes(64, 8);
    return;
  }
  if (IsEmpty(tensor)) return;
  const int64_t element = BytesOf(tensor.dtype);
  const std::optional<Reach> reach = ReachOf(tensor);
  const size_t bytes = reach ? reach->span * element : SIZE_MAX;
  if (!regions_.empty() && choices_.Rarely()) {
    // Anywhere within an earlier region, so overlapping, interleaved or misaligned.
    const Region& other = regions_[choices_.Int(0, std::ssize(regions_) - 1)];
    if (reach && bytes <= other.bytes) {
      const auto slack = static_cast<int64_t>(other.bytes - bytes);
      tensor.data = other.data + choices_.Int(0, slack) + reach->below * element;
    }
    return;
  }
  std::byte* data = Bytes(bytes, element);
  if (!reach || data == nullptr) return;
  tensor.data = data + reach->below * element;
  if (choices_.Int(0, 15) == 15) return;  // Any bits.
  // A short pattern, repeated, is much quicker to make.
  const size_t period = std::min<size_t>(bytes, 251 * element);
  for (size_t i = 0; i < period; i += element) {
    const double value = IsInteger(tensor.dtype)
                             ? static_cast<double>(random_.Int(static_cast<int64_t>(range.low),
                                                               static_cast<int64_t>(range.high)))
                             : RoundTo(tensor.dtype, random_.Double(range.low, range.high));
    Encode(tensor.dtype, value, data + i);
  }
  for (size_t i = period; i < bytes; i += period)
    std::memcpy(data + i, data, std::min(period, bytes - i));
}

const lw_tensor* Arena::In(lw_dtype dtype, const Shape& shape, Range range) {
  lw_tensor& tensor = tensors_.emplace_back(
      lw_dense_tensor(nullptr, dtype, static_cast<int32_t>(shape.size()), shape.data()));
  if (choices_.Sometimes() && !IsEmpty(tensor) && ReachOf(tensor))
    std::copy_n(RandomStrides(random_, shape).begin(), Rank(tensor), tensor.strides);
  // A stride that is never taken may be anything.
  for (int i = 0; i < LW_MAX_RANK; ++i) {
    if (i >= tensor.rank) tensor.shape[i] = tensor.strides[i] = INT64_MIN;
    if (tensor.shape[i] == 1 && choices_.Sometimes()) tensor.strides[i] = choices_.Wild();
  }
  if (choices_.Rarely()) {
    if (choices_.Rarely()) return nullptr;
    Spoil(tensor);
  }
  Place(tensor, range);
  return &tensor;
}

const lw_tensor* Arena::Out(lw_dtype dtype, const Shape& shape) {
  const lw_tensor* tensor = In(dtype, shape, {0, 4});
  if (tensor != nullptr) outputs_.push_back(*tensor);
  return tensor;
}

const lw_tensor* Arena::OutOver(const lw_tensor* input, lw_dtype dtype, const Shape& shape) {
  if (input == nullptr || !choices_.Sometimes()) return Out(dtype, shape);
  outputs_.push_back(*input);
  return input;
}

const lw_tensor* Arena::Packed(lw_tensor packed) {
  if (choices_.Rarely()) {
    if (choices_.Coin()) {
      packed.strides[choices_.Int(0, 4)] ^= int64_t{1} << choices_.Int(0, 63);
    } else {
      Spoil(packed);
    }
    // As a plain tensor it would describe memory that is not there.
    if (packed.dtype != LW_PACKED) is_real_ = false;
  }
  return &tensors_.emplace_back(packed);
}

Arena::Snapshot Arena::Save() const {
  Snapshot snapshot;
  for (const Region& region : regions_)
    snapshot.emplace_back(reinterpret_cast<const char*>(region.data), region.bytes);
  return snapshot;
}

template <class Body>
void Arena::ForEachOutputElement(const Body& body) const {
  for (const lw_tensor& t : outputs_) {
    // Options that are cut short may leave an invalid output unseen.
    if (t.data == nullptr || !IsType(t.dtype) || IsEmpty(t)) continue;
    auto* data = static_cast<std::byte*>(t.data);
    const auto region = std::ranges::find_if(
        regions_, [&](const Region& r) { return data >= r.data && data < r.data + r.bytes; });
    ForEachElement(t, 0, data, BytesOf(t.dtype),
                   [&](std::byte* element) { body(region - regions_.begin(), t.dtype, element); });
  }
}

void Arena::UnifyNans() const {
  ForEachOutputElement([](int64_t, lw_dtype dtype, std::byte* element) {
    if (!IsInteger(dtype) && std::isnan(Decode(dtype, element))) Encode(dtype, NAN, element);
  });
}

void Arena::RestoreOutputs(const Snapshot& snapshot) const {
  ForEachOutputElement([&](int64_t region, lw_dtype dtype, std::byte* element) {
    std::memcpy(element, &snapshot[region][element - regions_[region].data], BytesOf(dtype));
  });
}

}  // namespace lanewise::test
