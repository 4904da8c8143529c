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
from bench.performance.families import FAMILIES
from bench.performance.targets import TARGETS

ROOT = Path(__file__).parents[2]
WRITTEN = (
    "README.md",
    "docs/performance.md",
    "docs/performance.csv",
    "docs/performance-runs.csv",
    "docs/speed.svg",
)


class Tree:
    """Holds measurements, and a copy of the docs that are written from them."""

    def __init__(self, root):
        self.root = root
        (root / "docs").mkdir()
        for name in WRITTEN:
            shutil.copy(ROOT / name, root / name)

    def native(self, stage, speed_ups, peer_name, isa="neon", cpu="board"):
        rows = [
            result(*name.split("/"), isa=isa, threads=threads, peers={peer_name: peer(ratio)})
            for name, ratio in speed_ups.items()
            for threads in (1, 2)
        ]
        (self.root / f"{stage}.native.json").write_text(text(rows, peers={peer_name: "9.9"}))
        (self.root / f"{stage}.run").write_text(
            f"cpu {cpu}\nmachine A board\ncompiler cc\ncommit abc\ndate today\n"
        )

    def write(self, *options):
        command = [sys.executable, "-m", "bench.performance", self.root, "--root", self.root]
        return subprocess.run(
            [*command, *options], cwd=ROOT, capture_output=True, text=True, check=False
        )

    def read(self, name):
        return (self.root / name).read_text()

    def lines(self):
        """The verdicts, by their targets."""
        done = self.write("--targets")
        assert done.returncode == 0, done.stderr
        return table_in(done.stdout)

    def column(self, heading, name="docs/performance.md"):
        """Writes the docs, and gives the cells of a page's column that are not empty."""
        done = self.write()
        assert done.returncode == 0, done.stderr
        lines = table_in(self.read(name).split("<!--")[1])
        return {work: cells[heading] for work, cells in lines.items() if cells.get(heading)}


def table_in(text):
    lines = re.findall(r"^\|(?!-)(.*)\|$", text, re.MULTILINE)
    rows = [[cell.strip() for cell in line.split("|")] for line in lines]
    return {row[0]: dict(zip(rows[0], row, strict=True)) for row in rows[1:]}


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


@pytest.mark.parametrize(
    ("log", "exp", "cells"),
    [
        (4, 0.95, ["1.94", "0.95", "met"]),
        (4, 0.949, ["1.94", "0.94", "MISS"]),
        (1.5, 1.499, ["1.49", "1.49", "MISS"]),
    ],
)
def test_a_verdict_needs_the_mean_and_every_case(tree, log, exp, cells):
    tree.native("math", {"log/2048": log, "exp/2048": exp, "gelu/2048": 0.1}, "SLEEF")
    line = tree.lines()["f32, over SLEEF"]
    assert [line[key] for key in ("Mean", "Worst", "Verdict", "Worst case")] == [
        *cells,
        "exp/2048",
    ]


@pytest.mark.parametrize(("clang", "cells"), [(1.1, ["1.10", "met"]), (0.7, ["1.43", "MISS"])])
def test_a_ceiling_takes_the_highest_figure(tree, clang, cells):
    tree.native("compilers", {"log/2048": 1, "exp/2048": clang}, "clang")
    (line,) = tree.lines().values()
    assert [line["Worst"], line["Verdict"]] == cells


def test_a_target_is_filled_in_only_by_its_isa(tree):
    tree.native("gemm", {"gemm_i8/64x64x64": 1.2}, "oneDNN", "avx2_vnni")
    plain = [label for label in tree.lines() if "8-bit" in label]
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
    assert line["Verdict"] == "MISS"


def test_a_stage_replaces_its_own_figures_on_its_own_cpu_and_no_others(tree):
    def others(name):
        return [x for x in tree.read(name).splitlines() if not x.startswith("zen3,gemm,")]

    before = [others(name) for name in WRITTEN[2:4]], tree.column("Ice Lake, AVX-512")
    for ratio in (0.5, 0.61):
        tree.native("gemm", {"gemm/64x64x64": ratio}, "OpenBLAS", "avx2", "zen3")
        column = tree.column("Zen 3, AVX2")
    assert column["GEMM, f32"] == "**0.61**"
    assert "GEMM, f64" not in column
    assert "Softmax" in column
    assert ([others(name) for name in WRITTEN[2:4]], tree.column("Ice Lake, AVX-512")) == before
    cases = csv.DictReader(tree.read("docs/performance.csv").splitlines())
    own = [x for x in cases if (x["cpu"], x["stage"]) == ("zen3", "gemm")]
    assert [(x["speed"], x["speed_up"]) for x in own] == [("50", "0.61")] * 2
    assert "zen3,gemm,avx2,A board,cc,abc,today,OpenBLAS 9.9\n" in tree.read(WRITTEN[3])


@pytest.mark.parametrize(("ratios", "cell"), [((0.25, 1.5), "**0.61**"), ((0.96, 0.96), "0.96")])
def test_a_new_cpu_gets_a_column_of_geometric_means_that_marks_a_loss(tree, ratios, cell):
    tree.native(
        "gemm", dict(zip(("gemm/64x64x64", "gemm/32x32x32"), ratios, strict=True)), "OpenBLAS"
    )
    for name in WRITTEN[:2]:
        assert tree.column("board, NEON", name) == {"GEMM, f32": cell}
        assert tree.read(name).split("<!--")[::2] == (ROOT / name).read_text().split("<!--")[::2]
    tips = ElementTree.fromstring(tree.read("docs/speed.svg")).itertext()
    assert f"GEMM, f32 {cell.strip('*')}" in tips


def test_a_figure_is_left_out_if_a_peer_was(tree):
    tree.native("gguf", {"gemm_gguf/1x4096x4096,q4_k": 2}, "ONNX Runtime")
    assert tree.column("board, NEON") == {}


def test_a_stage_that_did_not_finish_changes_nothing(tree):
    tree.native("gemm", {"gemm/64x64x64": 0.61}, "OpenBLAS")
    (tree.root / "gemm.run").unlink()
    assert tree.write().returncode == 0
    for name in WRITTEN[:4]:  # So the pages are also what the cases give.
        assert tree.read(name) == (ROOT / name).read_text()


def test_nothing_is_written_from_a_damaged_file(tree):
    tree.native("gemm", {"gemm/64x64x64": 0.61}, "OpenBLAS")
    (tree.root / "gemm.other.json").write_text("{\n,")
    assert "gemm.other.json:2: not JSON" in tree.write().stderr
    assert [tree.read(name) for name in WRITTEN] == [(ROOT / name).read_text() for name in WRITTEN]


def test_the_page_the_targets_and_the_script_have_the_same_stages():
    script = (ROOT / "tools/dev.d/performance.sh").read_text()
    assert {family.stage for family in FAMILIES} <= set(TARGETS)
    assert re.search(r"stages=\((.*)\)", script)[1].split() == list(TARGETS)
