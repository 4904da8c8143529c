import os
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(
    os.environ.get("LANEWISE_PROGRAMS", Path(__file__).parents[2] / "build/default/bin")
)


@pytest.fixture(scope="session")
def programs():
    return PROGRAMS


@pytest.fixture(scope="session")
def run():
    def run(program, *arguments, **environment):
        inherited = {k: v for k, v in os.environ.items() if k != "LANEWISE_MAX_ISA"}
        return subprocess.run(
            [PROGRAMS / program, *map(str, arguments)],
            env=inherited | environment,
            capture_output=True,
            errors="replace",
            check=False,
        )

    return run


@pytest.fixture(scope="session")
def isas(run):
    lines = run("lanewise", "info").stdout.splitlines()
    return next(line for line in lines if line.startswith("isas")).split()[1:]
