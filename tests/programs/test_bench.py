import json
import resource
import signal
import subprocess

import pytest
from conftest import PROGRAMS

from bench.report.runs import load

SHEET = "name,op,m,n,k,shape,options\nHead,gemm,3,20,10,,T\nScores,softmax,,,,4x9,\n"
CASES = [("Head", "gemm", "3x20x10,T"), ("Scores", "softmax", "4x9")]


@pytest.fixture
def bench(run, isas, tmp_path):
    def bench(*arguments, isa=isas[0]):
        path = tmp_path / "results.json"
        result = run("lanewise", "bench", "--rounds=1", "--isa", isa, "--json", path, *arguments)
        assert result.returncode == 0, result.stderr
        assert load(path).results
        return json.loads(path.read_text()) | {"printed": result}

    return bench


@pytest.fixture
def refusal(run):
    def refusal(*arguments):
        result = run("lanewise", "bench", *arguments)
        assert (result.returncode, result.stdout) == (2, "")
        return result.stderr

    return refusal


def test_each_isa_and_thread_count_has_the_verified_digest(run, bench, isas):
    report = bench("--quick", "softmax", "--threads=2,1", isa=",".join(isas))
    rows = report["results"]
    assert [(r["isa"], r["threads"]) for r in rows] == [(i, t) for i in isas for t in (1, 2)]
    assert [(r["isa"], r["threads"]) for r in report["limits"]] == [
        (r["isa"], r["threads"]) for r in rows
    ]
    digest = run("lanewise", "verify", "softmax").stdout.splitlines()[1].split()[3]
    assert {row["digest"] for row in rows} == {digest}
    assert len({row["output_digest"] for row in rows}) == 1
    assert all(("over_one_thread" in row) == (row["threads"] == 2) for row in rows)
    assert report["printed"].stdout.count(digest) == len(rows)
    assert "[1/1] softmax/64x1000" in report["printed"].stderr
    info = run("lanewise", "info").stdout
    assert report["cpu"] in info
    assert report["compiler"] in info
    assert report["commit"] in report["printed"].stdout


def test_every_op_runs_with_each_of_its_options(run, bench):
    cases = []
    blocks = {"gemm_gguf": "6x6x256", "gemm_experts": "6x6x16x256", "quantize_q8_0": "6x32"}
    blocks["attention"] = "6x6x6x32"
    for line in run("lanewise", "bench", "--list").stdout.splitlines()[1:]:
        op, sizes, options = line[:19].strip(), line[19:64].split(" x "), line[89:]
        if len(sizes) > 1 or op in ("pow", "sincos", "convert"):
            shape = blocks.get(op, "x".join(["6", "6", "6", "6", "3"][: len(sizes)]))
            choices = ["unaligned", *options.replace("|", " ").replace("N", "2").split()]
            choices = [f"causal,{x}" if x in ("mask", "added") else x for x in choices]
            cases += [f"{op}/{shape},{choice}" for choice in choices]
    rows = bench("--sweep", *cases)["results"]
    assert [f"{row['op']}/{row['shape']}" for row in rows] == cases


def test_bench_and_verify_name_the_same_ops(run):
    listed = [line.split()[0] for line in run("lanewise", "bench", "--list").stdout.splitlines()]
    known = run("lanewise", "verify", "none").stderr.partition("choose from")[2].split()
    assert listed[1:] == [name for name in known if "/" not in name]


def test_google_benchmark_runs_the_same_cases(run, tmp_path):
    path = tmp_path / "out.json"
    flags = "filter=^gemm/", "repetitions=2", "min_time=0.001", f"out={path}"
    cases = "gemm/3x20x10,T", "exp/8", "--isa=portable", "--threads=1,2"
    result = run("lanewise_benchmarks", *cases, *(f"--benchmark_{flag}" for flag in flags))
    assert result.returncode == 0, result.stderr
    runs = [r for r in json.loads(path.read_text())["benchmarks"] if r["run_type"] == "iteration"]
    assert [r["name"] for r in runs] == [
        f"gemm/3x20x10,T/portable/threads:{threads}/real_time" for threads in (1, 1, 2, 2)
    ]
    assert all(r["flops"] / r["items_per_second"] == pytest.approx(2 * 10) for r in runs)
    names = run("lanewise_benchmarks", "--quick", "--benchmark_list_tests").stdout.split()
    listed = [line.split()[0] for line in run("lanewise", "bench", "--list").stdout.splitlines()]
    assert {name.split("/")[0] for name in names} == {*listed[1:], "call_cost"}
    assert run("lanewise_benchmarks", "sofmax").returncode == 2
    assert run("lanewise_benchmarks", "--benchmark_filter=sofmax").returncode == 1


def test_a_range_is_a_ladder_of_sizes_aligned_and_not(bench):
    rows = bench("--sweep", "gemm/6..20x6..20x2,t")["results"]
    assert [row["size"] for row in rows[::2]] == [6, 7, 8, 9, 12, 15, 16, 17, 20]
    assert [row["shape"] for row in rows[:2]] == ["6x6x2,T", "6x6x2,T,unaligned"]
    assert {row["series"] for row in rows} == {"gemm/6..20x6..20x2,T"}
    assert [row["flops"] for row in rows] == [4 * row["size"] ** 2 for row in rows]
    assert [r["output_digest"] for r in rows[::2]] == [r["output_digest"] for r in rows[1::2]]


def test_sheets_are_read_as_spreadsheets_save_them(bench, tmp_path):
    sheets = [
        SHEET,
        "\ufeff" + SHEET.replace("\n", "\r\n"),
        SHEET.replace("\n", "\r").replace(",", "\t"),
        "sep=;\nMy model;;\n\n" + SHEET.replace(",", ";").replace(";20;", ";20,0;") + ";;;;\n",
        'Op,Notes,Shape,Name\n GEMM ,"two\nlines, ""quoted""","3 \u00d7 20 X 10, t",Head\n\n'
        "softmax,,4x9,Scores",
    ]
    arguments = []
    for i, sheet in enumerate(sheets):
        (tmp_path / f"{i}.csv").write_bytes(sheet.encode())
        arguments += ["--shapes", tmp_path / f"{i}.csv"]
    (tmp_path / "latin.csv").write_bytes("op,shape,name\nexp,5,caf\xe9\n".encode("latin-1"))
    rows = bench("--sweep", *arguments, "--shapes", tmp_path / "latin.csv")["results"]
    found = [(row["label"], row["op"], row["shape"]) for row in rows]
    assert found == [*CASES * len(sheets), ("caf\ufffd", "exp", "5")]


def test_every_line_of_a_sheet_is_timed_or_named(bench, tmp_path):
    path = tmp_path / "sheet.csv"
    lines = [
        "early,exp,1",
        "name,op,shape",
        "#1 QKV,exp,2",
        '"#2 ""out""",exp,3',
        "# a remark, of sorts",
        '12" wafer,exp,4',
        '8" wafer,exp,5',
        '"lost,exp,6',
        'found",exp,7',
        ",,",
        "last,exp,8",
    ]
    path.write_text("\n".join(lines))
    report = bench("--sweep", "--shapes", path)
    assert [(row["label"], row["shape"]) for row in report["results"]] == [
        ("#1 QKV", "2"),
        ('#2 "out"', "3"),
        ('12" wafer', "4"),
        ('8" wafer', "5"),
        ("lost,exp,6\nfound", "7"),
        ("last", "8"),
    ]
    assert [line for line in report["printed"].stderr.splitlines() if str(path) in line] == [
        f"lanewise: {path}, line 1: it is above the header; leaving it out",
        f"lanewise: {path}, line 5: it starts with # and names no op; leaving it out",
        f"lanewise: {path}, line 8: a quoted cell makes this one row, down to line 9",
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("x,gemn,1,2,3", 'no op is called "gemn"; choose from gemm gemm_packed'),
        ("x,gemm,1,,3", "gemm needs a cell under n"),
        ('x,gemm,1,"4,096",3', 'n is "4,096", not a positive number'),
        ("x,gemm,1,1.000,3", 'n is "1.000", not a positive number'),
        ("x,gemm,1,2,-3", 'k is "-3"'),
        ("x,gemm,,,,1x2", "gemm takes m x n x k"),
        ("x,gemm,,,,1x2x3,T,more", "it has more cells than the header"),
        ('x,gemm,,,,"1x2x3', "a quotation mark is never closed"),
        ('# a,"b\nx,gemm,1,2,3', "a quotation mark is never closed"),
        ('"x,gemm,1,2,3\n"y,gemm,1,2,3', "a quotation mark is closed only in the middle"),
        ("x,gemm,1,2,3,,causal", 'gemm has no option "causal"; choose from T cold unaligned'),
        ("x,gemm,4000000,4000000,1", "gemm/4000000x4000000x1 needs"),
        ("x,rans_encode,,,,10x1,by3", "rans_encode/10x1,by3: the step must divide"),
        ("x,rans_encode,,,,10x9", "rans_encode/10x9: a mixture has at most 8"),
    ],
)
def test_a_bad_row_names_its_line(refusal, tmp_path, row, cause):
    path = tmp_path / "bad.csv"
    path.write_text(SHEET.replace("Head", '"two\nlines"') + row + "\n")
    assert f"{path}, line 5: {cause}" in refusal("--shapes", path)


def test_a_file_that_is_no_sheet_is_refused(refusal, tmp_path):
    path = tmp_path / "sheet.csv"
    assert "No such file" in refusal("--shapes", path)
    assert "Is a directory" in refusal("--shapes", tmp_path)
    for contents, cause in (
        (b"", "there is no header"),
        (b"op,shape\n", "no shape follows"),
        (SHEET.encode("utf-16"), "save the sheet as CSV UTF-8"),
    ):
        path.write_bytes(contents)
        assert cause in refusal("--shapes", path)


def test_bad_arguments_are_explained(refusal, isas):
    assert f"mmx not in {{{','.join(isas)}}}" in refusal("--isa", "mmx")
    assert " softmax log_softmax " in refusal("sofmax")
    assert "--threads: Value 0 not in range" in refusal("--threads", "1,0")
    assert "not expected: --fast" in refusal("--fast")
    assert "--json: 1 required" in refusal("--json")
    assert "--json: the path is empty" in refusal("--json", "")
    assert "only one of f64|f16|bf16" in refusal("exp/8,f16,f64")
    assert "runs backwards" in refusal("exp/9..2")
    assert "must be equal" in refusal("gemm/1..4x1..5x2")
    assert "too large for any memory" in refusal("gemm/99999999999999999999x9x9")


def test_a_memory_cap_is_respected():
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    command = [PROGRAMS / "lanewise", "bench", "exp/8", "exp/200000000"]
    result = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert "of memory, but only 1.0 GiB is free" in result.stderr


def test_an_interrupted_run_keeps_its_results(tmp_path):
    path = tmp_path / "results.json"
    command = [PROGRAMS / "lanewise", "bench", "--rounds=1", "--json", path, *["exp/8"] * 5000]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if line.startswith("[2/"))
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130
    assert 0 < len(load(path).results) < 5000


def test_a_path_that_cannot_be_written_stops_the_run_at_once(run, tmp_path):
    result = run("lanewise", "bench", "--json", tmp_path / "missing/results.json")
    assert (result.returncode, result.stdout) == (1, "")
    assert "cannot write" in result.stderr


def test_a_cold_call_multiplies_many_copies_to_the_same_result(bench):
    warm, cold = bench("--sweep", "gemm_packed/2x9x7,T", "gemm_packed/2x9x7,T,cold")["results"]
    assert (cold["flops"], cold["output_digest"]) == (256 * warm["flops"], warm["output_digest"])


def test_tasks_are_counted_for_many_threads(run, isas, tmp_path):
    path = tmp_path / "tasks.json"
    cases = "exp/8", "exp/1048576", "--threads=4,16", f"--isa={isas[0]}", "--rounds=1"
    result = run("lanewise_tasks", *cases, "--json", path)
    assert result.returncode == 0, result.stderr
    rows = json.loads(path.read_text())["results"]
    assert [row["tasks"] for row in rows] == [1, 1, 4, 16]
    assert [row["serial_share"] == 1 for row in rows] == [True, True, False, False]
    assert all(1 <= row["even_tasks"] <= row["tasks"] for row in rows)
