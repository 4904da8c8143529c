"""What each architecture's instructions do, as patterns that match from the start of their text."""

import re
from dataclasses import dataclass
from enum import Enum, auto


class Work(Enum):
    """Kinds of vector instruction, by which a loop is recognised."""

    FMA = auto()
    ADD = auto()
    MULTIPLY = auto()
    PRODUCT = auto()  # Of integers.
    MATRIX = auto()  # A product of small matrices, or an outer product.
    LOOKUP = auto()
    DIVIDE = auto()
    MAX = auto()
    TO_FLOAT = auto()
    STORE = auto()


@dataclass(frozen=True)
class Syntax:
    triple: str
    branch: str
    """Ends with its target's address."""
    no_return: str
    """Never followed by the next instruction."""
    call: str
    scalar: str
    """Arithmetic on one float, a move of one lane, or a store of one byte."""
    vector_access: str
    """A vector load or store at a constant offset from the register `base`."""
    register_save: str | None
    """A vector load or store that compilers use only for their own variables."""
    stack_pointer: str
    frame_setup: str
    """Copies the stack pointer to `frame`."""
    address_step: str | None
    """Computes `to` from `sources` alone, as compilers do to reach a distant stack slot."""
    work: dict[Work, str]


def matches(pattern: str, text: str) -> bool:
    return re.match(pattern, text) is not None


X86 = Syntax(
    triple="x86_64",
    branch=r"j\w+ 0x",
    no_return=r"(notrack )?jmp|ret|ud2",
    call=r"call",
    scalar=r"v?(add|sub|mul|div|sqrt|min|max|round|rndscale|u?comi|fn?m(add|sub)\d+)s[sd] "
    r"|v?cvtt?(s[sd]2|u?si2)|v?p(insr|extr)[bwdq] |v?(insert|extract)ps |movb %\w+, .*\(",
    vector_access=r"v(?!\w+s[sd] |mov[dq] |p?broadcast)\w+ .*\((?P<base>%\w+)\)(?!\{1to)",
    register_save=None,
    stack_pointer="%rsp",
    frame_setup=r"movq %rsp, (?P<frame>%rbp)",
    address_step=None,
    work={
        Work.FMA: r"vfn?m(add|sub)\d+p[sd] ",
        Work.ADD: r"vaddp[sd] ",
        Work.MULTIPLY: r"vmulp[sd] ",
        Work.PRODUCT: r"vp(dpbusd|maddwd|maddubsw|mulld) ",
        Work.MATRIX: r"tdp\w+ ",
        Work.LOOKUP: r"vp(shufb|ermb) ",
        Work.DIVIDE: r"vdivp[sd] ",
        Work.MAX: r"vmaxp[sd] ",
        Work.TO_FLOAT: r"vcvtu?dq2ps ",
        Work.STORE: r"vmov(up|ap|dq)\w+ %[xyz]mm\d+, .*\((?!%r[sb]p\))",
    },
)

ARM = Syntax(
    triple="aarch64",
    branch=r"(b|b\.\w+|[ct]bn?z) ",
    no_return=r"(b|br|brk) |ret",
    call=r"blr? ",
    scalar=r"(f(?!mov|\w+[vp] )\w+|[su]cvtf) ([hsd]\d+|[wx]\d+, [hsd]\d+)\b"
    r"|[su]?mov [wxbhsd]\d+, v\d+\.\w\[[1-9]|mov v\d+\.[bhs]\[|mov v\d+\.d\[\d\], x"
    r"|(ld|st)1 \{[^}]*\}\[|(c?last[ab]|insr|stu?rb) ",
    vector_access=r"(ld|st)(u?r|n?p|1[bhwd]?) (\{ )?[qvz]\d+.*\[(?P<base>\w+)(\]|, #)",
    register_save=None,
    stack_pointer="sp",
    frame_setup=r"(mov|add(?= x29)) (?P<frame>x29|x19), sp",
    address_step=r"(add|sub|addvl|addpl|mov|rdvl) (?P<to>x\d+), (?P<sources>.*)",
    work={
        Work.FMA: r"(fn?m(la|ls|ad|sb)|fmlal|bfmlal[bt]) [vz]",
        Work.ADD: r"fadd [vz]",
        Work.MULTIPLY: r"fmul [vz]",
        Work.PRODUCT: r"((s|u|su)dot|[su]m(ul|la)l2?|mul|mla|mad) [vz]",
        Work.MATRIX: r"\w+(mopa|mmla) ",
        Work.LOOKUP: r"tbl ",
        Work.DIVIDE: r"fdivr? [vz]",
        Work.MAX: r"fmax(nm)? [vz]",
        Work.TO_FLOAT: r"[su]cvtf [vz]",
        Work.STORE: r"st(u?r|p|1[bhwd]?) (\{ )?[qvz]\d+.*\[(?!sp|x29)",
    },
)

RISCV = Syntax(
    triple="riscv64",
    branch=r"(j|b(eq|ne|lt|ge|gt|le)[uz]?) ",
    no_return=r"(j|jr) |ret|unimp",
    call=r"jalr? ",
    scalar=r"f(?!mv|s?[lr]?[whd] )\w+\.[\w.]+ |vf?mv\.[xf]\.s |vf?slide1down|sb ",
    vector_access=r"v[ls](\dr(e\d+)?|e\d+)\.v v\d+, \((?P<base>\w+)\)",
    register_save=r"v[ls]\dr",
    stack_pointer="sp",
    frame_setup=r"(addi(?= s0)|mv) (?P<frame>s0|s1), sp",
    address_step=r"(addi?w?|sub|slli|sh\dadd|mul|mv|li|lui|csrr) (?P<to>\w+), (?P<sources>.*)",
    work={
        Work.FMA: r"vfn?m(acc|add|sac|sub)\.",
        Work.ADD: r"vfadd\.",
        Work.MULTIPLY: r"vfmul\.",
        Work.PRODUCT: r"vw?(mul|macc|madd)(u|su|us)?\.",
        Work.MATRIX: r"vwmacc\.vx ",
        Work.LOOKUP: r"vrgather\.vv ",
        Work.DIVIDE: r"vfr?div\.",
        Work.MAX: r"vfmax\.",
        Work.TO_FLOAT: r"vfw?cvt\.f\.xu?\.v ",
        Work.STORE: r"vse\d+\.v ",
    },
)
