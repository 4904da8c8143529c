"""Runs LLVM's programs."""

import subprocess

# The figures belong to one version's models.
VERSION = 22


class LoopsError(Exception):
    """The analysis cannot be made."""


def run(program: str, *arguments: str, text: str = "") -> str:
    command = [f"llvm-{program}-{VERSION}", *arguments]
    try:
        result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise LoopsError(f"{command[0]} is missing; it is in Debian's llvm-{VERSION}") from None
    # llvm-mca skips a line that it cannot read, and still succeeds.
    if result.returncode != 0 or "error:" in result.stderr:
        raise LoopsError(f"{' '.join(command)} failed:\n{result.stderr}")
    return result.stdout
