"""Users' routes into the library, taken outside the checkout, with the docs' own examples."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# For routes whose speed does not matter. Kernels keep their own optimisation.
QUICK = "-DLANEWISE_ISAS=portable -DCMAKE_CXX_FLAGS_RELEASE=-O0"


def run_shell(script, folder, **environment):
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=folder,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    # A failure's cause is at the end, and a long log may be cut short.
    assert result.returncode == 0, result.stdout[-6000:]
    return result.stdout


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """A repository that holds the working tree."""
    copy = tmp_path_factory.mktemp("source")
    for name in run_shell("git ls-files --cached --others --exclude-standard", ROOT).splitlines():
        if (ROOT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    identity = "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false"
    run_shell(f"git init -qb main && git add -A && git {identity} commit -qm copy", copy)
    return copy


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    """A folder with a file for each titled block in the docs."""
    folder = tmp_path_factory.mktemp("examples")
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for title, text in re.findall(r"```\w+ title=(\S+)\n(.*?)```", page.read_text(), re.DOTALL):
            (folder / title).parent.mkdir(exist_ok=True)
            (folder / title).write_text(text)
    return folder


@pytest.fixture(scope="session")
def shell(source, examples):
    def run(script, folder=examples, **environment):
        common = {"SOURCE": source, "EXAMPLES": examples, "QUICK": QUICK, "ROOT": ROOT}
        return run_shell(script, folder, **common, **environment)

    return run


@pytest.fixture(scope="session")
def prefix(shell, examples, tmp_path_factory):
    """The default preset's build, with every ISA and any CUDA, installed and then moved.

    The docs' commands do it, with that build's folder in place of a new one.
    """
    folder = tmp_path_factory.mktemp("prefix")
    script = (examples / "install").read_text().replace(" build", " $ROOT/build/default")
    shell(f"SOURCE=$ROOT PREFIX=$PWD/first\n{script}mv first moved", folder)
    return folder / "moved"


@pytest.fixture(scope="session")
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
                for example in $EXAMPLES/*.py; do venv/bin/python $example; done
                venv/bin/lanewise verify""",
            tmp_path,
            PATH=without_conda,
            TMPDIR=tmp_path,
            CCACHE_BASEDIR=tmp_path,
        )
        assert output.endswith(" 0 failed\n")
        return output

    return run
