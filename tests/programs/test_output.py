"""What the commands and tools do when they cannot write."""

import json
import os
import resource
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import PROGRAMS

from support.files import save

ROOT = Path(__file__).parents[2]
LANEWISE = PROGRAMS / "lanewise"
BENCH = [LANEWISE, "bench", "exp/8", "--quick", "--rounds=1", "--isa=portable"]
REPORT = [sys.executable, "-m", "bench.report"]


def start(command, room=None, **options):
    """Runs it, with files limited to `room` bytes."""

    def limit():
        if room is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    options = {"stdout": subprocess.PIPE, "preexec_fn": limit} | options
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(
        command, cwd=ROOT, env=environment, stderr=subprocess.PIPE, errors="replace", **options
    )


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    assert start([*BENCH, "--json", folder / "run.json"]).returncode == 0
    (folder / "image.ppm").write_bytes(b"P6 20 20 255\n" + os.urandom(1200))
    return folder


@pytest.fixture(params=["bench", "report", "codec"])
def writer(request, inputs):
    """A command that lacks only the path of its output."""
    return {
        "bench": [*BENCH, "--json"],
        "report": [*REPORT, inputs / "run.json", "-o"],
        "codec": [PROGRAMS / "codec", "encode", inputs / "image.ppm"],
    }[request.param]


def test_a_full_disk_leaves_the_old_file_whole(writer, tmp_path):
    (tmp_path / "out").write_text("old")
    done = start([*writer, tmp_path / "out"], room=500)
    assert done.returncode == 1
    assert "File too large" in done.stderr
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out": "old"}


def test_a_full_disk_leaves_the_performance_page_whole(tmp_path):
    shutil.copy(ROOT / "README.md", tmp_path)
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    done = start([sys.executable, "-m", "bench.performance", tmp_path, "--root", tmp_path], 500)
    assert "performance.md: File too large" in done.stderr
    assert (tmp_path / "docs/performance.md").read_text() == (
        ROOT / "docs/performance.md"
    ).read_text()


@pytest.mark.skipif(not shutil.which("clang++-22"), reason="it needs clang 22")
def test_a_full_disk_leaves_the_apis_record_whole(tmp_path):
    shutil.copytree(ROOT / "include", tmp_path / "include")
    record = tmp_path / "tests/frozen/api.txt"
    record.parent.mkdir(parents=True)
    record.write_text("old")
    check = [sys.executable, "-m", "tools.check_api", PROGRAMS.parent, "--root", tmp_path]
    assert "api.txt: File too large" in start([*check, "--record"], 500).stderr
    assert record.read_text() == "old"


def test_output_goes_through_a_link_and_keeps_the_mode(writer, tmp_path):
    (tmp_path / "link").symlink_to("out")
    (tmp_path / "out").touch(0o640)
    assert start([*writer, tmp_path / "link"]).returncode == 0
    assert (tmp_path / "link").is_symlink()
    status = (tmp_path / "out").stat()
    assert (stat.S_IMODE(status.st_mode), status.st_size > 500) == (0o640, True)


def test_a_failed_run_leaves_no_file_where_there_was_none(tmp_path):
    assert start([*BENCH, "--json", tmp_path / "out"], room=500).returncode == 1
    assert not list(tmp_path.iterdir())


def test_results_may_go_to_standard_output():
    printed = start([*BENCH, "--json", "/dev/stdout"]).stdout
    assert json.loads(printed[printed.index("{") :])["results"][0]["op"] == "exp"


@pytest.mark.parametrize("loss", ["full", "closed", "unread"])
def test_a_command_fails_if_what_it_prints_is_lost(inputs, tmp_path, loss):
    reader, unread = os.pipe()
    os.close(reader)
    for command in (
        [LANEWISE, "info"],
        [LANEWISE, "--version"],
        [LANEWISE, "--help"],
        [LANEWISE, "verify", "softmax"],
        [LANEWISE, "bench", "--list"],
        BENCH,
        [*REPORT, "--compare", inputs / "run.json", inputs / "run.json"],
        [PROGRAMS / "codec", "encode", inputs / "image.ppm", tmp_path / "out"],
    ):
        with Path("/dev/full").open("w") as full:
            options = {"preexec_fn": lambda: os.close(1)} if loss == "closed" else {}
            done = start(command, stdout=unread if loss == "unread" else full, **options)
        assert done.returncode == 1, command
        assert "standard output" in done.stderr, command
    os.close(unread)


def test_the_tools_save_keeps_the_owner_and_attributes(tmp_path):
    path = tmp_path / "out"
    path.touch()
    try:
        os.chown(path, 1234, 5678)
        os.setxattr(path, "user.origin", b"xeon")
    except OSError:
        pytest.skip("it needs root, and extended attributes")
    save(path, "new")
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)
    assert (path.read_text(), os.getxattr(path, "user.origin")) == ("new", b"xeon")


def test_the_tools_save_writes_through_every_kind_of_link(tmp_path):
    path, link = tmp_path / "out", tmp_path / "link"
    link.symlink_to("out")
    save(link, "by a link to no file")
    assert path.read_text() == "by a link to no file"
    with path.open() as held:
        save(Path(f"/dev/fd/{held.fileno()}"), "by a descriptor")
        assert held.read() == "by a descriptor"
    (tmp_path / "hard").hardlink_to(path)
    save(tmp_path / "hard", "hard")
    assert path.read_text() == "hard"
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(OSError, match="Too many levels"):
        save(tmp_path / "loop", "")
