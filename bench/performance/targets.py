"""The speeds that the kernels aim for, by stage. `tools/dev performance targets` judges them."""

import math
from functools import partial
from operator import itemgetter

from bench.timing import Row

from .verdicts import Target, over, over_all

OneThread = partial(Target, threads=(1,))
ManyTasks = partial(Target, threads=(64,))
of_limit, scaling = itemgetter("share_of_limit"), itemgetter("over_one_thread")
blas, onednn = over_all("OpenBLAS"), over_all("oneDNN")
frameworks = over("oneDNN", "PyTorch", "ONNX Runtime")
ggml, llama = over_all("ggml by g++"), over_all("llama.cpp")
stock, runtime = over_all("CompressAI"), over("ONNX Runtime")


def onednn_in_any_layout(row: Row) -> float:
    return float(min(x for name, x in row["speed_ups"].items() if name.startswith("oneDNN")))


def scratch_mib(row: Row) -> float:
    return float(row["scratch_bytes"] / row["threads"] / 2**20)


def scratch_per_output(row: Row) -> float:
    return float(row["scratch_bytes"] / row["outputs"])


def over_plain(row: Row) -> float:
    """Both times are taken relative to their limits, which cancels the machine's drift."""
    return float(of_limit(row["plain"]) / of_limit(row))


def is_shared(row: Row) -> bool:
    return bool(row["tasks"] > 1)


def is_long(row: Row) -> bool:
    """rANS has one task for each chunk, which the stream fixes."""
    return bool(row["seconds"] > 100e-6 and not row["op"].startswith("rans"))


FLOATS = "gemm(_f64)?(_packed)?"
QUANTIZED = r"gemm_(q\d|nf4|ternary)"
DENSE = r"\d\d+x(?!4096)\d+x\d+"  # All but a few rows by a large matrix.
SMALL = "(16x16x16|32x32x32)"
LARGE = "(1024x1024x1024|2048x2048x2048)"
FEW_ROWS = "(2|4|8|16)x4096x4096"
BYTES = f"({DENSE}|[18]x4096x4096,cold)"
VNNI = "512_dot|vnni|bf16|amx"  # The ISAs that have it.
NORMS = r"norm/[\dx]+"
LIBM = r"(?!sigmoid|silu|softplus|gelu|convert|log_bessel)\w+"  # SLEEF has no activations.

# fmt: off
TARGETS = {
    "gemm": [
        Target("f32", f"gemm/{DENSE}", blas, 1.08),
        Target("f32, packed", f"gemm_packed/{DENSE}", blas, 1.08),
        Target("f32, transposed", f"gemm/{DENSE},T", blas, 1.08),
        Target("f64", f"gemm_f64/{DENSE}", blas, 1.08),
        Target("f64, packed", f"gemm_f64_packed/{DENSE}", blas, 1.08),
        Target("f64, transposed", f"gemm_f64/{DENSE},T", blas, 1.08),
        Target("Any of those from 64³ up", f"{FLOATS}/(?!{SMALL}){DENSE}(,T)?", blas, each=0.97),
        Target("Any of those below 64³", f"{FLOATS}/{SMALL}(,T)?", blas, each=0.85),
        OneThread("From 1024³, share of the peak", f"gemm/{LARGE}", of_limit, each=0.92),
        Target("From 1024³, two threads over one", f"gemm/{LARGE}", scaling, each=1.85,
               threads=(2,)),
        Target("2 to 16 rows, packed", f"gemm_packed/{FEW_ROWS},cold", blas, 1.3, 0.95),
        Target("2 to 16 rows, plain", f"gemm/{FEW_ROWS},cold", blas, 1.3, 0.95),
        Target("2 to 16 rows, transposed", f"gemm/{FEW_ROWS},T,cold", blas, 1.3, 0.95),
        Target("One row, share of the rate of reading", r"\w+/(1x4096|4096x1)x4096(,T)?,cold",
               of_limit, each=0.9),
        Target("The same with quantised weights", f"{QUANTIZED}/1x4096x4096", of_limit, each=0.9),
        Target("The same with `float_activations`", f"{QUANTIZED}/1x4096x4096,f32", of_limit,
               each=0.5),
        Target("Exact 8-bit, packed", f"gemm_i8_packed/{BYTES}", onednn, 1.05, 0.9),
        Target("Exact 8-bit, plain", f"gemm_i8/{BYTES}", onednn, 0.7, isas="avx2$"),
        Target("Exact 8-bit, plain, with VNNI", f"gemm_i8/{BYTES}", onednn, 1, 0.9,
               isas=VNNI),
        Target("Packed f16 and bf16, over ggml", r"gemm_b?f16_packed/.*,T.*",
               over("ggml by g++", "ggml by clang"), each=1.15),
        Target("Fast bf16", f"gemm_bf16(_packed)?/{DENSE}", onednn, 1, 0.9, isas="bf16|amx"),
        Target("Scratch for each thread, MiB", ".*", scratch_mib, most=8),
    ],
    "everyday": [
        Target("Everyday shapes", ".*", over_all("PyTorch"), 1, 0.5),
    ],
    "tasks": [
        ManyTasks("Work, over one task's", ".*", itemgetter("work"), most=1.3, where=is_shared),
        ManyTasks("The same with the tasks apart", ".*", itemgetter("work_apart"), most=1.3,
                  where=is_shared),
        ManyTasks("Tasks of a call over 100 µs", ".*", itemgetter("tasks"), each=16, where=is_long),
        ManyTasks("Its even tasks", ".*", itemgetter("even_tasks"), each=16, where=is_long),
    ],
    "low-bit": [
        OneThread("4-bit GEMM, over MatMulNBits", "gemm_q4/.*",
                  over("ONNX Runtime int8", "ONNX Runtime f32"), each=1.15),
        Target("2-bit convolution", ".*w2a2", onednn, 2.6, isas="avx2$"),
        Target("2-bit convolution, with VNNI", ".*w2a2", onednn, each=1, isas=VNNI),
        Target("Its 3x3 layers", ".*x3,w2a2", onednn, 1.6, isas=VNNI),
        Target("1-bit convolution", ".*w1a1", onednn, 4, isas="avx2$"),
        Target("Ternary convolution", ".*wTa2", onednn, 4, isas="avx2$"),
        Target("Both, with VNNI", ".*(w1a1|wTa2)", onednn, 2.5, isas=VNNI),
        Target("4-bit convolution, 3x3", ".*x3,w4a4", onednn, 1.4),
        Target("8-bit convolution", ".*w8a8", onednn, 1, 0.8),
        Target("Its depthwise, grouped and first layers", ".*w8a8,.*", onednn, 1, 0.8),
        Target("Scratch for each thread, MiB", "conv2d/.*", scratch_mib, most=0.3,
               where=lambda row: "scratch_bytes" in row),
    ],
    "rows": [
        Target("Softmax", r"softmax/\d+x\d+", frameworks, 1.5, 1.1),
        OneThread("Softmax, over oneDNN", "softmax/64x1000", over("oneDNN"), each=1),
        Target("Not the last axis", "softmax/1x21x262144", frameworks, each=1.15),
        Target("64M elements, time over `memcpy`'s", "softmax/1x67108864",
               lambda row: 1 / of_limit(row), most=1.6),
        OneThread("64M elements, over three passes", "softmax/1x67108864", over("three passes"),
                  each=1.2),
        OneThread("Subnormal or masked rows, time over plain rows'", ".*,(tiny|hidden)", over_plain,
                  most=1.5),
        Target("Layer norm", f"layer_{NORMS}", frameworks, each=1.15),
        Target("RMS norm", f"rms_{NORMS}", frameworks, each=1.15),
        Target("Scratch for each thread, MiB", rf"softmax/\d+x\d+|.*{NORMS}", scratch_mib, most=1),
    ],
    "math": [
        OneThread("f32, over SLEEF", f"{LIBM}/2048", over("SLEEF"), 1.5, 0.95),
        OneThread("f64, over SLEEF", f"{LIBM}/1024,f64", over("SLEEF"), 1.25, 0.95),
        OneThread("The quicker tier in f32, over any accuracy", f"{LIBM}/2048,quick",
                  over_all("SLEEF"), 1.3, 1),
        OneThread("The same in f64", f"{LIBM}/1024,f64,quick", over_all("SLEEF"), 1.3, 1),
        OneThread("64M elements, share of `memcpy`'s rate", "exp/67108864", of_limit, each=0.8),
        OneThread("Scratch, bytes", f"{LIBM}/.*", itemgetter("scratch_bytes"), most=0),
    ],
    "specialists": [
        OneThread("Bessel functions, over SciPy", r"log_bessel_\w/median", over("SciPy"), each=35),
        OneThread("The same, where SciPy has an answer", ".*answered", over("SciPy"), each=35),
        OneThread("RaBitQ, one query, over faiss", "rabitq_search/1x.*", over("faiss"), each=1.3),
        OneThread("The same, 256 queries", "rabitq_search/256x.*", over("faiss"), each=1.3),
    ],
    "rans": [
        *(
            OneThread(f"K = 4, {label}, over the stand-in", f"rans_{cases}",
                      over("FlashGMM stand-in"), each=goal)
            for label, cases, goal in (
                ("encoding", "encode/.*x4,(low|high)", 3.9),
                ("decoding at low rate", "decode/.*x4,low", 4.4),
                ("decoding at high rate", "decode/.*x4,high", 16.7),
            )
        ),
        OneThread("K = 1, from Python", ".*Python", over("constriction", "CompressAI"), each=8),
        OneThread("Steps of 192, time over one call's", ".*by192", over_plain, most=2),
        OneThread("Scratch to encode, bytes a symbol", "rans_encode/.*x4,(low|high)",
                  scratch_per_output, most=32),
        OneThread("The same in steps, with the 8 that it keeps for each component",
                  "rans_encode/.*x4,(low|high)", lambda row: scratch_per_output(row) + 32, most=32),
        OneThread("Scratch to decode, bytes", "rans_decode/.*x4,(low|high)",
                  itemgetter("scratch_bytes"), most=0),
    ],
    "attention": [
        Target("Attention", r"attention/12x[\dx]+", over("PyTorch"), 1.35, 1),
        Target("One query on a cold f16 cache, share of reading", ".*,f16,cold", of_limit,
               each=0.7),
        Target("The same, stored by key", ".*,f16,bykey,cold", of_limit, each=0.7),
        Target("That, over ggml", ".*,f16,bykey,cold(,sinks|,cap)?", ggml, each=1),
        Target("With shuffled pages", ".*,pages.*", ggml, each=1),
        Target("With a Q8_0 cache", ".*,q8_0,bykey,cold", ggml, each=1),
        Target("Causal prefill, over ggml", ".*,causal,.*,bykey.*", ggml, each=1),
        Target("A mask's time over the option's", ".*,(mask|added)", over_plain, most=1.1),
        Target("Its scratch for each thread, MiB", ".*x32768x64", scratch_mib, most=2),
    ],
    "vit": [Target("ViT", ".*", over("PyTorch", "ONNX Runtime"), each=1.15)],
    "onnxruntime": [
        Target("ResNet-50", "resnet50/.*", runtime, each=1.25),
        Target("ResNet-18", "resnet18/.*", runtime, each=1.5),
        Target("MiniLM", "minilm/.*", runtime, each=1.15),
        Target("dinov2-small", "dinov2/.*", runtime, each=1.15),
        Target("whisper-tiny's encoder", "whisper-encoder/.*", runtime, each=1.15),
        Target("MiniLM at 4 bits", "minilm-4bit/.*", runtime, each=1.6),
        Target("The same with f32 activations", "minilm-4bit-f32/.*", runtime, each=1.6),
        Target("Int8 MiniLM", "minilm-int8/.*", runtime, each=1.15),
        Target("Int8 ResNet-50", "resnet50-int8/.*", runtime, each=1.15),
        Target("A piper voice", "piper/.*", runtime, each=1.2),
        Target("Other models", "(minilm-qdq|whisper-decoder|mobile|efficient|convnext).*", runtime,
               each=0.97),
        OneThread("Peak memory, over stock's", ".*", itemgetter("memory"), most=1.1),
        OneThread("Time to open, over stock's", ".*", itemgetter("opening"), most=1.5),
    ],
    "gguf": [
        Target("Q4_K, Q5_K and Q6_K, 128 rows", "gemm_gguf/128x4096.*,q[456]_k", ggml, each=1.5),
        Target("The same, one row", "gemm_gguf/1x.*,q[456]_k", ggml, each=1.25),
        Target("The other formats, 1 to 128 rows", "gemm_gguf/.*,(?!q[456]_k).*", ggml, each=1.1),
    ],
    "language": [
        Target("Products over experts", "gemm_experts/.*", ggml, each=1),
        Target("Rotary embedding", "rope/.*", ggml, each=1),
        Target("SwiGLU", "swiglu/.*", ggml, each=1),
        Target("GeGLU, in both forms", "geglu.*", ggml, each=1),
        Target("Top-k", "top_k/.*", ggml, each=1),
        Target("Rounding to Q8_0", "quantize_q8_0/.*", ggml, each=1),
    ],
    "llama": [
        Target("Prefill of 512 tokens", "prefill/.*", llama, each=2.2),
        Target("Decoding", "decoding/.*", llama, each=1.5),
        Target("Decoding at a depth of 4096", "decoding-at-4096/.*", llama, each=2.5),
        OneThread("Peak memory, over stock's", ".*", itemgetter("memory"), most=1.05),
        OneThread("KL divergence, over stock's", "prefill/.*", itemgetter("divergence"), most=1),
    ],
    "images": [
        Target("Direct and transposed convolution", "conv(2d_f32|_transpose2d)/.*", onednn, 1.05,
               0.9),
        Target("Winograd, from 14x14", "conv2d_winograd/(?!7x).*", onednn_in_any_layout, 1.7),
        Target("The same, over ncnn", "conv2d_winograd/(?!7x).*", over("ncnn"), each=1,
               where=lambda row: "ncnn" in row["speed_ups"]),
        Target("Winograd's 2x2 tiles", "conv2d_winograd2/.*", onednn_in_any_layout, each=1),
        Target("Pooling", ".*_pool2d/.*", over("PyTorch"), each=1),
        Target("Arithmetic", r"(?!conv|sum|max/|argmax|\w+_pool).*", over("PyTorch"), each=1),
        Target("Reductions", "(sum|max|argmax)/.*", over("PyTorch"), each=1),
        Target("Convolution's scratch for each thread, MiB", "conv.*", scratch_mib, most=8),
    ],
    "codecs": [
        Target("Hyperprior models", ".*/(hyperprior|mean-scale)", stock, each=1.5),
        Target("mbt2018", ".*/mbt2018", stock, each=7),
        Target("cheng2020", ".*/cheng2020", stock, each=4),
        Target("cheng2020, with `winograd`", ".*/cheng2020,winograd", stock, each=4),
        Target("Their peak memory, over stock's", ".*", itemgetter("memory"), most=1),
    ],
    "calls": [
        OneThread("16 elements from C, ns", ".*,C", lambda row: 1e9 * row["seconds"], most=40),
        OneThread("From Python, time over NumPy's exp", ".*,Python",
                  lambda row: 1 / over("NumPy")(row), most=2),
    ],
    "compilers": [
        OneThread("g++ and clang, the slower's time over the faster's", ".*",
                  lambda row: math.exp(abs(math.log(over("clang")(row)))), most=1.15),
    ],
}
# fmt: on
