"""Writes src/math/coefficients, or checks that it is what would be written."""

import argparse
import sys
from pathlib import Path

from support import command, files

from . import functions, quick, special
from .header import header

FOLDER = Path(__file__).parents[2] / "src/math/coefficients"
HEADERS = (
    functions.activations,
    functions.erf,
    functions.exp,
    functions.hyperbolic,
    functions.inverse_trigonometric,
    functions.log,
    functions.roots,
    functions.trigonometric,
    quick.quick,
    special.bessel,
    special.gamma,
)


def main() -> int:
    headers = {make.__name__: make for make in HEADERS}
    parser = argparse.ArgumentParser(prog="tools/dev coefficients", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail on a difference")
    parser.add_argument("--only", action="append", choices=headers, help="just this header")
    arguments = parser.parse_args()
    stale = []
    for name in arguments.only or headers:
        path = FOLDER / f"{name}.h"
        text = header(headers[name]())
        if not arguments.check:
            files.save(path, text)
        elif not path.exists() or path.read_text() != text:
            stale.append(path)
    for path in stale:
        print(f"{path} is not what the generator writes", file=sys.stderr)
    return 1 if stale else 0


command.run(main)
