"""Reads the listing that `llvm-objdump -dCr --no-show-raw-insn` prints."""

import re
from dataclasses import dataclass, replace

SYMBOL = re.compile(r"^[0-9a-f]+ <(?!\.L)(.*)>:$", re.MULTILINE)
LINE = re.compile(r"\s*([0-9a-f]+):\s+(\S.*)")
OUTWARD = re.compile(r"R_(X86_64_PLT32|AARCH64_(CALL|JUMP)26|RISCV_CALL)")
SECTION = re.compile(r"^(?=Disassembly of section (\S+):$)", re.MULTILINE)
OPEN_BRANCH = re.compile(r"0x(\w+) <.*\n\s+\w+:\s+R_RISCV_(?:RVC_)?(?:BRANCH|JUMP|JAL)\b")
NOTE = re.compile(r"\s+(<|//|# ).*")


@dataclass(frozen=True)
class Instruction:
    address: int
    text: str
    """With single spaces, and without comments."""
    outward: bool = False
    """Whether the linker will aim it at another function."""


def aim_branches(lines: str, targets: dict[int, int]) -> str:
    """RISC-V leaves branches to the linker, so a listing shows them aimed at themselves."""
    return OPEN_BRANCH.sub(lambda branch: f"{targets[int(branch[1], 16)]:#x}\n", lines)


def split_functions(listing: str, targets: dict[str, dict[int, int]]) -> dict[str, str]:
    """Each function's lines, by its name. `targets` has each section's relocations."""
    functions: dict[str, str] = {}
    sections = SECTION.split(listing)
    for section, lines in zip(sections[1::2], sections[2::2], strict=True):
        parts = SYMBOL.split(aim_branches(lines, targets.get(section, {})))
        functions.update(zip(parts[1::2], parts[2::2], strict=True))
    return functions


def parse(lines: str) -> list[Instruction]:
    code: list[Instruction] = []
    for match in filter(None, map(LINE.fullmatch, lines.splitlines())):
        text = " ".join(NOTE.sub("", match[2]).split())
        if not text.startswith("R_"):
            code.append(Instruction(int(match[1], 16), text.removeprefix("{vex} ")))
        elif OUTWARD.match(text):
            code[-1] = replace(code[-1], outward=True)
    return code
