"""Both ways to install the package, on a machine without conda. Then its own tests."""

import os
import shutil
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def without_conda(tmp_path_factory):
    """A search path with every program of this one's but the conda tools."""
    folder = tmp_path_factory.mktemp("path")
    for entry in filter(Path.is_dir, map(Path, os.environ["PATH"].split(os.pathsep))):
        for program in entry.iterdir():
            link = folder / program.name
            if program.name not in ("micromamba", "mamba", "conda") and not link.is_symlink():
                link.symlink_to(program)
    return folder


@pytest.fixture
def install(shell, without_conda, tmp_path):
    def run(script, options):
        output = shell(
            f"""export CMAKE_ARGS="{options} -DLANEWISE_WERROR=ON"
                {sys.executable} -m venv venv
                {script}
                venv/bin/lanewise verify
                for example in $EXAMPLES/*.py; do venv/bin/python $example; done""",
            tmp_path,
            PATH=without_conda,
            TMPDIR=tmp_path,
            CCACHE_BASEDIR=tmp_path,
        )
        assert output.endswith(" 0 failed\n")
        return output

    return run


@pytest.mark.skipif(
    "CI" in os.environ, reason="it repeats the build below, which CI has no time for"
)
def test_pip_installs_from_git(install):
    install("venv/bin/pip install --quiet git+file://$SOURCE onnx onnxruntime", "$QUICK")


def test_a_wheel_from_the_sdist_passes_the_packages_tests(shell, install, tmp_path):
    # It has every ISA. With the default build's layout of folders and its compiler, the kernels'
    # commands are that build's, so ccache has their objects.
    output = install(
        f"""venv/bin/pip install --quiet --no-compile torch &  # It mostly waits for its download.
            CXX=${{CXX:-c++}} {sys.executable} -m build -Cbuild-dir=build/wheel -o dist $SOURCE
            wait $!
            venv/bin/pip install --quiet dist/*.whl pytest mypy onnx onnxruntime gguf""",
        "-DLANEWISE_DOWNLOADS=build/downloads -DLANEWISE_CUDA=SHIM",
    )
    assert "from sdist" in output
    results = shell("venv/bin/pytest -q -rs -p no:cacheprovider $SOURCE/tests/python", tmp_path)
    print(results)
    assert "could not import" not in results  # A missing package would skip its tests.
    shell("venv/bin/mypy --strict $EXAMPLES/*.py", tmp_path)
    shutil.rmtree(tmp_path / "venv")  # pytest would keep PyTorch's 5 GB.
