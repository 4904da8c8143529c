"""The kernel objects of the presets' builds."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from .assembly import split_functions
from .llvm import LoopsError, run
from .syntax import ARM, RISCV, X86, Syntax

KERNELS = "src/CMakeFiles/lanewise.dir/__/generated/kernels"
BRANCH_RELOCATION = re.compile(r"^(\w+) +\w+ R_RISCV_\w*(?:BRANCH|JUMP|JAL) +(\w+)", re.MULTILINE)
NEOVERSE = ("neoverse-n1", "neoverse-v1", "neoverse-v2")


@dataclass(frozen=True)
class Isa:
    name: str
    preset: str
    syntax: Syntax
    cores: tuple[str, ...] = ()
    every_op: bool = True
    """Otherwise only the ops whose code it changes are built for it."""


# `portable` is left out: it has no vector multiply-add, so it is scalar by design.
ISAS = (
    Isa("neon", "aarch64", ARM, NEOVERSE),
    Isa("neon_dot", "aarch64", ARM, NEOVERSE, every_op=False),
    Isa("neon_i8mm", "aarch64", ARM, NEOVERSE[1:], every_op=False),
    Isa("sve", "aarch64", ARM, NEOVERSE[1:]),
    Isa("sve_i8mm", "aarch64", ARM, NEOVERSE[1:], every_op=False),
    Isa("sme", "aarch64", ARM, every_op=False),
    Isa("sme2", "aarch64", ARM, every_op=False),
    Isa("rvv", "riscv64", RISCV, ("sifive-p670",)),
    Isa("rvv_zvfh", "riscv64", RISCV, ("sifive-p670",), every_op=False),
    Isa("avx2", "default", X86),
    Isa("avx2_vnni", "default", X86, every_op=False),
    Isa("avx512", "default", X86),
    Isa("avx512_dot", "default", X86, every_op=False),
    Isa("avx512_vnni", "default", X86, every_op=False),
    Isa("amx", "default", X86, every_op=False),
)


def find_object(build: Path, op: str, isa: Isa) -> Path | None:
    path = build / isa.preset / KERNELS / f"{op}_{isa.name}.cc.o"
    if path.exists():
        return path
    if isa.every_op:
        raise LoopsError(f"{path} is missing; build the {isa.preset} preset")
    return None


def branch_targets(path: Path) -> dict[str, dict[int, int]]:
    """For each section, where the branch at each address will go."""
    parts = re.split(r"Relocation section '\.rela(\S+)'", run("readelf", "-rW", str(path)))
    return {
        section: {int(at, 16): int(to, 16) for at, to in BRANCH_RELOCATION.findall(lines)}
        for section, lines in zip(parts[1::2], parts[2::2], strict=True)
    }


@cache
def functions_of(path: Path) -> dict[str, str]:
    listing = run("objdump", "-dCr", "--no-show-raw-insn", str(path))
    return split_functions(listing, branch_targets(path))
