"""The faults. Most hide on a rare path, since a common one proves little."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    name: str
    file: str
    old: str
    new: str
    tests: str  # A GoogleTest filter for those that should notice. They run first.


def within(folder: str, tests: str, *faults: tuple[str, str, str, str]) -> list[Fault]:
    return [Fault(name, f"src/{folder}/{file}", old, new, tests) for name, file, old, new in faults]


# fmt: off
FAULTS = [
    *within(
        "ops/gemm", "Gemm*:Packed*",
        ("gemm-dropped-block", "block.cc",
         "accumulate = ends && k > 0;", "accumulate = ends && k > 0 && k < 1024;"),
        ("gemm-stale-column-sums", "block.cc",
         "if (plan_.sums_b) std::memset(scratch_ + plan_.b_sums, 0, bytes);", ""),
        ("gemm-merged-zero-points", "simplify.cc",
         "if (strides[kB] != 0 || strides[kBZero] != 0) return;", "if (strides[kB] != 0) return;"),
        ("gemm-unswapped-zero-points", "simplify.cc",
         "std::swap(by_role[kAZero], by_role[kBZero]);", ""),
        ("gemm-overwritten-residual", "plan.cc", "!p.may_read_c() && ", ""),
    ),
    *within(
        "tile", "Quantized*:Packed*",
        ("gemm-repacked-tail", "weights.cc",
         "from_width - (block.col + col) % from_width", "from_width - col % from_width"),
        ("quantized-reordered-sum", "arithmetic/quantized-inl.h",
         "k_ % kChainLength == 0", "k_ % (2 * kChainLength) == 0"),
        ("quantized-late-outlier", "quantized/rescue.h", "dwarfed >= nonzero", "dwarfed > nonzero"),
        ("quantized-unpadded-tail", "quantized/activations-inl.h",
         "for (int64_t i = count; i % length != 0; ++i) buffer[i] = 0;",
         "for (int64_t i = count + 1; i % length != 0; ++i) buffer[i] = 0;"),
    ),
    *within(
        "ops/softmax", "*Softmax*:LogSumExp*",
        ("softmax-ragged-tail", "long_rows.cc",
         "std::copy_n(worker.tile(), LengthOf(piece), terms)",
         "std::copy_n(worker.tile(), LengthOf(piece) & -2, terms)"),
        ("softmax-dropped-window", "long_rows.cc",
         "first < pieces_; first += window_", "first < window_; first += window_"),
        ("softmax-narrow-total", "totals.h", "  double sum = 0;", "  float sum = 0;"),
        ("softmax-unclamped-infinity", "worker.cc",
         "if (problem_.result == Result::kLogSumExp) ClampInfinities();", ""),
        ("softmax-causal-piece", "worker.cc",
         "region_.at[kQuery] - region_.begin,", "region_.at[kQuery],"),
    ),
    *within(
        "ops/norm", "*Norm*",
        ("norm-dropped-window", "cpu.cc",
         "squares += static_cast<double>(own[i].squares);",
         "squares += first == 0 ? static_cast<double>(own[i].squares) : 0;"),
        ("norm-one-pass-fewer", "update-inl.h",
         "++s.passes < kMaxPasses &&", "++s.passes < kMaxPasses - 1 &&"),
        ("norm-lost-negative-zero", "kernel-inl.h", "width)) : z;", "width)) : Add(z, 0.0f);"),
    ),
    *within(
        "ops/attention", "Attention*",
        ("attention-reordered-sum", "unit.cc",
         "first = slots_.keys.first + block * kKeyBlock",
         "first = slots_.keys.first / kKeyBlock * kKeyBlock + block * kKeyBlock"),
        ("attention-hidden-nan", "kernel-inl.h",
         "if (terms[key] == 0 && !s.propagates_nan) continue;", ""),
    ),
    *within(
        "ops/conv", "Conv*:Filter*",
        ("conv-late-widening", "scheme.cc", "r.period = 255 /", "r.period = 256 /"),
        ("conv-late-narrow-sum", "scheme.cc",
         "r.period = INT16_MAX / (2 *", "r.period = 1 + INT16_MAX / (2 *"),
        ("conv-unchecked-patch", "patch.cc", "valid &= plan.kernels", "plan.kernels"),
        ("conv-far-shuffle", "patch.cc", "s.from[last] + 16", "s.from[last] + 17"),
    ),
    *within(
        "ops/quantize", "Quantize.*",
        ("quantize-stale-scales", "kernel-inl.h",
         "if (first > 0 && strides[role] == 0) continue;", "if (first > 0) continue;"),
    ),
    *within(
        "ops/rans", "Rans*",
        ("rans-unchecked-sum", "decoder.cc",
         "return cursor.done < header.count || cursor.checksum == header.checksum;",
         "return true;"),
        ("rans-unread-words", "stream.h", "return reader.next == reader.end;", "return true;"),
        ("rans-clamped-mean", "mixture-inl.h", "beyond(means, kMaxMean)",
         "beyond(means, INFINITY)"),
        ("rans-dropped-wave", "decoder.cc",
         "Cursor own = {(first + i) * header.chunk};", "Cursor own = {i * header.chunk};"),
    ),
    *within(
        "math/coefficients", "Math*",
        ("log-coefficient", "log.h", "{0x1.555554p-2f, -0x1.000224p-2f",
         "{0x1.555554p-2f, -0x1.000324p-2f"),
    ),
    *within(
        "ops/conv/fp", "ConvOfFloats*",
        ("float-conv-padding-read-in-place", "patch.h",
         "lowest_ + span_ > axis_.inputs;", "lowest_ + span_ > axis_.inputs + 1;"),
        ("float-conv-planar-dropped-chain", "direct.cc",
         "p.accumulates = true", "p.accumulates = false"),
        ("winograd-no-rescue", "winograd-inl.h",
         "return AllBelow(FromBits(flaws), 1);", "return true;"),
    ),
    *within(
        "ops/reduce", "Reduce*:Pool*",
        ("reduce-short-last-block", "worker.cc",
         "length_ > kShortSum);", "batch.count > kShortSum);"),
        ("reduce-last-of-equal-maxima", "across-inl.h", "hn::Le(v, best)", "hn::Lt(v, best)"),
    ),
    *within(
        "core", "Overlap*:Tensor*:Host*",
        ("overlap-of-unequal-types", "overlap.cc",
         "equation.AddTerm(1, 1 - ElementBytes(b.dtype),", "equation.AddTerm(1, 0,"),
        ("scratch-shared-slot", "scratch.cc",
         "found->taken.exchange(true, std::memory_order_acquire)", "false"),
    ),
]
# fmt: on
