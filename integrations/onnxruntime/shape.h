#ifndef LANEWISE_ONNXRUNTIME_SHAPE_H_
#define LANEWISE_ONNXRUNTIME_SHAPE_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lanewise/tensor.hpp"

namespace lanewise::ort {

/// Any number of extents or strides. Up to `LW_MAX_RANK` need no allocation, since a few of those
/// take longer than a small node does.
class Shape {
 public:
  Shape() = default;
  /// All zeros.
  explicit Shape(size_t size) : size_(size) {
    if (size > LW_MAX_RANK) many_.resize(size);
  }
  Shape(const int64_t* first, const int64_t* last) {
    for (; first != last; ++first) push_back(*first);
  }
  explicit Shape(Tensor::Dims dims) : Shape(dims.data(), dims.data() + dims.size()) {}
  Shape(Tensor::DimList dims) : Shape(dims.begin(), dims.end()) {}

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t* begin() { return size_ <= LW_MAX_RANK ? few_ : many_.data(); }
  const int64_t* begin() const { return size_ <= LW_MAX_RANK ? few_ : many_.data(); }
  int64_t* end() { return begin() + size_; }
  const int64_t* end() const { return begin() + size_; }
  int64_t& operator[](size_t axis) { return begin()[axis]; }
  int64_t operator[](size_t axis) const { return begin()[axis]; }
  int64_t back() const { return end()[-1]; }

  void push_back(int64_t extent) {
    if (size_ < LW_MAX_RANK) {
      few_[size_] = extent;
    } else {
      if (size_ == LW_MAX_RANK) many_.assign(few_, few_ + size_);
      many_.push_back(extent);
    }
    ++size_;
  }

  bool operator==(const Shape& other) const { return std::ranges::equal(*this, other); }

 private:
  size_t size_ = 0;
  int64_t few_[LW_MAX_RANK] = {};
  std::vector<int64_t> many_;
};

}  // namespace lanewise::ort

#endif  // LANEWISE_ONNXRUNTIME_SHAPE_H_
