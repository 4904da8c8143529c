import re
from pathlib import Path


def test_max_isa_caps_the_automatic_choice(run, isas):
    assert f"using {isas[0]}\n" in run("lanewise", "info", LANEWISE_MAX_ISA="").stdout
    for isa in isas:
        assert f"using {isa}\n" in run("lanewise", "info", LANEWISE_MAX_ISA=isa).stdout


def test_info_names_a_row_of_the_tuning_table(run):
    name = re.search(r"^tuning +(\w+)$", run("lanewise", "info").stdout, re.MULTILINE)[1]
    assert f'"{name}"' in (Path(__file__).parents[2] / "dispatch/tuning.cc").read_text()


def test_a_misspelt_max_isa_is_an_error(run):
    result = run("lanewise", "info", LANEWISE_MAX_ISA="avx3")
    assert result.returncode == 1
    assert 'LANEWISE_MAX_ISA is "avx3", which is no ISA' in result.stderr


def test_verify_runs_the_named_op_on_every_isa(run, isas):
    result = run("lanewise", "verify", "softmax")
    assert result.returncode == 0
    rows = [line.split()[:2] for line in result.stdout.splitlines()[1:-1] if "cuda" not in line]
    assert rows == [["softmax", isa] for isa in isas]


def test_verify_can_keep_to_one_isa(run):
    lines = run("lanewise", "verify", "--isa", "portable", "softmax").stdout.splitlines()
    assert [line.split()[:2] for line in lines[1:-1]] == [["softmax", "portable"]]
    assert "mmx" in run("lanewise", "verify", "--isa", "mmx").stderr


def test_verify_includes_an_ops_extra_digests(run):
    lines = run("lanewise", "verify", "attention").stdout.splitlines()[1:-1]
    names = {line.split()[0] for line in lines}
    assert names == {"attention", "attention/range", "attention/cache"}


def test_misuse_is_explained(run):
    assert 'no op is called "sofmax"' in run("lanewise", "verify", "sofmax").stderr
    assert run("lanewise", "frobnicate").returncode == 2
    assert run("lanewise").returncode == 2
    assert "verify" in run("lanewise", "--help").stdout
    assert "--shapes" in run("lanewise", "bench", "--help").stdout
