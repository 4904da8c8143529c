#include "harness/guarded.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace lanewise::test {
namespace {

constexpr std::byte kGap{0xFF};

void Require(bool ok, const char* call) {
  if (!ok) throw std::system_error(errno, std::generic_category(), call);
}

}  // namespace

GuardedBytes::GuardedBytes(size_t bytes, Against against)
    : page_(sysconf(_SC_PAGESIZE)), usable_((bytes / page_ + 1) * page_) {
  void* mapping = mmap(nullptr, usable_ + 2 * page_, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  Require(mapping != MAP_FAILED, "mmap");
  mapping_ = static_cast<std::byte*>(mapping);
  Require(mprotect(mapping_ + page_, usable_, PROT_READ | PROT_WRITE) == 0, "mprotect");
  data_ = mapping_ + page_ + (against == Against::kEnd ? usable_ - bytes : 0);
}

GuardedBytes::~GuardedBytes() { munmap(mapping_, usable_ + 2 * page_); }

void GuardedBytes::MakeReadOnly() {
  Require(mprotect(mapping_ + page_, usable_, PROT_READ) == 0, "mprotect");
}

Shape RandomStrides(Random& random, const Shape& shape) {
  const auto rarely = [&] { return random.Int(0, 4) == 0; };
  Shape order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (int64_t i = std::ssize(order) - 1; i > 0; --i) {
    if (random.Coin()) std::swap(order[i], order[random.Int(0, i)]);
  }
  Shape strides(shape.size());
  int64_t stride = rarely() ? 2 : 1;
  for (const int64_t axis : order) {
    strides[axis] = rarely() ? -stride : stride;
    stride = stride * shape[axis] + (random.Coin() ? random.Int(1, 3) : 0);
  }
  return strides;
}

Shape DenseStrides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (int64_t i = std::ssize(shape) - 1; i > 0; --i) strides[i - 1] = strides[i] * shape[i];
  return strides;
}

GuardedTensor::GuardedTensor(const Typed& array, const Shape& strides,
                             GuardedBytes::Against against)
    : element_(BytesOf(array.dtype)),
      offsets_(Offsets(array.shape, strides)),
      lowest_(offsets_.empty() ? 0 : std::ranges::min(offsets_)),
      span_(offsets_.empty() ? 0 : std::ranges::max(offsets_) - lowest_ + 1),
      memory_(span_ * element_, against),
      tensor_(reinterpret_cast<uint8_t*>(At(0)), array.shape, strides) {
  tensor_.dtype = array.dtype;
  std::fill_n(memory_.data(), span_ * element_, kGap);
  for (size_t i = 0; i < offsets_.size(); ++i)
    Encode(array.dtype, array.values[i], At(offsets_[i]));
}

Typed GuardedTensor::Read() const {
  Typed array({tensor_.shape, tensor_.shape + tensor_.rank}, tensor_.dtype, {});
  array.values.reserve(offsets_.size());
  for (const int64_t offset : offsets_) array.values.push_back(Decode(array.dtype, At(offset)));
  return array;
}

bool GuardedTensor::GapsAreUntouched() const {
  if (span_ == std::ssize(offsets_)) return true;
  std::vector<std::byte> all(memory_.data(), memory_.data() + span_ * element_);
  for (const int64_t offset : offsets_)
    std::fill_n(&all[(offset - lowest_) * element_], element_, kGap);
  return std::ranges::count(all, kGap) == std::ssize(all);
}

}  // namespace lanewise::test
