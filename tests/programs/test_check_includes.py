import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "tools/check_includes.py"


@pytest.mark.parametrize(
    ("file", "header", "allowed"),
    [
        ("src/ops/x/a.cc", "math/exp.h", True),
        ("src/ops/x/a.cc", "dispatch/cpu.h", False),
        ("src/simd/a.h", "cuda/vec.h", False),
        ("src/core/a.cc", "hwy/highway.h", False),
        ("src/core/a.cc", "../ops/x/a.h", False),
        ("include/lanewise/a.h", "core/call.h", False),
        ("examples/a.cc", "lanewise/lanewise.hpp", True),
        ("bench/a.cc", "core/call.h", False),
    ],
)
def test_includes_run_one_way(tmp_path, file, header, allowed):
    (tmp_path / "src").mkdir()
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f'#include "{header}"\n')
    result = subprocess.run([sys.executable, SCRIPT, tmp_path], capture_output=True, check=False)
    assert (result.returncode == 0) == allowed
    assert (header.encode() in result.stderr) != allowed
