"""The routes that compile: pip and the recipes. One ISA shows that they work."""

import sys
from pathlib import Path

import pytest

BUILD = Path(__file__).parents[3] / "build"
DOWNLOADS, TOOLS = BUILD / "downloads", Path(sys.executable).parent
SDIST = BUILD / "dist/lanewise-*[0-9].[0-9].tar.gz"
SOFTMAX = "0.3775 0.6225\n"


@pytest.fixture
def unpacked(shell, tmp_path):
    shell(
        f"mkdir sdist && tar xf {SDIST} -C sdist --strip-components=1",
        tmp_path,
    )
    return tmp_path / "sdist"


@pytest.mark.source
@pytest.mark.parametrize("origin", [SDIST, "git+file://$SOURCE"], ids=["sdist", "git"])
def test_pip_builds_it(install, origin):
    install(f"venv/bin/pip install --quiet {origin} gguf onnx onnxruntime", "$QUICK")


@pytest.mark.conan
def test_the_conan_package_serves_the_docs_program(shell, unpacked, tmp_path):
    # No remote is asked: the profile says that the platform has Highway.
    output = shell(
        f"""export CONAN_HOME=$PWD/home PATH={TOOLS}:$PATH
            cmake -DLANEWISE_DOWNLOADS=$PWD -DNAME=highway '-DPACKAGES=NO_DEPS;libhwy=1.4' \\
              -P sdist/cmake/fetch.cmake
            export CMAKE_INCLUDE_PATH=$PWD/highway/include
            conan profile detect
            printf '%s\\n' '[platform_requires]' highway/1.4.0 '[options]' \\
              'lanewise/*:isas=portable' >> home/profiles/default
            conan remote disable '*'
            cd $EXAMPLES && SOURCE={unpacked} bash -e conan""",
        tmp_path,
    )
    assert output.endswith(SOFTMAX)


@pytest.mark.conda
def test_the_conda_packages_pass_their_tests_and_serve_the_docs_program(shell, unpacked, tmp_path):
    rattler = f"{DOWNLOADS}/rattler-build/bin/rattler-build"
    output = shell(
        f"""export LANEWISE_ISAS=portable
            {rattler} build --recipe {unpacked}/packaging/conda --output-dir channel
            {rattler} package extract channel/linux-64/liblanewise-*.conda --dest prefix
            cmake -S $EXAMPLES/installed -B app -DCMAKE_PREFIX_PATH=$PWD/prefix
            cmake --build app && app/app""",
        tmp_path,
    )
    assert " 0 failed" in output
    assert output.endswith(SOFTMAX)
