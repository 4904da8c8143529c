"""The package, built on a machine without conda. Then its own tests."""

import os
import shutil
import sys
from pathlib import Path

WHEELS = Path(__file__).parents[2] / "build/wheels"  # Where tools/dev keeps its own.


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
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\n[mypy-threadpoolctl]\nignore_missing_imports = True\n"
    )
    shell("venv/bin/mypy --strict $EXAMPLES/*.py", tmp_path)
    if "CI" in os.environ:  # It has no time to build another for the plug-in's tests.
        shell("rm -rf $W && cp -r dist $W && touch $W/built", tmp_path, W=WHEELS)
    shutil.rmtree(tmp_path / "venv")  # pytest would keep PyTorch's 5 GB.
