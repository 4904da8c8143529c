"""Reads JSON as typed fields, with errors that name the file, the line and the field."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

_PUNCTUATION = re.compile(r"[\s,:]*")
_LARGEST = 1e30  # Products and ratios of a few such numbers stay finite.


class BadFile(Exception):
    """The message is for the user."""


@dataclass(frozen=True)
class Field:
    """A value, and the keys and indices that lead to it."""

    value: Any
    file: Path
    source: str
    steps: tuple[str | int, ...] = ()

    def fail(self, problem: str) -> NoReturn:
        name = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in self.steps)
        subject = printable(name.removeprefix(".")) or "the file"
        raise BadFile(f"{self.file}:{_line(self.source, self.steps)}: {subject} {problem}")

    def __getitem__(self, key: str) -> "Field":
        if key not in self._of_type(dict, "an object"):
            self.fail(f'has no "{key}"')
        return self._child(key)

    def get(self, key: str) -> "Field | None":
        """None where the key is absent or its value is null."""
        return None if self._of_type(dict, "an object").get(key) is None else self._child(key)

    def entries(self) -> dict[str, "Field"]:
        return {printable(key): self._child(key) for key in self._of_type(dict, "an object")}

    def elements(self) -> list["Field"]:
        return [self._child(i) for i in range(len(self._of_type(list, "an array")))]

    def text(self) -> str:
        return printable(self._of_type(str, "a string"))

    def flag(self) -> bool:
        return bool(self._of_type(bool, "true or false"))

    def number(self) -> float:
        """Zero or more."""
        if type(self.value) not in (int, float) or not 0 <= self.value < math.inf:
            self._expected("a number, zero or more")
        if self.value and not 1 / _LARGEST <= self.value <= _LARGEST:
            self.fail("is out of range")
        return float(self.value)

    def positive(self) -> float:
        if type(self.value) not in (int, float) or not self.value > 0:
            self._expected("a number above zero")
        return self.number()

    def integer(self, least: int = 0) -> int:
        if type(self.value) not in (int, float) or not self.value >= least or self.value % 1:
            self._expected(f"a whole number, {least} or more")
        return int(self.number())

    def _child(self, step: str | int) -> "Field":
        return Field(self.value[step], self.file, self.source, (*self.steps, step))

    def _of_type(self, kind: type, description: str) -> Any:
        if not isinstance(self.value, kind):
            self._expected(description)
        return self.value

    def _expected(self, description: str) -> NoReturn:
        found = json.dumps(self.value)
        self.fail(f"should be {description}, not {found if len(found) < 40 else found[:36] + '…'}")


def read(file: Path) -> Field:
    """Takes UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    try:
        data = file.read_bytes()
    except OSError as error:
        raise BadFile(f"{file}: {error.strerror}") from None
    try:
        source = data.decode(json.detect_encoding(data))
        return Field(json.loads(source), file, source)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise BadFile(f"{file}:{line}: not {error.encoding.upper()} text") from None
    except json.JSONDecodeError as error:
        problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise BadFile(f"{file}:{error.lineno}: not JSON: {problem}") from None
    except (RecursionError, ValueError):
        raise BadFile(f"{file}: has a number too long or nesting too deep to read") from None


def printable(text: str) -> str:
    """Spells out control characters and lone surrogates, which would upset a terminal or a page."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _line(source: str, steps: tuple[str | int, ...]) -> int:
    """The parser keeps no positions, so this walks the valid source again, skipping siblings."""
    decoder = json.JSONDecoder()

    def next_token(at: int) -> int:
        gap = _PUNCTUATION.match(source, at)
        return gap.end() if gap else at

    def take(at: int) -> tuple[Any, int]:
        value, end = decoder.raw_decode(source, at)
        return value, next_token(end)

    found = next_token(0)
    for step in steps:
        at, index = next_token(found + 1), 0
        while source[at] not in "]}":  # To the end, because the last of two equal keys counts.
            key, at = take(at) if isinstance(step, str) else (index, at)
            if key == step:
                found = at
            at, index = take(at)[1], index + 1
    return source.count("\n", 0, found) + 1
