"""Checks that includes run one way, and that only the library and its tests see its insides."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]

# A layer may include itself and those with a lower number.
LAYERS = {"lanewise": 0, "core": 1, "simd": 2, "cuda": 2, "math": 3, "ops": 4, "dispatch": 5}
OUTSIDERS = ("integrations", "examples", "bench", "tools")
SOURCES = re.compile(r"\.(h|hpp|c|cc|cu)(\.in)?$")
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def fault(layer: str, header: str) -> str | None:
    """Why a file in `layer` may not include `header`, if it may not."""
    target = header.partition("/")[0]
    if target in ("..", "src"):
        return "name headers from an include root"
    if target == "hwy" and layer in LAYERS and layer != "simd":
        return "only simd may include Highway"
    if target not in LAYERS or target in (layer, "lanewise"):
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
                for header in INCLUDE.findall(path.read_text()):
                    if cause := fault(folder.name, header):
                        yield f"{path.relative_to(root)}: includes {header}, but {cause}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT)) or 0)
