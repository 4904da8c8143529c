"""Each family's speed-ups on one thread, for the plot and the README."""

import statistics
from contextlib import suppress
from dataclasses import dataclass

from . import cases as c
from .data import Unmeasured, View
from .measures import over, over_all
from .targets import FRAMEWORKS

BLAS = "oneDNN, OpenBLAS, BLIS"
ROW_PEERS = "oneDNN, PyTorch, ORT"
# A name, its peers, and whether the README's text has it.
# fmt: off
FAMILIES = [
    ("f32 GEMM", BLAS, True, over(c.gemm("gemm"))),
    ("Packed f32 GEMM", BLAS, False, over(c.gemm("gemm_packed"))),
    ("Packed GEMM of 2 to 16 rows", BLAS, True, over(c.FEW_ROWS)),
    ("f64 GEMM", "OpenBLAS, BLIS", False, over(c.gemm("gemm_f64"))),
    ("Exact 8-bit GEMM", "oneDNN", True, over(c.gemm("gemm_i8"))),
    ("4-bit GEMM", "ONNX Runtime (ORT)", True, over(c.MATMUL_N_BITS)),
    ("2-bit convolution", "oneDNN's int8", True, over(c.conv("w2a2"))),
    ("Exact 8-bit convolution", "oneDNN", False, over(c.conv("w8a8"))),
    ("Attention", "PyTorch", True, over(c.ATTENTION, "PyTorch")),
    ("Softmax", f"{ROW_PEERS}, XNNPACK", True, over_all(c.SOFTMAX, "oneDNN", *FRAMEWORKS)),
    ("Layer norm", ROW_PEERS, True, over_all(c.LAYER_NORM, "oneDNN", *FRAMEWORKS)),
    ("RMS norm", ROW_PEERS, False, over_all(c.RMS_NORM, "oneDNN", *FRAMEWORKS)),
    ("Math at equal accuracy", "SLEEF", True, over(c.MATH_F32 + c.MATH_F64, "SLEEF")),
    ("Math at any accuracy", "SLEEF, xsimd, libmvec", False, over(c.MATH_F32 + c.MATH_F64)),
    ("rANS with one Gaussian", "constriction, CompressAI", True,
     over(c.rans("encode decode", 1, suffix=",Python"))),
    ("rANS with four Gaussians", "our own scalar coders", False, over(c.rans("encode decode", 4))),
    ("ViT", "PyTorch, ORT", True, over(c.VIT)),
    ("MiniLM", "ORT", False, over(c.MINILM)),
]
# fmt: on


@dataclass(frozen=True)
class Family:
    name: str
    peers: str
    headline: bool
    speed_ups: list[float]

    @property
    def mean(self) -> float:
        return statistics.geometric_mean(self.speed_ups)


def measured(view: View) -> list[Family]:
    found = []
    for name, peers, headline, measure in FAMILIES:
        with suppress(Unmeasured):
            found.append(Family(name, peers, headline, measure(view)))
    return found
