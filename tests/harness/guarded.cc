#include "harness/guarded.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <system_error>

namespace lanewise::test {
namespace {

constexpr uint32_t kGap = 0x7FC0DEAD;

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

GuardedTensor::GuardedTensor(const Array& array, const Shape& strides,
                             GuardedBytes::Against against)
    : offsets_(Offsets(array.shape, strides)),
      lowest_(offsets_.empty() ? 0 : std::ranges::min(offsets_)),
      span_(offsets_.empty() ? 0 : std::ranges::max(offsets_) - lowest_ + 1),
      memory_(span_ * sizeof(float), against),
      tensor_(memory_.data<float>() - lowest_, array.shape, strides) {
  auto* memory = memory_.data<float>();
  std::fill_n(memory, span_, std::bit_cast<float>(kGap));
  for (size_t i = 0; i < offsets_.size(); ++i) memory[offsets_[i] - lowest_] = array.values[i];
}

std::vector<float> GuardedTensor::Read() const {
  std::vector<float> values;
  values.reserve(offsets_.size());
  for (const int64_t offset : offsets_) values.push_back(memory_.data<float>()[offset - lowest_]);
  return values;
}

bool GuardedTensor::GapsAreUntouched() const {
  std::vector<float> all(memory_.data<float>(), memory_.data<float>() + span_);
  for (const int64_t offset : offsets_) all[offset - lowest_] = std::bit_cast<float>(kGap);
  return std::ranges::all_of(all, [](float x) { return std::bit_cast<uint32_t>(x) == kGap; });
}

}  // namespace lanewise::test
