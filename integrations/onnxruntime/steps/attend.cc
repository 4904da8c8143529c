#include "steps/attend.h"

#include <atomic>
#include <cfloat>
#include <cmath>
#include <optional>
#include <type_traits>

#include "check.h"
#include "lanewise/attention.h"
#include "lanewise/gemm.h"
#include "steps/matrix.h"

namespace lanewise::ort {
namespace {

// With fewer rows than this for each key head, as in decoding, attention is bound by reading k and
// v. So if k does not stay in a core's cache, only its hidden keys are searched for NaN.
constexpr int64_t kManyRows = 32;
constexpr int64_t kCachedKeys = 1 << 15;

float AsBias(float mask) { return mask; }
float AsBias(uint8_t visible) { return visible != 0 ? 0 : -FLT_MAX; }

/// One head of one sequence. `Mask` is `float`, or `uint8_t` for bool.
template <class Mask>
class Head {
 public:
  /// Any mask has the scores' shape.
  Head(const Attention& whole, int64_t index) : whole_(whole), index_(index) {
    if (whole.mask) mask_ = Slice<Mask>(*whole.mask);
  }

  /// Fills the rows that see no key, and sets `redo` for those that need the formula as written.
  /// `finite` says that no key or value that `lw_attention` may have skipped is NaN or infinite.
  void Inspect(bool finite, char* redo) const {
    if (!finite) {
      std::fill_n(redo, y_.rows, 1);
      return;
    }
    std::optional<bool> small;
    for (int64_t row = 0; row < y_.rows; ++row) {
      const Matrix<float> y = y_.Row(row, y_.columns);
      if (!IsFinite(y)) {
        redo[row] = 1;
      } else if (whole_.form == Attention::kOperator && IsMasked(row)) {
        Fill(y, 0);
      } else if (whole_.form != Attention::kGuarded && y.at(0, 0) == 0 && IsWithin(y, 0)) {
        // `lw_attention` also gives zeros if every logit is -inf, by the mask or by overflow.
        if (IsMasked(row)) {
          Fill(y, NAN);
          continue;
        }
        if (!small) small = HasSmallLogits();
        redo[row] = *small ? 0 : 1;
      }
    }
  }

  /// Of the values that some query skips. Any other that is not finite reaches y.
  bool SkippedValuesAreFinite() const { return !whole_.causal || IsFinite(v_); }

  /// Of the keys that some query does not see.
  bool HiddenKeysAreFinite() const {
    // The first causal query sees only the first key.
    if (whole_.causal) return IsFinite(k_);
    if (!mask_) return true;
    const Matrix<Mask> mask = mask_->Rows(0, mask_->row_step == 0 ? 1 : mask_->rows);
    const auto shows = [](Mask value) {
      return AsBias(value) > (std::is_same_v<Mask, float> ? -INFINITY : -FLT_MAX);
    };
    if (mask.All(shows)) return true;
    if (mask.rows > 1) return IsFinite(k_);
    for (int64_t key = 0; key < k_.rows; ++key) {
      const int64_t first = key;
      while (key < k_.rows && !shows(mask.at(0, key))) ++key;
      if (key > first && !IsFinite(k_.Rows(first, key - first))) return false;
    }
    return true;
  }

  /// Computes the marked rows with two products around a softmax.
  void Redo(const lw_device* device, const char* redo) const {
    const int64_t queries = q_.rows, keys = k_.rows;
    std::vector<float> scores(static_cast<size_t>(queries * keys));
    const Matrix<float> p = {scores.data(), queries, keys, keys, 1};
    const Tensor q = q_.tensor(), k = k_.tensor().transposed(), v = v_.tensor();
    const Tensor weights = p.tensor();
    const lw_gemm_options scaled = {.alpha = Scale()};
    Check(lw_gemm(device, &q, &k, &weights, &scaled));
    for (int64_t row = 0; row < queries; ++row) {
      for (int64_t key = 0; key < keys; ++key) p.at(row, key) += Bias(row, key);
    }
    Check(lw_softmax(device, &weights, &weights, nullptr));
    for (int64_t row = 0; row < queries; ++row) {
      // A row of weights is all NaN or has none.
      const bool zeroed = whole_.form == Attention::kOperator
                              ? IsMasked(row)
                              : whole_.form == Attention::kGuarded && std::isnan(p.at(row, 0));
      if (zeroed) Fill(p.Row(row, keys), 0);
    }
    std::vector<float> sums(static_cast<size_t>(queries * y_.columns));
    const Matrix<float> result = {sums.data(), queries, y_.columns, y_.columns, 1};
    const Tensor y = result.tensor();
    Check(lw_gemm(device, &weights, &v, &y, nullptr));
    for (int64_t row = 0; row < queries; ++row) {
      for (int64_t i = 0; redo[row] != 0 && i < y_.columns; ++i) y_.at(row, i) = result.at(row, i);
    }
  }

 private:
  /// Keys and values may have one sequence, and fewer heads than the queries.
  template <class T>
  Matrix<T> Slice(const Tensor& x) const {
    const int64_t heads = whole_.q.shape[1];
    const int64_t sequence = index_ / heads % x.shape[0],
                  head = index_ % heads * x.shape[1] / heads;
    return {static_cast<T*>(x.data) + sequence * x.strides[0] + head * x.strides[1], x.shape[2],
            x.shape[3], x.strides[2], x.strides[3]};
  }

  static void Fill(const Matrix<float>& row, float value) {
    for (int64_t i = 0; i < row.columns; ++i) row.at(0, i) = value;
  }

  /// The greatest bias that masks a key.
  float MaskingBias() const { return whole_.form == Attention::kOperator ? -FLT_MAX : -INFINITY; }

  float Scale() const {
    return std::isnan(whole_.scale) ? 1 / std::sqrt(static_cast<float>(q_.columns)) : whole_.scale;
  }

  float Bias(int64_t row, int64_t key) const {
    if (whole_.causal && key > row) return -FLT_MAX;
    return mask_ ? AsBias(mask_->at(row, key)) : 0;
  }

  bool IsMasked(int64_t row) const {
    if (!mask_) return false;
    const auto masks = [bias = MaskingBias()](Mask value) { return AsBias(value) <= bias; };
    const int64_t keys = whole_.causal ? std::min(row + 1, k_.rows) : k_.rows;
    return masks(mask_->at(row, 0)) && masks(mask_->at(row, keys - 1)) &&
           mask_->Row(row, keys).All(masks);
  }

  /// Whether every logit stays finite, even with the lowest float added to it.
  bool HasSmallLogits() const {
    const float terms = static_cast<float>(k_.columns + 1) * std::max(std::abs(Scale()), 1.0f);
    const float bound = std::sqrt(0x1p100f / terms);
    return IsWithin(q_, bound) && IsWithin(k_, bound);
  }

  const Attention& whole_;
  int64_t index_;
  Matrix<float> q_ = Slice<float>(whole_.q), k_ = Slice<float>(whole_.k);
  Matrix<float> v_ = Slice<float>(whole_.v), y_ = Slice<float>(whole_.y);
  std::optional<Matrix<Mask>> mask_;
};

lw_status Launch(const lw_device* device, const Attention& attention) {
  const auto& [form, q, k, v, y, mask, scale, causal] = attention;
  const lw_attention_options options = {.mask = mask,
                                        .scale = scale,
                                        .causal = causal,
                                        .causal_offset = causal ? 0 : LW_ALIGN_ENDS,
                                        .propagate_nan = 1};
  return lw_attention(device, &q, &k, &v, &y, &options);
}

/// It reads any gaps in `x` too, which at worst raises a false alarm.
bool IsAllFinite(const Call& call, const Tensor& x) {
  constexpr int64_t kRun = 1024;
  int64_t count = 1;
  for (int32_t axis = 0; axis < x.rank; ++axis) count += (x.shape[axis] - 1) * x.strides[axis];
  if (Count({x.shape, 4}) == 0) return true;
  std::atomic<bool> finite = true;
  call.ForEachRange((count + kRun - 1) / kRun, kRun, [&](int64_t begin, int64_t end) {
    const int64_t length = std::min(count, end * kRun) - begin * kRun;
    if (!IsFinite({static_cast<float*>(x.data) + begin * kRun, 1, length, 0, 1})) finite = false;
  });
  return finite;
}

/// Whether `test` holds for the first element of each row of `x`.
template <class T, class Test>
bool AllRowsStart(const Tensor& x, Test test) {
  const auto extent = [&](int axis) { return x.strides[axis] == 0 ? 1 : x.shape[axis]; };
  for (int64_t sequence = 0; sequence < extent(0); ++sequence) {
    T* const first = static_cast<T*>(x.data) + sequence * x.strides[0];
    if (!Matrix<T>{first, extent(1), extent(2), x.strides[1], x.strides[2]}.All(test)) return false;
  }
  return true;
}

/// A quick test that `Head::Inspect` would find nothing to do.
template <class Mask>
bool HasOnlyOrdinaryRows(const Attention& whole) {
  const auto is_seen = [](Mask value) { return AsBias(value) > -FLT_MAX; };
  return AllRowsStart<float>(whole.y, [](float y) { return std::abs(y) > 0; }) &&
         (whole.form != Attention::kOperator || !whole.mask ||
          AllRowsStart<Mask>(*whole.mask, is_seen));
}

bool IsBoundByReading(const Attention& whole) {
  return whole.q.shape[1] * whole.q.shape[2] < kManyRows * whole.k.shape[1] &&
         Count({whole.k.shape, 4}) > kCachedKeys;
}

/// Mends the rows of y where ONNX differs from `lw_attention`.
template <class Mask>
void Finish(const Call& call, const Attention& whole) {
  const int64_t heads = whole.q.shape[0] * whole.q.shape[1], queries = whole.q.shape[2];
  const bool finite =
      IsAllFinite(call, whole.causal ? whole.v : whole.y) &&
      (!(whole.mask || whole.causal) || (!IsBoundByReading(whole) && IsAllFinite(call, whole.k)));
  if (finite && HasOnlyOrdinaryRows<Mask>(whole)) return;
  std::vector<char> redo(static_cast<size_t>(heads * queries));
  call.ForEach(
      heads, queries * whole.v.shape[3] + (finite ? 0 : whole.k.shape[2]), [&](int64_t index) {
        const Head<Mask> head(whole, index);
        head.Inspect(finite || (head.SkippedValuesAreFinite() && head.HiddenKeysAreFinite()),
                     redo.data() + index * queries);
      });
  for (int64_t head = 0; head < heads; ++head) {
    const char* rows = redo.data() + head * queries;
    if (std::count(rows, rows + queries, 1) > 0) Head<Mask>(whole, head).Redo(call.device(), rows);
  }
}

}  // namespace

void Attend(const Call& call, Attention attention) {
  Check(Launch(call.device(), attention));
  const int64_t *q = attention.q.shape, keys = attention.k.shape[2];
  if (Count({attention.y.shape, 4}) == 0 || keys == 0) return;

  const Tensor mask = attention.mask ? Expand(*attention.mask, {q[0], q[1], q[2], keys}) : Tensor();
  if (attention.mask) attention.mask = &mask;
  if (mask.dtype == LW_BOOL) return Finish<uint8_t>(call, attention);
  Finish<float>(call, attention);
}

}  // namespace lanewise::ort
