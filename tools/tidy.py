"""Runs clang-tidy once on each source of a build."""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# CUDA sources are checked as the shim compiles them.
# A kernel is one source for all ISAs. These two builds cover its native and emulated branches.
SKIPPED = re.compile(
    r"/site-packages/|/(stb|commit)\.cc$|/cmake_pch\."
    r"|/generated/kernels/(?!\w+_avx2\.cc|probe_portable\.cc)"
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

        def check(file: str) -> bool:
            command = ["clang-tidy-22", "--quiet", "-p", folder, file]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.returncode != 0:
                print(result.stdout or result.stderr, flush=True)
            return result.returncode == 0

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            clean = sum(pool.map(check, chosen))
    print(f"{clean} of {len(chosen)} files are clean")
    return 0 if clean == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
