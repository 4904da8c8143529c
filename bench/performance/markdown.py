"""The parts of a page that lie between `<!-- NAME -->` and `<!-- End. -->`, and their tables."""

import re
from collections.abc import Sequence

Cells = dict[str, str]  # A table's line, by heading.


def replace(page: str, name: str, text: str) -> str:
    found = re.search(rf"<!-- {re.escape(name)} -->\n(.*?)<!-- End\. -->", page, re.DOTALL)
    if not found:
        raise SystemExit(f"a page has lost its comment <!-- {name} -->, or the one that ends it")
    return page[: found.start(1)] + text + page[found.end(1) :]


def table(headings: Sequence[str], rows: list[Cells]) -> str:
    """It leaves out the columns that would be empty."""
    kept = [heading for heading in headings if any(row.get(heading) for row in rows)]
    lines = [kept, *([row.get(heading, "") for heading in kept] for row in rows)]
    head, *body = ("| " + " | ".join(line) + " |" for line in lines)
    return "\n".join([head, "|---" * len(kept) + "|", *body, ""])
