#include "ops/conv/fp/writer.h"

#include <algorithm>

#include "ops/conv/fp/copies.h"

namespace lw_internal::conv::fp {
namespace {

bool IsDenseF32(const Image& image) { return image.dtype == LW_F32 && image.strides[3] == 4; }

void ListOffsets(const Image& image, const Phase& phase, const Pixel& corner, const Pixel& extents,
                 int64_t* offsets) {
  const int64_t step = phase.cols.output_step * image.strides[2], cols = extents.col;
  for (int64_t i = 0; i < extents.image; ++i) {
    for (int64_t row = 0; row < extents.row; ++row, offsets += cols) {
      const int64_t first =
          image.Offset(phase.Output({corner.image + i, corner.row + row, corner.col}));
      for (int64_t col = 0; col < cols; ++col) offsets[col] = first + col * step;
    }
  }
  std::fill_n(offsets, kSpareRows, offsets[-1]);
}

}  // namespace

Writer::Room::Room(ScratchLayout& scratch, int64_t rows, int64_t cols)
    : pitch(OddLines(cols)),
      sums(scratch.Take(4 * (rows + kSpareRows) * pitch)),
      y_offsets(scratch.Take(8 * (rows + kSpareRows))),
      residual_offsets(scratch.Take(8 * (rows + kSpareRows))),
      scale(scratch.Take(4 * pitch)),
      bias(scratch.Take(4 * pitch)) {}

Writer::Writer(const Helpers& helpers, const Layer& layer, const Room& room, char* scratch)
    : helpers_(helpers),
      layer_(layer),
      sums_(reinterpret_cast<float*>(scratch + room.sums)),
      scale_(reinterpret_cast<float*>(scratch + room.scale)),
      bias_(reinterpret_cast<float*>(scratch + room.bias)),
      y_offsets_(reinterpret_cast<int64_t*>(scratch + room.y_offsets)),
      residual_offsets_(reinterpret_cast<int64_t*>(scratch + room.residual_offsets)),
      pitch_(room.pitch) {}

void Writer::SetChannels(int64_t first, int64_t count) {
  first_ = first;
  count_ = count;
  const Image* of = layer_.of;
  const Epilogue& e = layer_.epilogue;
  const bool leaks = e.activation == LW_LEAKY_RELU, has_residual = of[kResidual].dtype != 0;
  is_fused_ = count % helpers_.kernels.lanes() == 0 && IsDenseF32(of[kC]) &&
              (!has_residual || (IsDenseF32(of[kResidual]) && of[kResidualScale].dtype == 0));
  if (!is_fused_) return;
  const auto by_column = [&](Role role, float* buffer) -> const float* {
    if (of[role].dtype == 0) return nullptr;
    const Matrix row = of[role].At({}, first);
    if (IsDenseF32(of[role])) return reinterpret_cast<const float*>(row.data);
    CopyPixels(helpers_.copies, row, 1, count, buffer, count);
    return buffer;
  };
  fused_ = {by_column(kScale, scale_),
            by_column(kBias, bias_),
            of[kC].At({}, first).data,
            has_residual ? of[kResidual].At({}, first).data : nullptr,
            y_offsets_,
            residual_offsets_,
            leaks,
            e.activation == LW_RELU || e.activation == LW_CLAMP,
            e.slope,
            static_cast<float>(e.min),
            static_cast<float>(e.max)};
  if (fused_.scale != nullptr && fused_.bias == nullptr) {
    std::fill_n(bias_, count, -0.0f);  // The term that changes nothing.
    fused_.bias = bias_;
  }
}

void Writer::SetPixels(const Phase& phase, const Pixel& corner, const Pixel& extents) {
  rows_ = extents.image * extents.row * extents.col;
  ListOffsets(layer_.of[kC], phase, corner, extents, y_offsets_);
  if (layer_.of[kResidual].dtype != 0)
    ListOffsets(layer_.of[kResidual], phase, corner, extents, residual_offsets_);
}

void Writer::ActivateInY() const {
  const lw_activation activation = layer_.epilogue.activation;
  if (activation < LW_GELU || activation == LW_LEAKY_RELU) return;
  // Rows that touch are one run.
  for (int64_t row = 0, end = 0; row < rows_; row = end) {
    for (++end; end < rows_ && y_offsets_[end] == y_offsets_[end - 1] + 4 * count_;) ++end;
    helpers_.epilogue.activate(activation, reinterpret_cast<float*>(fused_.y + y_offsets_[row]),
                               (end - row) * count_);
  }
}

void Writer::FinishInEngine() const {
  const int64_t no_batch[kRoles] = {};
  const Epilogue& e = layer_.epilogue;
  for (int64_t row = 0; row < rows_; row += epilogue::kMostRows) {
    const Matrix values = {reinterpret_cast<char*>(sums_ + row * pitch_), 4 * pitch_, 4, LW_F32};
    const int64_t* offsets[kRoles] = {};
    offsets[kResidual] = residual_offsets_ + row;
    Matrix of[kRoles] = {};
    for (const Role role : {kScale, kBias, kResidual, kResidualScale})
      of[role] = layer_.of[role].At({}, first_);
    const auto finish = [&](const Epilogue& steps) {
      helpers_.epilogue.finish({&steps, of, no_batch, offsets, 0, 0,
                                Min(epilogue::kMostRows, rows_ - row), count_, values});
    };
    Epilogue last = e;
    if (e.activation >= LW_GELU) {
      of[kC] = values;
      finish({.order = Order::kConvolution});
      std::ranges::fill(of, Matrix());
      last.order = Order::kGemm;
    }
    of[kC] = layer_.of[kC].At({}, first_);
    offsets[kC] = y_offsets_ + row;
    finish(last);
  }
}

}  // namespace lw_internal::conv::fp
