"""The API reference leaves nothing out."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
LISTED = set(re.findall(r"`([\w.]+)`", (ROOT / "docs/api.md").read_text()))


def test_the_reference_lists_every_c_function() -> None:
    headers = [*ROOT.glob("include/lanewise/*.h"), *ROOT.glob("integrations/*/include/*/*.h")]
    text = "".join(header.read_text() for header in headers)
    declared = set(re.findall(r"^\w[\w *]* (lw_\w+)\(", text, re.MULTILINE))
    assert "lw_gemm" in declared
    assert [name for name in declared if not {name, name.removeprefix("lw_")} & LISTED] == []


def test_the_reference_lists_every_python_function_and_class() -> None:
    record = (ROOT / "tests/frozen/python-api.txt").read_text()
    exported = re.findall(r"^lanewise\.(?:rans\.|compressai\.)?(\w+)\(", record, re.MULTILINE)
    assert "gemm" in exported
    assert [name for name in exported if name not in LISTED] == []
