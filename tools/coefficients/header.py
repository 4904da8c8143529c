"""Writes constants as a C++ header."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .fit import Format


@dataclass(frozen=True)
class Table:
    """A struct of numbers, lists of numbers, and lists of those."""

    name: str
    kind: Format
    fields: dict[str, Any]

    def text(self) -> str:
        name = f"{self.name}{32 if self.kind.name == 'float' else 64}"
        members = [self._member(field, value) for field, value in self.fields.items()]
        values = [f"  .{field} = {self._value(value)}," for field, value in self.fields.items()]
        wrapped = [
            textwrap.fill(line, 100, subsequent_indent="      ", break_on_hyphens=False)
            for value in values
            for line in value.splitlines()
        ]
        opening = f"struct {name}Table {{"
        return "\n".join(
            [opening, *members, "};", f"LW_TABLE {name}Table k{name} = {{", *wrapped, "};"]
        )

    def _member(self, field: str, value: Any) -> str:
        extents = ""
        while isinstance(value, Sequence):
            extents += f"[{len(value)}]"
            value = value[0]
        # Rows of eight are loaded as vectors.
        alignment = "alignas(64) " if extents.endswith("[8]") else ""
        return f"  {alignment}{self.kind.name} {field}{extents};"

    def _value(self, value: Any) -> str:
        if not isinstance(value, Sequence):
            return re.sub(r"\.?0*p", "p", float(self.kind.round(value)).hex()) + self.kind.suffix
        separator = ",\n    " if isinstance(value[0], Sequence) else ", "
        return "{" + separator.join(map(self._value, value)) + "}"


def header(tables: Sequence[Table]) -> str:
    namespace = "namespace lw_internal::math::inline LW_ISA"
    opening = "// Written by `tools/dev coefficients`, which says what each number is.\n"
    opening += '// clang-format off\n#pragma once\n\n#include "math/vocabulary.h"'
    return "\n\n".join(
        [opening, namespace + " {", *(t.text() for t in tables), f"}}  // {namespace}\n"]
    )
