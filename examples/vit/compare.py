"""Checks the example against PyTorch on a photograph, on every ISA and several thread counts."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from skimage import data
from transformers import ViTForImageClassification

TOLERANCE = 1e-3


def main(programs: Path, model: str) -> int:
    info = subprocess.check_output([programs / "lanewise", "info"], text=True)
    isas = next(line for line in info.splitlines() if line.startswith("isas")).split()[1:]
    outputs = set()
    with tempfile.TemporaryDirectory() as folder:
        photo, pixels_file, logits_file = (Path(folder, n) for n in ("cat.png", "x", "y"))
        # Stefan van der Walt's photograph of a cat (CC0), which scikit-image ships.
        Image.fromarray(data.chelsea()).save(photo)
        for isa in isas:
            for threads in ("2",) if isa == "portable" else ("1", "2", "3"):
                command = [str(programs / "vit"), model, str(photo), "--isa", isa]
                command += ["--threads", threads, f"--save-pixels={pixels_file}"]
                command += [f"--save-logits={logits_file}"]
                lines = subprocess.check_output(command, text=True).splitlines()
                print(f"{lines[0]}; {lines[-1]}", flush=True)
                outputs.add(logits_file.read_bytes())
        pixels = np.fromfile(pixels_file, np.float32)
        logits = np.fromfile(logits_file, np.float32)

    reference = ViTForImageClassification.from_pretrained(model)
    size = reference.config.image_size
    with torch.no_grad():
        expected = reference(torch.from_numpy(pixels).reshape(1, 3, size, size)).logits[0].numpy()
    error = float(np.abs(logits - expected).max())
    print(f"{len(outputs)} distinct output(s); logits differ from PyTorch's by at most {error:.1e}")
    return 0 if len(outputs) == 1 and error <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2]))
