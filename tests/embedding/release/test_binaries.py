"""The wheels and archives in build/dist. Arm's run under qemu."""

import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from tests.harness.arm_root import make_arm_root

BUILD = Path(__file__).parents[3] / "build"
DIST, DOWNLOADS, TOOLS = BUILD / "dist", BUILD / "downloads", Path(sys.executable).parent
PYTHONS = ["3.10", "3.11", "3.12"]
X86, ARM = (pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("x86_64", "aarch64"))


def emulator(folder):
    """An Arm system with glibc 2.28."""
    make_arm_root(folder / "arm", DOWNLOADS / "tools-aarch64/aarch64-conda-linux-gnu/sysroot")
    (runtime,) = DOWNLOADS.glob("tools-aarch64/lib/gcc/aarch64*/*/libgcc_s.so.1")
    return f"qemu-aarch64 -L {folder}/arm -E LD_LIBRARY_PATH={runtime.parent}"


def install(python, target, arch):
    """A command that takes lanewise from build/dist, and compiles nothing."""
    platforms = " ".join(f"--platform manylinux_2_{minor}_{arch}" for minor in range(17, 29))
    pip = f"{TOOLS}/pip install --quiet --no-compile --only-binary :all: --target {target}"
    pip += f" --python-version {python} {platforms} --platform manylinux2014_{arch}"
    # Later runtimes than the plug-in needs have no wheel for the oldest Python.
    others = "ml_dtypes numpy threadpoolctl gguf" + " onnx onnxruntime" * (python != "3.10")
    return f"{pip} --no-index --no-deps --find-links {DIST} lanewise && {pip} {others}"


def scripts(examples, python):
    return [
        path for path in examples.glob("*.py") if python != "3.10" or "onnx" not in path.read_text()
    ]


@pytest.mark.parametrize("arch", [X86, ARM])
def test_each_wheel_passes_the_audits_and_holds_the_plug_in(shell, arch):
    wheels = sorted(DIST.glob(f"*-manylinux_*_{arch}.whl"))
    tags = ["-".join(wheel.name.split("-")[2:4]) for wheel in wheels]
    assert tags == ["cp310-cp310", "cp311-cp311", "cp312-abi3"]
    for wheel in wheels:
        shown = " ".join(shell(f"{TOOLS}/auditwheel show {wheel}").split())
        assert int(re.search(r'following platform tag: "manylinux_2_(\d+)', shown)[1]) <= 28
        with zipfile.ZipFile(wheel) as files:
            assert "lanewise/lib/liblanewise_onnxruntime.so" in files.namelist()
            assert not [name for name in files.namelist() if re.search(r"\.libs/.", name)]
    shell(f"{TOOLS}/abi3audit --strict {wheels[-1]}")


@pytest.mark.x86_64
@pytest.mark.parametrize("python", [*PYTHONS, "3.14"])
def test_a_wheel_runs_the_docs_with_no_compiler_or_other_program(shell, examples, tmp_path, python):
    shell(install(python, "site", "x86_64"), tmp_path)
    run = f"env -i PATH=/nowhere PYTHONPATH=site {DOWNLOADS}/python-{python}-x86_64/bin/python"
    for script in scripts(examples, python):
        shell(f"{run} {script}", tmp_path)
    assert shell("env -i site/bin/lanewise verify", tmp_path).endswith(" 0 failed\n")


@pytest.mark.x86_64
def test_the_stable_wheel_passes_the_packages_tests(shell, tmp_path):
    shell(
        f"""{DOWNLOADS}/python-3.12-x86_64/bin/python -m venv venv
            venv/bin/pip install --quiet --no-compile {DIST}/*-abi3-*_x86_64.whl \\
              gguf mpmath onnx onnxruntime pytest torch
            venv/bin/pytest -q -p no:cacheprovider $SOURCE/tests/python""",
        tmp_path,
    )
    shutil.rmtree(tmp_path / "venv")


@pytest.mark.aarch64
@pytest.mark.parametrize("python", PYTHONS)
def test_an_arm_wheel_gives_the_same_bits(shell, examples, tmp_path, python):
    shell(install(python, "site", "aarch64"), tmp_path)
    qemu = emulator(tmp_path)
    run = f"PYTHONPATH=site {qemu} -cpu neoverse-n1 {DOWNLOADS}/python-{python}-aarch64/bin/python"
    for name in ["same_bits.py"] + ["session.py"] * (python != "3.10"):
        shell(f"{run} {examples / name}", tmp_path)
    assert "isas      sme " in shell(f"{qemu} -cpu max site/bin/lanewise info", tmp_path)


@pytest.mark.parametrize("arch", [X86, ARM])
def test_an_archive_serves_cmake_and_gives_the_digests(shell, tmp_path, arch):
    run, compiler = "", "cc"
    if arch == "aarch64":
        run, compiler = f"{emulator(tmp_path)} -cpu neoverse-n1", "aarch64-linux-gnu-gcc"
    output = shell(
        f"""tar xf {DIST}/lanewise-*-Linux-{arch}.tar.gz --strip-components=1
            export CC={compiler} LDFLAGS=-static
            cmake -S $EXAMPLES/installed -B app -DCMAKE_PREFIX_PATH=$PWD
            cmake --build app
            {run} app/app
            {run} bin/lanewise verify""",
        tmp_path,
    )
    assert "\n0.3775 0.6225\n" in output
    assert output.endswith(" 0 failed\n")
