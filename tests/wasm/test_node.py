"""The C++ tests under node, with a multiply-add that is fused and with one that is not."""

import json
import platform
import re
import subprocess
from pathlib import Path

import pytest

BUILDS = Path(__file__).parents[2] / "build"
IS_X86 = platform.machine() == "x86_64"
FUSES = not IS_X86 or " fma " in Path("/proc/cpuinfo").read_text()


@pytest.mark.parametrize(
    "fma", ["--enable-fma3", "--no-enable-fma3"] if IS_X86 else ["--no-warnings"]
)
def test_every_digest_holds_and_only_a_fused_multiply_add_is_used(fma, tmp_path):
    program, report = BUILDS / "wasm/bin/lanewise_tests.js", tmp_path / "report.json"
    subprocess.run(["node", fma, program, f"--gtest_output=json:{report}"], check=True)
    suites = json.loads(report.read_text())["testsuites"]
    (isas,) = (test["isas"] for suite in suites for test in suite["testsuite"] if "isas" in test)
    relaxed = ["wasm_relaxed"] * (FUSES and fma != "--no-enable-fma3")
    assert re.findall(r"\w+", isas) == [*relaxed, "portable"]


@pytest.mark.parametrize("module", ["plain", "relaxed"])
def test_only_the_relaxed_module_has_relaxed_instructions_and_those_are_multiply_adds(module):
    text = subprocess.check_output(
        ["wasm-dis", "--all-features", BUILDS / f"web/{module}.wasm"], text=True
    )
    found = set(re.findall(r"\(\w+\.(relaxed_\w+|laneselect|dot_i8\w+)", text))
    assert "f32x4.add" in text
    multiply_adds = {"relaxed_madd", "relaxed_fma"}  # Binaryen has used both names.
    assert found <= multiply_adds
    assert bool(found) == (module == "relaxed")
