"""The analysis behind `tools/dev loops`, on small listings."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2]))

from tools.loops.assembly import parse, split_functions
from tools.loops.faults import scalar_fallbacks, spills
from tools.loops.llvm import LoopsError
from tools.loops.measure import Row
from tools.loops.model import read_timing, source
from tools.loops.syntax import ARM, RISCV, X86, Work
from tools.loops.table import Entry, densest, most, shortest
from tools.loops.targets import broken_targets

# For each ISA: its syntax, and a function with a gap in its loop. `@n` is line n's address.
CLEAN = {
    "neon": (
        ARM,
        "str q8, [sp, #0x10]; ldr q1, [x0], #0x10; fmla v0.4s, v1.4s, v2.s[1]; GAP;"
        "subs x1, x1, #0x1; b.ne @1; fadd s0, s0, s1; ret",
    ),
    "sve": (
        ARM,
        "add x29, sp, #0x40; ld1w { z1.s }, p0/z, [x0]; fmla z0.s, p0/m, z1.s, z2.s; GAP;"
        "incb x0; cbnz x1, @1; ret",
    ),
    "rvv": (
        RISCV,
        "vsetivli zero, 0x10, e32, m1, ta, ma; vle32.v v1, (a0); flw fa0, 0x0(a1);"
        "vfmacc.vf v2, fa0, v1; GAP; bne a0, a2, @1; ret",
    ),
    "avx2": (
        X86,
        "movq %rsp, %rbp; vbroadcastss (%rax), %ymm1; vfmadd231ps (%rdi), %ymm1, %ymm0; GAP;"
        "addq $0x4, %rax; jne @1; retq",
    ),
}


def listing(code):
    lines = [line.strip() for line in code.split(";") if line.strip()]
    for n in reversed(range(len(lines))):
        lines = [line.replace(f"@{n}", f"{4 * n:#x} <f(int, long)+{4 * n:#x}>") for line in lines]
    return "".join(f"{4 * n:8x}:      \t{line}\n" for n, line in enumerate(lines))


def find(code, syntax, rank=most):
    return Entry("family", "loop", "op", "^f$", Work.FMA, rank).find({"f": listing(code)}, syntax)


def planted(isa, lines):
    syntax, code = CLEAN[isa]
    return find(code.replace("GAP", lines), syntax)


def texts(instructions):
    return [instruction.text for instruction in instructions]


@pytest.mark.parametrize("isa", CLEAN)
def test_code_around_a_loop_does_not_count(isa):
    loop = planted(isa, "")
    assert (len(loop.body), spills(loop), scalar_fallbacks(loop)) == (4, [], [])


@pytest.mark.parametrize(
    ("isa", "lines"),
    [
        ("neon", "str q3, [sp, #0x20]"),
        ("neon", "ldp q3, q4, [sp]"),
        ("sve", "ldr z3, [x29, #-0x2, mul vl]"),
        ("sve", "sub x8, x29, #0x40; str z3, [x8, #-0x1, mul vl]"),
        ("rvv", "csrr a3, vlenb; slli a3, a3, 0x2; add a3, a3, sp; vs1r.v v9, (a3)"),
        ("rvv", "addi a3, sp, 0x90; vle32.v v9, (a3)"),
        ("rvv", "vl1re16.v v9, (t4)"),
        ("avx2", "vmovaps %ymm3, 0x28(%rsp)"),
        ("avx2", "vaddps -0x40(%rbp), %ymm3, %ymm3"),
    ],
)
def test_catches_a_spill(isa, lines):
    loop = planted(isa, lines)
    assert texts(spills(loop)) == [lines.split("; ")[-1]]
    assert not scalar_fallbacks(loop)


@pytest.mark.parametrize(
    ("isa", "line"),
    [
        ("neon", "fmadd s3, s4, s5, s3"),
        ("neon", "fcvtzs w3, s4"),
        ("neon", "mov w8, v3.s[2]"),
        ("neon", "mov v3.s[1], w8"),
        ("neon", "ld1 { v3.d }[1], [x8]"),
        ("sve", "lastb w8, p0, z3.s"),
        ("sve", "bl 0x0"),
        ("rvv", "fmul.s fa1, fa1, fa2"),
        ("rvv", "vfmv.f.s fa1, v3"),
        ("rvv", "vslide1down.vx v3, v3, a4"),
        ("rvv", "sb a4, 0x0(a5)"),
        ("avx2", "vmulss %xmm3, %xmm4, %xmm3"),
        ("avx2", "vpextrd $0x1, %xmm3, %ecx"),
        ("avx2", "callq 0x0"),
    ],
)
def test_catches_a_scalar_fallback(isa, line):
    loop = planted(isa, line)
    assert texts(scalar_fallbacks(loop)) == [line]
    assert not spills(loop)


@pytest.mark.parametrize(
    ("isa", "lines"),
    [
        ("neon", "ldr x8, [sp, #0x8]; ldr q3, [x8]; ldr q4, [x29]"),
        ("neon", "add x8, sp, #0x10; add x8, x8, x1; str q3, [x8]"),
        ("neon", "uminv s3, v3.4s; fmov w8, s3; fmaxv s4, v4.4s"),
        ("rvv", "addi a3, sp, 0x90; ld a3, 0x0(a3); vle32.v v9, (a3)"),
        ("rvv", "fmv.w.x fa1, a4; vfmv.v.f v3, fa1"),
        ("avx2", "vmovups (%rsp,%rcx,4), %ymm3; movq 0x8(%rsp), %rdx; vmovmskps %ymm3, %ecx"),
    ],
)
def test_allows_arrays_masks_and_broadcasts(isa, lines):
    loop = planted(isa, lines)
    assert (spills(loop), scalar_fallbacks(loop)) == ([], [])


def test_a_call_that_can_be_avoided_is_the_rare_case():
    fma = "fmla v0.4s, v1.4s, v2.4s"
    loop = find(f"{fma}; cbz w0, @6; nop; nop; nop; b @7; bl 0x0; cbnz x1, @0; ret", ARM)
    assert texts(loop.body) == [fma, "cbz w0, 0x18", "nop", "nop", "nop", "b 0x1c", "cbnz x1, 0x0"]


@pytest.mark.parametrize(("rank", "start"), [(most, 0), (densest, 24), (shortest, 36)])
def test_ranks_choose_among_loops(rank, start):
    fma = "fmla v0.4s, v1.4s, v2.4s;"
    code = f"{fma * 3} nop; nop; b.ne @0; {fma * 2} b.ne @6; {fma} b.ne @9; b.lt @0; ret"
    assert find(code, ARM, rank).body[0].address == start


@pytest.mark.parametrize(
    "code", ["fmadd s0, s1, s2, s0; b.ne @0; ret", "fmla v0.4s, v1.4s, v2.4s; ret; b @0"]
)
def test_a_lost_loop_is_an_error(code):
    with pytest.raises(LoopsError, match="has a loop with FMA"):
        find(code, ARM)


def test_riscv_branches_follow_their_relocations():
    text = (
        "Disassembly of section .text.f:\n\n0000000000000000 <f>:\n"
        + listing("nop; vfmacc.vv v1, v2, v3; bnez a0, @2")
        + "\t\t0000000000000008:  R_RISCV_BRANCH\t.L0 \n"
    )
    functions = split_functions(text, {".text.f": {8: 4}})
    assert texts(parse(functions["f"])) == ["nop", "vfmacc.vv v1, v2, v3", "bnez a0, 0x4"]


def test_the_model_is_told_the_vector_type_set_before_a_loop():
    lines = source(planted("rvv", ""))
    assert lines[:2] == ["# LLVM-MCA-RISCV-SEW E32", "# LLVM-MCA-RISCV-LMUL M1"]
    assert lines[-1] == "bne a0, a2, top"


def test_shares_count_only_multiply_adds_and_vector_pipes():
    loop = planted("neon", "")
    sums = [(4, 0, 1.9), (4, 1, 1.5), (0, 1, 1.7)]
    region = {
        "SummaryView": {"TotalCycles": 200, "Iterations": 100},
        "InstructionInfoView": {"InstructionList": [{"RThroughput": t} for t in (1, 0.5, 1, 1)]},
        "ResourcePressureView": {
            "ResourcePressureInfo": [
                {"InstructionIndex": i, "ResourceIndex": r, "ResourceUsage": u} for i, r, u in sums
            ]
        },
    }
    timing = read_timing(loop, region, ["N1UnitB", "N1UnitV0"])
    assert (timing.cycles, timing.busiest_pipe) == (2, 1.5)
    assert timing.share_of_peak(loop, Work.FMA) == 0.25


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({}, None),
        ({"share_of_limit": 0.849}, "of peak"),
        ({"spills": 1}, "1 spills"),
        ({"family": "math", "scalar": 2}, "2 scalar"),
        ({"family": "math", "spills": 1, "share_of_limit": 0.5}, None),
    ],
)
def test_targets(change, fault):
    row = replace(Row("gemm", "f32", "neon", "neoverse-n1", 120, 0, 0, 56.0, 0.85), **change)
    assert [fault in message for message in broken_targets(row)] == ([True] if fault else [])
