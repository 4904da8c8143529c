"""4-bit weights beside MatMulNBits, and 2-bit convolution beside QNNPACK's 8-bit one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

import lanewise as lw

from .case import Array, Case, Run, aligned, onnx_run, uniform

SIDE, GROUP = 4096, 32
# Kernel, side, inputs and outputs.
LAYERS = (
    (3, 56, 64, 64), (3, 28, 128, 128), (3, 14, 256, 256),
    (3, 7, 512, 512), (1, 56, 256, 64), (1, 14, 1024, 256),
)  # fmt: skip


def weights_of(side: int, seed: int) -> list[Array]:
    random = np.random.default_rng(seed)
    codes = random.integers(0, 256, (side, side // GROUP, GROUP // 2), np.uint8)
    return [codes, random.random(side * side // GROUP, np.float32)]


def matmul_4_bits(m: int) -> Case:
    """Both get the same codes and f32 scales. One row takes enough matrices to come from memory."""
    copies = 24 if m == 1 else 1

    def prepare(device: lw.Device, tiny: bool) -> dict[str, Run]:
        rows, side = (1, GROUP) if tiny else (m, SIDE)
        a, c = uniform((rows, side), 1), uniform((rows, side), 1)
        stored = [weights_of(side, seed) for seed in range(copies)]
        packed = [lw.pack_quantized(*weights, group=GROUP) for weights in stored]
        runs: dict[str, Run] = {
            "lanewise": lambda: [lw.gemm(a, w, out=c, device=device) for w in packed][-1]
        }
        shape = {"K": side, "N": side, "bits": 4, "block_size": GROUP, "domain": "com.microsoft"}
        for name, level in (("ONNX Runtime int8", 4), ("ONNX Runtime f32", 1)):
            runs[name] = onnx_run(
                "MatMulNBits", a, stored, c, device.threads, accuracy_level=level, **shape
            )
        return runs

    name, flops = f"{m}x{SIDE}x{SIDE},imported", 2 * copies * m * SIDE**2
    # We round `a` to 8 bits, and the peer's f32 mode does not.
    return Case("gemm_q4", name, m * SIDE, prepare, flops, tolerance=0.01)


def convolution(
    kernel: int, side: int, inputs: int, outputs: int, groups: int = 1, bits: int = 2
) -> Case:
    # Eight bits are really seven, which PyTorch's AVX2 kernels multiply without saturating.
    codes_used, depth = 1 << min(bits, 7), kernel * kernel * inputs // groups
    step, pad = depth * codes_used**2 / 1024, kernel // 2

    def prepare(device: lw.Device, tiny: bool) -> dict[str, Run]:
        size, takes, gives = (1, 2, 2) if tiny else (side, inputs, outputs)
        random = np.random.default_rng(0)
        x = aligned(random.integers(0, codes_used, (1, size, size, takes), np.uint8))
        filter_shape = gives, kernel, kernel, takes // groups
        codes = random.integers(-codes_used // 2, codes_used // 2, filter_shape, np.int8)
        f = lw.pack_filter(codes, bits, bits)

        def quantized(array: Array, dtype: torch.dtype) -> torch.Tensor:
            return torch.quantize_per_tensor(
                torch.from_numpy(array).permute(0, 3, 1, 2).float(), 1, 0, dtype
            )

        def theirs(engine: str) -> Run:
            torch.backends.quantized.engine = engine
            image = quantized(x, torch.quint8)
            packed = torch.ops.quantized.conv2d_prepack(
                quantized(codes, torch.qint8), None, [1, 1], [pad, pad], [1, 1], groups
            )
            return lambda: torch.ops.quantized.conv2d(image, packed, step, 128).permute(0, 2, 3, 1)

        options: dict[str, Any] = {"padding": pad, "groups": groups, "scale": 1 / step}
        options |= {"returns": "codes", "code_bits": 8, "code_zero_point": 128}
        engines = {"QNNPACK": "qnnpack", "PyTorch": "x86"}
        supported = torch.backends.quantized.supported_engines
        return {"lanewise": lambda: lw.conv2d(x, f, device=device, **options)} | {
            name: theirs(engine) for name, engine in engines.items() if engine in supported
        }

    shape = f"{side}x{side}x{inputs}x{outputs}x{kernel},w{bits}a{bits},i8"
    shape += f",groups{groups}" * (groups > 1)
    count = side**2 * outputs
    return Case("conv2d", shape, count, prepare, 2 * depth * count, rounds_to_codes=True)


def cases() -> Iterator[Case]:
    yield from map(matmul_4_bits, (1, 128))
    yield from (convolution(*layer) for layer in LAYERS)
