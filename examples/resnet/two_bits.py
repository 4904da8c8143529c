"""Runs every convolution of ResNet-18 at 2 bits, checks it against PyTorch, and times it.

This shows exactness and speed, not accuracy. The model was trained in floats, and rounding it to
2 bits afterwards ruins its predictions: useful 2-bit accuracy needs quantisation-aware training.
So each layer here gets the float model's own input to it, rounded to 2 bits.
"""

import argparse
import statistics
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn import functional

import lanewise as lw

MODEL = "timm/resnet18.a1_in1k"


class Layer(NamedTuple):
    name: str
    x: torch.Tensor
    weight: torch.Tensor
    stride: int


def load_model(model: str) -> dict[str, torch.Tensor]:
    if Path(model).is_dir():
        return dict(load_file(Path(model, "model.safetensors")))
    from huggingface_hub import hf_hub_download

    return dict(load_file(hf_hub_download(model, "model.safetensors")))


def load_image(path: Path | None) -> torch.Tensor:
    if path is None:
        noise = torch.rand(1, 3, 28, 28, generator=torch.Generator().manual_seed(0))
        image = functional.interpolate(noise, (224, 224), mode="bicubic")
    else:
        from PIL import Image, ImageOps

        pixels = np.array(ImageOps.fit(Image.open(path).convert("RGB"), (224, 224)))
        image = torch.from_numpy(pixels).permute(2, 0, 1)[None] / 255
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (image - mean) / deviation


def trace(state: dict[str, torch.Tensor], image: torch.Tensor) -> list[Layer]:
    """Runs the float model, and keeps each convolution's input."""
    layers = []

    def conv_norm(x: torch.Tensor, conv: str, norm: str, stride: int) -> torch.Tensor:
        weight = state[f"{conv}.weight"]
        layers.append(Layer(conv, x, weight, stride))
        y = functional.conv2d(x, weight, stride=stride, padding=weight.shape[-1] // 2)
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(y, *(state[f"{norm}.{part}"] for part in parts))

    x = functional.max_pool2d(conv_norm(image, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for block in (f"layer{stage}.{i}" for stage in range(1, 5) for i in range(2)):
        shrinks = f"{block}.downsample.0.weight" in state
        y = conv_norm(x, f"{block}.conv1", f"{block}.bn1", 2 if shrinks else 1).relu()
        y = conv_norm(y, f"{block}.conv2", f"{block}.bn2", 1)
        if shrinks:
            x = conv_norm(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = (x + y).relu()
    return layers


def race(runs: list[Callable[[], object]], rounds: int) -> list[float]:
    """Each run's median time, from interleaved rounds."""
    times = [[min(timeit.repeat(run, number=1, repeat=3)) for run in runs] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def compare(layer: Layer, device: lw.Device, rounds: int) -> list[float]:
    """The seconds that lanewise takes, and PyTorch in int8 and in f32."""
    stride, padding = layer.stride, layer.weight.shape[-1] // 2
    zero = 2 if layer.x.min() < 0 else 0
    step = float(layer.x.abs().flatten().quantile(0.99)) / (3 - zero / 2) or 1.0
    x = lw.quantize_linear(layer.x.permute(0, 2, 3, 1), step, zero, bits=2)
    codes, scales = lw.quantize_filter(layer.weight.permute(0, 2, 3, 1), weight_bits=2)
    f = lw.pack_filter(codes, weight_bits=2, activation_bits=2)

    # These sums are far below 2**53, so float64 holds them exactly.
    values = torch.from_numpy(x).permute(0, 3, 1, 2).float() - zero
    weights = torch.from_numpy(codes).permute(0, 3, 1, 2).float()
    want = functional.conv2d(values.double(), weights.double(), stride=stride, padding=padding)
    got = lw.conv2d(x, f, stride, padding, zero_point=zero, device=device)
    if not np.array_equal(got, want.permute(0, 2, 3, 1).numpy()):
        raise SystemExit(f"{layer.name} differs from PyTorch")

    # Like PyTorch's int8 layer, the timed call ends with the next layer's input.
    image = torch.quantize_per_tensor(values, 1, zero, torch.quint8)
    int8 = torch.ops.quantized.conv2d_prepack(
        torch.quantize_per_tensor(weights, 1, 0, torch.qint8),
        None,
        [stride] * 2,
        [padding] * 2,
        [1, 1],
        1,
    )
    runs: list[Callable[[], object]] = [
        lambda: lw.conv2d(
            x, f, stride, padding, zero_point=zero, scale=scales, returns="codes", device=device
        ),
        lambda: torch.ops.quantized.conv2d(image, int8, 4, 128),
        lambda: functional.conv2d(values, weights, stride=stride, padding=padding),
    ]
    return race(runs, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", nargs="?", type=Path, help="by default, smooth noise")
    parser.add_argument(
        "--model", default=MODEL, help="a name on the Hugging Face Hub, or a folder"
    )
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "torch.quantize_per_tensor")  # PyTorch is retiring these.
    device = lw.Device(threads=1)
    layers = trace(load_model(arguments.model), load_image(arguments.image))

    def report(name: str, shape: str, ours: float, int8: float, f32: float) -> None:
        print(f"{name:23}{shape:15}{ours * 1e6:8.0f}{int8 / ours:12.2f}x{f32 / ours:11.2f}x")

    print(
        f"One thread of {device.isa}; PyTorch's int8 engine is {torch.backends.quantized.engine}."
    )
    print(f"{'layer':23}{'filter':15}{'us':>8}{'over int8':>13}{'over f32':>12}")
    times = []
    for layer in layers:
        times.append(compare(layer, device, arguments.rounds))
        report(layer.name, "x".join(map(str, layer.weight.shape)), *times[-1])
    report("all", "", *map(sum, zip(*times, strict=True)))
    print(f"All {len(layers)} convolutions match PyTorch's on the same codes exactly.")
    print("Useful 2-bit accuracy needs quantisation-aware training, which this model has not had.")


if __name__ == "__main__":
    main()
