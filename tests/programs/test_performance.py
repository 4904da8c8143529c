"""`tools/dev performance write`, on made-up measurements."""

import csv
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from bench_files import peer, result, text

from bench import timing
from bench.performance import markdown, page
from bench.performance.targets import TARGETS

ROOT = Path(__file__).parents[2]
WRITTEN = ("README.md", "docs/performance.md", "docs/performance.csv", "docs/speed.svg")


class Tree:
    """Holds measurements, and a copy of the docs that are written from them."""

    def __init__(self, root):
        self.root = root
        (root / "docs").mkdir()
        for name in WRITTEN:
            shutil.copy(ROOT / name, root / name)

    def native(self, stage, speed_ups, peer_name, isa="neon"):
        rows = [
            result(*name.split("/"), isa=isa, threads=threads, peers={peer_name: peer(ratio)})
            for name, ratio in speed_ups.items()
            for threads in (1, 2)
        ]
        (self.root / f"{stage}.native.json").write_text(text(rows, peers={peer_name: "9.9"}))
        (self.root / f"{stage}.run").write_text(
            "CPU A board\nCompiler cc\nCommit abc\nDate today\n"
        )

    def write(self):
        command = [sys.executable, "-m", "bench.performance", self.root, "--root", self.root]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)

    def read(self, name):
        return (self.root / name).read_text()

    def lines(self, isa="neon"):
        """Writes the docs, and gives this ISA's lines by their targets."""
        done = self.write()
        assert done.returncode == 0, done.stderr
        written = self.read("docs/performance.md")
        lines = (x for name in page.sections(written) for x in markdown.read_table(written, name))
        return {x["Target"]: x for x in lines if x.get("ISA") == isa}


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


@pytest.mark.parametrize(
    ("log", "exp", "cells"),
    [
        (4, 0.95, ["1.94", "0.95", "met"]),
        (4, 0.949, ["1.94", "0.94", "**miss**"]),
        (1.5, 1.499, ["1.49", "1.49", "**miss**"]),
    ],
)
def test_a_verdict_needs_the_mean_and_every_case(tree, log, exp, cells):
    tree.native("math", {"log/2048": log, "exp/2048": exp, "gelu/2048": 0.1}, "SLEEF")
    line = tree.lines()["f32, over SLEEF"]
    assert [line[key] for key in ("Mean", "Worst", "Verdict", "Worst case")] == [
        *cells,
        "`exp/2048`",
    ]


@pytest.mark.parametrize(("clang", "cells"), [(1.1, ["1.10", "met"]), (0.7, ["1.43", "**miss**"])])
def test_a_ceiling_takes_the_highest_figure(tree, clang, cells):
    tree.native("compilers", {"log/2048": 1, "exp/2048": clang}, "clang")
    (line,) = tree.lines().values()
    assert [line["Worst"], line["Verdict"]] == cells


def test_a_target_is_filled_in_only_by_its_isa(tree):
    tree.native("gemm", {"gemm_i8/64x64x64": 1.2}, "oneDNN", "avx2_vnni")
    plain = [label for label in tree.lines("avx2_vnni") if "8-bit" in label]
    assert plain == ["Exact 8-bit, plain, with VNNI"]


def test_the_fastest_peer_of_any_program_counts_and_none_may_be_missing(tree):
    tree.native("rows", {"rms_norm/197x768": 2}, "oneDNN")
    assert "RMS norm" not in tree.lines()
    frameworks = timing.Results(tree.root / "rows.other.json", {})
    for threads, theirs in (1, 1.5), (2, 1.1):
        times = {"lanewise": [1], "PyTorch": [3], "ONNX Runtime": [theirs]}
        frameworks.add("rms_norm", "197x768", "neon", threads, times)
    line = tree.lines()["RMS norm"]
    assert [line["Worst"], line["Worst on 2 threads"]] == ["1.50", "1.10"]
    assert line["Verdict"] == "**miss**"


def test_a_stage_replaces_its_own_figures_and_no_others(tree):
    def kept(name):
        return [x for x in tree.read(name).splitlines() if "avx512_vnni" in x or "math" in x]

    before = [kept(name) for name in WRITTEN[1:3]]
    for ratio in (0.5, 0.61):
        tree.native("gemm", {"gemm/64x64x64": ratio}, "OpenBLAS", "avx2")
        lines = tree.lines("avx2")
    assert lines["f32"]["Worst"] == "0.61"
    assert "f64" not in lines
    assert "f32, over SLEEF" in lines
    assert kept("docs/performance.csv") == before[1]
    assert {x for x in before[0] if "`" in x} <= set(kept("docs/performance.md"))
    cases = csv.DictReader(tree.read("docs/performance.csv").splitlines())
    own = [x for x in cases if (x["stage"], x["isa"]) == ("gemm", "avx2")]
    assert [(x["speed"], x["speed_up"]) for x in own] == [("50", "0.61")] * 2
    assert "| gemm | avx2 | A board | cc | abc | today |" in tree.read("docs/performance.md")
    assert "| OpenBLAS | 9.9 |" in tree.read("docs/performance.md")


def test_the_readme_and_the_plot_show_a_loss(tree):
    tree.native("gemm", {"gemm/64x64x64": 0.61}, "OpenBLAS")
    assert tree.write().returncode == 0
    before, after = (ROOT / "README.md").read_text(), tree.read("README.md")
    assert "On one `neon` core: f32 GEMM 0.61." in " ".join(after.split())
    assert after.split("<!--")[::2] == before.split("<!--")[::2]
    assert "f32 GEMM 0.61" in ElementTree.fromstring(tree.read("docs/speed.svg")).itertext()


def test_a_stage_that_did_not_finish_changes_nothing(tree):
    tree.native("gemm", {"gemm/64x64x64": 0.61}, "OpenBLAS")
    (tree.root / "gemm.run").unlink()
    assert tree.write().returncode == 0
    for name in WRITTEN[1:3]:
        assert tree.read(name) == (ROOT / name).read_text()


def test_nothing_is_written_from_a_damaged_file(tree):
    tree.native("gemm", {"gemm/64x64x64": 0.61}, "OpenBLAS")
    (tree.root / "gemm.other.json").write_text("{\n,")
    assert "gemm.other.json:2: not JSON" in tree.write().stderr
    assert [tree.read(name) for name in WRITTEN] == [(ROOT / name).read_text() for name in WRITTEN]


def test_the_page_the_targets_and_the_script_have_the_same_stages():
    shown = page.sections((ROOT / "docs/performance.md").read_text()).values()
    script = (ROOT / "tools/dev.d/performance.sh").read_text()
    assert [name for names in shown for name in names] == list(TARGETS)
    assert re.search(r"stages=\((.*)\)", script)[1].split() == list(TARGETS)
