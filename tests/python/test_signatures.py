"""Holds the package to every signature in tests/frozen/python-api.txt.

Run as a program, it adds the installed package's new signatures to that record, and removes none.
"""

import ast
import dataclasses
import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

import lanewise

RECORD = Path(__file__).parents[1] / "frozen/python-api.txt"
PUBLIC_DUNDERS = ("__dlpack__", "__dlpack_device__", "__version__")


def public_names(owner: object) -> list[str]:
    return [name for name in dir(owner) if not name.startswith("_") or name in PUBLIC_DUNDERS]


def public_modules() -> list[ModuleType]:
    found = (module.name for module in pkgutil.walk_packages(lanewise.__path__, "lanewise."))
    return [lanewise, *(importlib.import_module(name) for name in found if "._" not in name)]


def public_objects() -> Iterator[tuple[str, Any]]:
    for module in public_modules():
        for name in public_names(module):
            value = getattr(module, name)
            yield f"{module.__name__}.{name}", value
            for member in public_names(value) if inspect.isclass(value) else []:
                yield f"{module.__name__}.{name}.{member}", getattr(value, member)


def parse(parameters: str) -> ast.arguments:
    (function,) = ast.parse(f"def f({parameters}): ...").body
    assert isinstance(function, ast.FunctionDef)
    return function.args


def signature(function: Any) -> str:
    """Without annotations or `self`."""
    if hasattr(function, "__nb_signature__"):  # A method of the extension.
        arguments = parse(function.__doc__.partition("(")[2].partition(") -> ")[0])
    else:
        given = inspect.signature(function).parameters.values()
        plain = inspect.Signature([each.replace(annotation=each.empty) for each in given])
        arguments = parse(str(plain)[1:-1])
    for group in (arguments.posonlyargs, arguments.args):
        group[:] = [each for each in group if each.arg != "self"]
    for each in arguments.posonlyargs + arguments.args + arguments.kwonlyargs:
        each.annotation = None
    return f"({ast.unparse(arguments)})"


def current() -> set[str]:
    objects = dict(public_objects())
    lines = set()
    for name, value in objects.items():
        if inspect.isclass(value):
            # The classes that only the package makes have no constructor in Python.
            lines.add(name + (signature(value.__init__) if is_python(value.__init__) else ""))
            bases = value.__mro__[1:]
            lines |= {f"{name} is a {key}" for key in objects if objects[key] in bases}
            if dataclasses.is_dataclass(value):
                lines |= {f"{name}.{field.name}" for field in dataclasses.fields(value)}
        else:
            lines.add(name + (signature(value) if callable(value) else ""))
    return lines


def is_python(value: object) -> bool:
    return inspect.isfunction(value.fget if isinstance(value, property) else value)


def terms(line: str) -> set[tuple[object, ...]]:
    """What callers may rely on. A line keeps an older one's promises if it has all of its terms."""
    name, bracket, rest = line.partition("(")
    if not bracket:
        return {(name,)}
    arguments = parse(rest[:-1])
    placed = arguments.posonlyargs + arguments.args
    defaults = [None] * (len(placed) - len(arguments.defaults)) + arguments.defaults
    places = [(i, each in arguments.posonlyargs) for i, each in enumerate(placed)]
    parameters = [
        (each.arg, place, default and ast.unparse(default))
        for each, place, default in zip(
            placed + arguments.kwonlyargs,
            places + ["keyword"] * len(arguments.kwonlyargs),
            defaults + arguments.kw_defaults,
            strict=True,
        )
    ]
    required = frozenset(each for each, _, default in parameters if default is None)
    variadic = [(kind,) for kind in ("vararg", "kwarg") if getattr(arguments, kind)]
    return {(name, *term) for term in [("requires", required), *parameters, *variadic]}


def broken(old: set[str], new: set[str]) -> list[str]:
    kept = set().union(*map(terms, new))
    return sorted(line for line in old if not terms(line) <= kept)


def recorded() -> set[str]:
    return set(RECORD.read_text().splitlines())


def test_every_recorded_call_still_works() -> None:
    assert broken(recorded(), current()) == []


def test_every_addition_is_recorded() -> None:
    assert sorted(current() - recorded()) == [], "to freeze these, run: tools/dev python record"


@pytest.mark.parametrize(
    ("new", "breaks"),
    [
        ("f(x, a=1, b=2, *, d=4, c=3)", False),
        ("f(x, a=1, b=2, e=5, *, c=3, d=4, g=6)", False),
        ("g(x, a=1, b=2, *, c=3, d=4)", True),
        ("f", True),
        ("f(y, a=1, b=2, *, c=3, d=4)", True),
        ("f(x, b=2, a=1, *, c=3, d=4)", True),
        ("f(x, a=1.0, b=2, *, c=3, d=4)", True),
        ("f(x, a=1, *, b=2, c=3, d=4)", True),
        ("f(x, /, a=1, b=2, *, c=3, d=4)", True),
        ("f(x, a=1, b=2, *, c=3)", True),
        ("f(x, a=1, b=2, *, c=3, d=4, e)", True),
    ],
)
def test_only_optional_additions_keep_a_signature(new: str, breaks: bool) -> None:
    assert bool(broken({"f(x, a=1, b=2, *, c=3, d=4)"}, {new})) == breaks


@pytest.mark.parametrize("module", public_modules(), ids=lambda module: module.__name__)
def test_a_module_shows_only_what_it_exports(module: ModuleType) -> None:
    assert [name for name in dir(module) if not name.startswith("_")] == sorted(module.__all__)


def test_every_public_name_is_documented() -> None:
    assert [
        name
        for name, value in public_objects()
        if (is_python(value) or inspect.isclass(value) or inspect.ismodule(value))
        and not value.__doc__
    ] == []


if __name__ == "__main__":
    if breaks := broken(recorded(), current()):
        raise SystemExit("\n  ".join(["Nothing is recorded, since the package breaks:", *breaks]))
    print(*sorted(current() - recorded()), sep="\n")
    RECORD.write_text("".join(f"{line}\n" for line in sorted(recorded() | current())))
