"""Both ways to install the package, on a machine without conda. Then its own tests."""

import os
import shutil
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def without_conda(tmp_path_factory):
    """A search path with every program of this one's but the conda tools."""
    tools = {"micromamba", "mamba", "conda"}

    def filtered(folder):
        # Other folders stay as they are, since nvcc finds its toolkit beside itself.
        if not any((folder / name).exists() for name in tools):
            return str(folder)
        links = tmp_path_factory.mktemp("path")
        for program in folder.iterdir():
            if program.name not in tools:
                (links / program.name).symlink_to(program)
        return str(links)

    return os.pathsep.join(filtered(Path(entry)) for entry in os.get_exec_path())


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
    assert ("lanewise_shim" in output) == (shutil.which("nvcc") is not None)
    results = shell("venv/bin/pytest -q -rs -p no:cacheprovider $SOURCE/tests/python", tmp_path)
    print(results)
    assert "could not import" not in results  # A missing package would skip its tests.
    shell("venv/bin/mypy --strict $EXAMPLES/*.py", tmp_path)
    shutil.rmtree(tmp_path / "venv")  # pytest would keep PyTorch's 5 GB.
