"""Checks that includes run one way, that only the library and its tests see its insides, and that
only src/os sees the operating system."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]

# A layer may include itself and those with a lower number.
LAYERS = {
    "lanewise": 0,
    "os": 1,
    "core": 2,
    "simd": 3,
    "cuda": 3,
    "math": 4,
    "tile": 5,
    "ops": 6,
    "dispatch": 7,
}
# These see the public headers, and of each other only those named.
OUTSIDERS = {
    "support": (),
    "bench": ("support",),
    "tools": ("support",),
    "cli": ("support", "bench"),
    "examples": ("support",),
    "integrations": (),
}
SOURCES = re.compile(r"\.(h|hpp|c|cc|cu)(\.in)?$")
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)

# Any other header from outside is taken to be an operating system's. C++'s own have no suffix.
PORTABLE = re.compile(
    r"\w+|(math|stddef|stdint|cpuid|arm_sme|wasm_simd128|cublasLt|cuda_\w+)\.h|(hwy|dlpack)/.+"
)
# The CUDA library is for Linux alone. Loading cuBLASLt there keeps libdl out of the CPU library.
EXCEPTIONS = {("src/cuda/blas.cc", "dlfcn.h")}


def fault(layer: str, name: str, header: str) -> str | None:
    """Why the file `name`, in `layer`, may not include `header`, if it may not."""
    target = header.replace("@stem@", "ops/").partition("/")[0]  # CMake's templates name an op.
    if layer == target == "ops" and name.split("/")[2] != header.split("/")[1]:
        return "no op may include another"
    if target in ("..", "src"):
        return "name headers from an include root"
    if target == "hwy" and layer in LAYERS and layer != "simd":
        return "only simd may include Highway"
    if target in OUTSIDERS:
        allowed = target in (layer, *OUTSIDERS.get(layer, ()))
        return None if allowed else f"{layer} may not include {target}"
    if target not in LAYERS:
        allowed = layer == "os" or layer in OUTSIDERS or bool(PORTABLE.fullmatch(header))
        return None if allowed else "only src/os may include the operating system's headers"
    if target in (layer, "lanewise"):
        return None
    if layer in OUTSIDERS:
        return f"{layer} may use only the public headers"
    return None if LAYERS[target] < LAYERS[layer] else f"{layer} may not include {target}"


def faults(root: Path) -> Iterator[str]:
    folders = [root / "include/lanewise", root / "dispatch", *(root / name for name in OUTSIDERS)]
    for folder in folders + [path for path in (root / "src").iterdir() if path.is_dir()]:
        if folder.name not in LAYERS and folder.name not in OUTSIDERS:
            yield f"{folder.relative_to(root)}: this folder is in no layer"
            continue
        for path in sorted(folder.rglob("*")):
            if SOURCES.search(path.name):
                name = path.relative_to(root).as_posix()
                for header in INCLUDE.findall(path.read_text()):
                    cause = fault(folder.name, name, header)
                    if cause and (name, header) not in EXCEPTIONS:
                        yield f"{name}: includes {header}, but {cause}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT)) or 0)
