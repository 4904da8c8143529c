"""Times the ViT example beside PyTorch and ONNX Runtime on one image, in interleaved rounds."""

import re
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnxruntime
import torch
from PIL import Image
from skimage import data
from transformers import ViTForImageClassification

ROUNDS, RUNS = 7, 3


def best(run: Callable[[], object]) -> float:
    run()
    seconds = min(timeit.repeat(run, number=1, repeat=RUNS))
    time.sleep(0.1)  # Its threads stop spinning.
    return seconds


def ours(command: list[str]) -> float:
    output = subprocess.check_output([*command, f"--repeat={RUNS + 1}"], text=True)
    return float(re.findall(r"([\d.]+) ms on", output)[0]) / 1000


def main(program: str, model: str, folder: Path) -> None:
    photo, exported = folder / "cat.png", folder / "vit.onnx"
    Image.fromarray(data.chelsea()).save(photo)
    network = ViTForImageClassification.from_pretrained(model).eval()
    x = torch.rand(1, 3, network.config.image_size, network.config.image_size)
    torch.onnx.export(network, (x,), exported, input_names=["x"], verbose=False)
    torch.set_grad_enabled(False)
    for threads in (1, 2):
        torch.set_num_threads(threads)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(exported, options)
        peers = {
            "PyTorch": partial(network, x),
            "ONNX Runtime": partial(session.run, None, {"x": x.numpy()}),
        }
        command = [program, model, str(photo), f"--threads={threads}"]
        rounds = [(ours(command), *map(best, peers.values())) for _ in range(ROUNDS)]
        ratios = (
            f"{statistics.median(r[i] / r[0] for r in rounds):.2f}x {name}"
            for i, name in enumerate(peers, 1)
        )
        print(
            f"{threads} thread(s): {statistics.median(r[0] for r in rounds) * 1000:.0f} ms",
            *ratios,
            sep=", ",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], sys.argv[2], Path(temporary))
