"""Runs clang-tidy once on each source of a build."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# CUDA sources are checked as the shim compiles them.
# A kernel is one source for all ISAs. The first two builds cover its native and emulated branches,
# and the third has a source of its own.
SKIPPED = re.compile(
    r"/site-packages/|/(stb|commit)\.cc$|/cmake_pch\."
    r"|/generated/kernels/(?!\w+_avx2\.cc|probe_portable\.cc|tile_outer_amx\.cc)"
)


def main(build: Path) -> int:
    entries = json.loads((build / "compile_commands.json").read_text())
    # Parsing GoogleTest and the like for each file would take longer than the checks.
    headers = [entry["file"] for entry in entries if entry["file"].endswith("cmake_pch.hxx.cxx")]
    targets = (str(Path(file).relative_to(build.resolve()).with_suffix(".pch")) for file in headers)
    subprocess.run(["ninja", "--quiet", "-C", str(build), *targets], check=True)
    chosen = {entry["file"]: entry for entry in entries if not SKIPPED.search(entry["file"])}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(chosen.values())))
        return subprocess.call(["run-clang-tidy-22", "-quiet", "-hide-progress", "-p", folder])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
