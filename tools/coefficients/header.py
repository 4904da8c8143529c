"""Writes constants as a C++ header."""

import re
import textwrap
from collections.abc import Sequence

from mpmath import mpf

from .fit import F32, Format


def _literal(x: mpf, kind: Format) -> str:
    return re.sub(r"\.?0*p", "p", float(kind.round(x)).hex()) + kind.suffix


def _list(values: Sequence[mpf], kind: Format, indent: str) -> str:
    text = ", ".join(_literal(v, kind) for v in values)
    return textwrap.fill(
        text, 98, initial_indent="    ", subsequent_indent=indent, break_on_hyphens=False
    )


class Header:
    def __init__(self) -> None:
        self._lines: list[str] = []

    def comment(self, text: str) -> None:
        self._lines += [
            "",
            *textwrap.wrap(text, 100, initial_indent="/// ", subsequent_indent="/// "),
        ]

    def scalar(self, name: str, value: mpf, kind: Format = F32) -> None:
        self._lines.append(f"inline constexpr {kind.name} {name} = {_literal(value, kind)};")

    def array(self, name: str, values: Sequence[mpf], kind: Format = F32) -> None:
        self._lines.append(f"LW_TABLE {kind.name} {name}[{len(values)}] = {{")
        self._lines.append(_list(values, kind, "    ") + "};")

    def pieces(self, name: str, polynomials: Sequence[Sequence[mpf]], kind: Format = F32) -> None:
        """One row for each power, with one entry for each polynomial."""
        rows = list(zip(*polynomials, strict=True))
        self._lines.append(f"LW_TABLE {kind.name} {name}[{len(rows)}][{len(polynomials)}] = {{")
        self._lines += ["    {" + _list(row, kind, "     ").lstrip() + "}," for row in rows]
        self._lines.append("};")

    def text(self) -> str:
        namespace = "namespace lw_internal::inline LW_ISA"
        opening = [
            "// Written by `tools/dev coefficients`.",
            "// clang-format off",
            "#pragma once",
            "",
            '#include "math/vocabulary.h"',
            "",
            namespace + " {",
        ]
        return "\n".join([*opening, *self._lines, "", "}  // " + namespace, ""])
