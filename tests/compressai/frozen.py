"""tests/frozen/mean-scale-v1.bin: a small model, a stream of a photograph, and its pixels' CRC.

Each entry is a line of text with a name, a NumPy type and extents, and then the elements. Run as
a program, this writes such a file to the path that it is given.
"""

import math
import sys
import zlib
from pathlib import Path

import numpy as np
import torch
from compressai import models
from photographs import photograph, trained

from lanewise._compressai_entropy import _made
from lanewise.compressai import patch

PATH = Path(__file__).parents[1] / "frozen/mean-scale-v1.bin"


def new_model():
    return models.MeanScaleHyperprior(8, 12).eval()


def checksum(pixels):
    return zlib.crc32(pixels.numpy().tobytes())


def read():
    arrays = {}
    with PATH.open("rb") as file:
        while line := file.readline():
            name, dtype, *extents = line.decode().split()
            shape = tuple(map(int, extents))
            elements = file.read(math.prod(shape) * np.dtype(dtype).itemsize)
            arrays[name] = np.frombuffer(elements, dtype).reshape(shape).copy()
    return arrays


def write(path):
    torch.manual_seed(0)
    model = patch(trained(new_model(), 2000))
    coded = model.compress(photograph("astronaut", 64, 160, 64, 128))
    pixels = model.decompress(**coded)["x_hat"]
    state = model.state_dict()
    for name in ("entropy_bottleneck", "gaussian_conditional"):  # C++ cannot run `update`.
        state |= {f"{name}.{key}": x for key, x in _made[getattr(model, name)][1].items()}
    arrays = {name: x.numpy() for name, x in state.items() if name[:3] not in ("g_a", "h_a")}
    for name, (stream,) in zip("yz", coded["strings"], strict=True):
        arrays[name] = np.frombuffer(stream, np.uint8)
    arrays["crc"] = np.array([checksum(pixels)], np.uint32).view(np.int32)
    with path.open("wb") as file:
        for name, x in arrays.items():
            file.write(" ".join(map(str, [name, x.dtype, *x.shape])).encode() + b"\n" + x.tobytes())


if __name__ == "__main__":
    with torch.no_grad():
        write(Path(sys.argv[1]))
