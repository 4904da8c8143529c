"""Pooling, arithmetic and reductions beside PyTorch, and Winograd's convolution beside ncnn."""

import math
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import ncnn
import numpy as np
import torch

import lanewise as lw

from .case import Case, Run, aligned, uniform

Shape = tuple[int, ...]


def _label(shape: Shape, *options: str) -> str:
    return ",".join(["x".join(map(str, shape)), *filter(None, options)])


def pooling(op: str, full: Shape, window: int, stride: int = 1) -> Case:
    """Both have their channels last, which is PyTorch's quicker order. A window of 0 is global."""

    def prepare(device: lw.Device, tiny: bool) -> dict[str, Run]:
        x = uniform((1, 1, 1, 1) if tiny else (1, *full), 1)
        size = 1 if tiny else window or full[0]
        options = size, stride, size % 2 * (size // 2) if window else 0
        ours, theirs = getattr(lw, op), getattr(torch.nn.functional, op)
        tx = torch.from_numpy(x).permute(0, 3, 1, 2)
        runs: dict[str, Run] = {"lanewise": lambda: ours(x, *options, device=device)}
        if window:
            return runs | {"PyTorch": lambda: theirs(tx, *options).permute(0, 2, 3, 1)}
        return runs | {"PyTorch": lambda: tx.mean((2, 3), True).permute(0, 2, 3, 1)}

    shape = (*full, window) if window else full
    outputs = math.prod(full) // stride**2 if window else full[2]
    return Case(op, _label(shape, f"stride{stride}" * (stride > 1)), outputs, prepare)


def arithmetic(op: str, full: Shape, second: str = "") -> Case:
    """The second argument is like the first, or a "row", or a "column"."""
    calls: dict[str, tuple[Callable[..., Any], tuple[float, ...]]] = {
        "relu": (torch.clamp_min, (0,)),
        "leaky_relu": (torch._C._nn.leaky_relu, (0.01,)),
        "clip": (torch.clip, (-1, 1)),
        "round": (torch.round, ()),
    }

    def prepare(device: lw.Device, tiny: bool) -> dict[str, Run]:
        rows, cols = (1, 1) if tiny else full
        x, y = uniform((rows, cols), 5), uniform((rows, cols), 1)
        other = uniform({"row": (cols,), "column": (rows, 1)}.get(second, (rows, cols)), 5, 1)
        tx, ty, ours = torch.from_numpy(x), torch.from_numpy(y), getattr(lw, op)
        theirs, given = calls.get(op) or (getattr(torch, op), (torch.from_numpy(other),))
        own = () if op == "relu" else given if op in calls else (other,)
        return {
            "lanewise": lambda: ours(x, *own, out=y, device=device),
            "PyTorch": lambda: theirs(tx, *given, out=ty),
        }

    return Case(op, _label(full, second), math.prod(full), prepare)


def reduction(op: str, full: Shape) -> Case:
    """Along axis 1."""

    def prepare(device: lw.Device, tiny: bool) -> dict[str, Run]:
        x = uniform((1,) * len(full) if tiny else full, 1)
        ours, theirs = getattr(lw, op), getattr(torch, {"max": "amax", "min": "amin"}.get(op, op))
        tx = torch.from_numpy(x)
        return {"lanewise": lambda: ours(x, 1, device=device), "PyTorch": lambda: theirs(tx, 1)}

    return Case(op, _label(full), math.prod(full) // full[1], prepare, tolerance=1e-4)


def winograd(full_side: int, full_channels: int) -> Case:
    """ncnn keeps its own packed layout for both images, as it would within a network."""

    def prepare(device: lw.Device, tiny: bool) -> dict[str, Run]:
        side, channels = (1, 1) if tiny else (full_side, full_channels)
        x, w = uniform((1, side, side, channels), 1), uniform((channels, 3, 3, channels), 1, 1)
        f, y = lw.pack_filter(w, algorithm="winograd"), aligned(x)
        net = ncnn.Net()
        net.opt.num_threads = device.threads
        net.opt.use_fp16_storage = net.opt.use_bf16_storage = net.opt.use_vulkan_compute = False
        layers = f"Input x 0 1 x\nConvolution y 1 1 x y 0={channels} 1=3 4=1 6={w.size}"
        with tempfile.TemporaryDirectory() as folder:
            text, weights = Path(folder, "param"), Path(folder, "bin")
            text.write_text(f"7767517\n2 2\n{layers}\n")
            weights.write_bytes(bytes(4) + w.transpose(0, 3, 1, 2).tobytes())
            net.load_param(str(text))
            net.load_model(str(weights))
        planes, packed = np.ascontiguousarray(x[0].transpose(2, 0, 1)), ncnn.Mat()
        lanes = 1 if tiny else 16 if device.isa.startswith(("avx512", "amx")) else 8
        ncnn.convert_packing(ncnn.Mat(planes).clone(), packed, lanes)
        unpacks = [True]  # Only for the first call, whose output is checked.

        def theirs() -> Any:
            with net.create_extractor() as extractor:
                extractor.input("x", packed)
                _, result = extractor.extract("y", type=not unpacks)
            return (
                np.array(result).transpose(1, 2, 0)[None] if unpacks and unpacks.pop() else result
            )

        return {
            "lanewise": lambda: lw.conv2d(x, f, padding=1, out=y, device=device),
            "ncnn": theirs,
        }

    count = full_side**2 * full_channels
    shape = _label((full_side, full_side, full_channels, full_channels))
    return Case("conv2d_winograd", shape, count, prepare, 18 * count * full_channels, 1e-4)


def cases() -> Iterator[Case]:
    yield from (winograd(*layer) for layer in ((56, 64), (28, 128), (14, 256), (7, 512)))
    yield pooling("max_pool2d", (112, 112, 64), 3, 2)
    yield pooling("max_pool2d", (56, 56, 256), 2, 2)
    yield pooling("avg_pool2d", (35, 35, 192), 3)
    yield pooling("avg_pool2d", (56, 56, 128), 2, 2)
    yield pooling("avg_pool2d", (7, 7, 2048), 0)
    yield pooling("avg_pool2d", (56, 56, 144), 0)
    for shape in ((197, 768), (3136, 256)):
        for op in ("add", "divide", "maximum", "relu", "leaky_relu", "clip", "round"):
            yield arithmetic(op, shape)
        yield from (arithmetic("multiply", shape, second) for second in ("row", "column"))
    for op in ("sum", "max", "argmax"):
        for extents in ((197, 768), (16384, 16), (1, 1 << 22), (1, 3136, 256), (1, 262144, 3)):
            yield reduction(op, extents)
