"""The API reference leaves nothing out, and the pages agree with each other."""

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


def test_every_place_has_the_one_version() -> None:
    places = {
        "CMakeLists.txt": r"lanewise VERSION (\S+)",
        "pyproject.toml": r'\nversion = "(.*?)"',
        "packaging/conda/recipe.yaml": r'version: "(.*?)"',
        "docs/embedding.md": r"lanewise[-/](\d+\.\d+\.\d+)",
        "CHANGELOG.md": r"\A# Changelog\s+## (\S+)",
    }
    found = [
        set(re.findall(pattern, (ROOT / name).read_text())) for name, pattern in places.items()
    ]
    assert len(found[0]) == 1
    assert found == [found[0]] * len(places)


def test_every_link_leads_to_a_file_and_its_heading() -> None:
    def anchors(page: Path) -> list[str]:
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
