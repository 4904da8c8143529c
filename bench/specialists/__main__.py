"""Times the Bessel functions beside SciPy, and RaBitQ beside faiss, from Python on one thread."""

from importlib.metadata import version

from bench import timing
from support import command

from . import bessel, rabitq


def main() -> None:
    arguments = timing.options(__doc__, rounds=9).parse_args()
    results = timing.Results(
        arguments.json, {"SciPy": version("scipy"), "faiss": version("faiss-cpu")}
    )
    rabitq.compare(arguments.rounds, results)
    bessel.compare(arguments.rounds, results)


if __name__ == "__main__":
    command.run(main)
