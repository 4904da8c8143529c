"""Linear quantisation, with a scale for each column."""

from collections.abc import Iterator

import numpy as np

import lanewise as lw

from .case import Case, Run, aligned, onnx_run, uniform

ROWS, COLS = 197, 768


def linear(op: str) -> Case:
    def prepare(device: lw.Device, tiny: bool) -> dict[str, Run]:
        values = uniform((1, 1) if tiny else (ROWS, COLS), 5)
        scale = np.linspace(0.03, 0.06, values.shape[1], dtype=np.float32)
        zero = np.full(scale.shape, 128, np.uint8)
        codes = aligned(lw.quantize_linear(values, scale, zero))
        x, y = (values, codes) if op == "quantize_linear" else (codes, values)
        ours, name = getattr(lw, op), op.title().replace("_", "")
        return {
            "lanewise": lambda: ours(x, scale, zero, out=y, device=device),
            "ONNX Runtime": onnx_run(name, x, [[scale, zero]], y, device.threads, axis=1),
        }

    return Case(op, f"{ROWS}x{COLS}", ROWS * COLS, prepare)


def cases() -> Iterator[Case]:
    yield from map(linear, ("quantize_linear", "dequantize_linear"))
