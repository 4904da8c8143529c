"""The lines of the table in docs/performance.md."""

from typing import NamedTuple

from .targets import (
    BYTES,
    DENSE,
    FEW_ROWS,
    LIBM,
    NORMS,
    ggml,
    llama,
    onednn,
    runtime,
    stock,
)
from .verdicts import Figure, over, over_all


class Family(NamedTuple):
    label: str
    peers: str  # The figure is over the fastest of these, case by case.
    stage: str
    cases: str  # A regular expression for the whole of "op/shape".
    figure: Figure
    is_headline: bool = False  # It is in the README and the chart.


BLAS, FRAMEWORKS = "oneDNN, OpenBLAS, BLIS, LIBXSMM", "oneDNN, XNNPACK, PyTorch, ONNX Runtime"
ORT = "Stock ONNX Runtime"

# fmt: off
FAMILIES = (
    Family("llama.cpp, prefill", "Stock llama.cpp", "llama", "prefill/.*", llama, True),
    Family("llama.cpp, decoding", "Stock llama.cpp", "llama", "decoding/.*", llama, True),
    Family("llama.cpp, decoding after 4096 tokens", "The same", "llama",
           "decoding-at-4096/.*", llama),
    Family("ONNX Runtime, f32 models", ORT, "onnxruntime",
           r"(?!.*-(4bit|int8|qdq)).*", runtime, True),
    Family("ONNX Runtime, 4-bit models", "The same", "onnxruntime", ".*-4bit.*", runtime),
    Family("ONNX Runtime, int8 models", "The same", "onnxruntime", ".*-(int8|qdq)/.*", runtime),
    Family("CompressAI, whole codecs", "Stock CompressAI", "codecs",
           "(?!.*winograd).*", stock, True),
    Family("ViT, from C++", "PyTorch, ONNX Runtime", "vit", ".*", over_all("ONNX Runtime")),
    Family("GEMM, f32", BLAS, "gemm", f"gemm/{DENSE}", over_all(), True),
    Family("GEMM, f64", "OpenBLAS, BLIS, LIBXSMM", "gemm", f"gemm_f64/{DENSE}", over_all()),
    Family("GEMM, 2 to 16 rows, packed", "oneDNN, OpenBLAS, BLIS", "gemm",
           f"gemm_packed/{FEW_ROWS}(,cold)?", over_all()),
    Family("GEMM, 8-bit, packed", "oneDNN", "gemm", f"gemm_i8_packed/{BYTES}", onednn, True),
    Family("GEMM, f16 and bf16 weights", "ggml", "gemm",
           "gemm_b?f16_packed/.*,T.*", over("ggml by g++", "ggml by clang")),
    Family("GEMM, GGUF's formats", "ggml", "gguf", "gemm_gguf/.*", ggml, True),
    Family("GEMM, 4-bit", "ONNX Runtime's MatMulNBits alone", "low-bit",
           "gemm_q4/.*", over("ONNX Runtime int8", "ONNX Runtime f32")),
    Family("Gates, rotary embedding, top-k, experts", "ggml", "language", ".*", ggml),
    Family("Convolution, f32", "oneDNN", "images", "conv(2d_f32|_transpose2d)/.*", onednn),
    Family("Convolution, Winograd's", "oneDNN, ncnn", "images", "conv2d_winograd/.*", onednn),
    Family("Convolution, 8-bit", "oneDNN's int8", "low-bit", ".*w8a8(,.*)?", over("oneDNN")),
    Family("Convolution, 2-bit", "oneDNN's int8, XNNPACK, QNNPACK", "low-bit",
           ".*w2a2", onednn, True),
    Family("Convolution, 1-bit", "The same", "low-bit", ".*w1a1", onednn),
    Family("Attention", "PyTorch", "attention", r"attention/12x[\dx]+", over("PyTorch"), True),
    Family("Attention, in llama.cpp's layout", "ggml", "attention", ".*,bykey.*", ggml),
    Family("Softmax", FRAMEWORKS, "rows", r"softmax/\d+x\d+", over_all(), True),
    Family("Layer norm and RMS norm", "oneDNN, PyTorch, ONNX Runtime", "rows",
           f".*_{NORMS}", over_all()),
    Family("Pooling, arithmetic, reductions", "PyTorch", "images", "(?!conv).*", over("PyTorch")),
    Family("Everyday shapes, from Python", "NumPy, PyTorch", "everyday", ".*", over_all("PyTorch")),
    Family("Math, 1 ULP", "SLEEF at that accuracy", "math",
           f"{LIBM}/(2048|1024,f64)", over("SLEEF"), True),
    Family("Math, 3.5 ULP", "SLEEF, libmvec, xsimd, Highway", "math",
           f"{LIBM}/.*,quick", over_all("SLEEF")),
    Family("Bessel functions", "SciPy", "specialists", r"log_bessel_\w/median", over("SciPy")),
    Family("RaBitQ search", "faiss", "specialists", "rabitq_search/.*", over("faiss"), True),
    Family("rANS, one Gaussian", "constriction, CompressAI", "rans",
           ".*Python", over("constriction", "CompressAI"), True),
)
# fmt: on
