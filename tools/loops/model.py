"""Runs loops through llvm-mca's model of a core."""

import json
import re
from dataclasses import dataclass
from typing import Any

from .flow import Loop
from .llvm import run
from .syntax import RISCV, Work, matches

ITERATIONS = 100

# The models' names for the pipes that compute on vectors, load them and store them.
VECTOR_PIPE = re.compile(r"Unit[VLD]|P600V")
VECTOR_TYPE = re.compile(r"vseti?vli \w+, \w+, (e\d+, mf?\d)")


@dataclass(frozen=True)
class Timing:
    """In cycles an iteration."""

    cycles: float
    busiest_pipe: float
    at_peak: dict[str, float]
    """For each instruction's text, if the core ran nothing but it."""

    def share_of_peak(self, loop: Loop, work: Work) -> float:
        useful = [i.text for i in loop.body if matches(loop.syntax.work[work], i.text)]
        return sum(self.at_peak[text] for text in useful) / self.cycles


def source(loop: Loop) -> list[str]:
    """The loop as an assembler takes it. The model follows no branch, so any target will do."""
    lines = []
    if loop.syntax is RISCV:
        # An instruction's cost depends on the last vsetvli, which may come before the loop.
        before = [i for i in loop.function if i.address < loop.body[0].address]
        types = [m[1] for i in before + loop.body if (m := VECTOR_TYPE.match(i.text))]
        width, group = types[-1].upper().split(", ")
        lines += [f"# LLVM-MCA-RISCV-SEW {width}", f"# LLVM-MCA-RISCV-LMUL {group}"]
    aimed = rf"{loop.syntax.branch}|(bl|jal|adrp?) "
    for i in loop.body:
        lines.append(re.sub(r"0x\w+$", "top", i.text) if matches(aimed, i.text) else i.text)
    return lines


def read_timing(loop: Loop, region: Any, pipes: list[str]) -> Timing:
    summary = region["SummaryView"]
    costs = region["InstructionInfoView"]["InstructionList"]
    totals = [
        use["ResourceUsage"]
        for use in region["ResourcePressureView"]["ResourcePressureInfo"]
        # The row after the last instruction holds the sums.
        if use["InstructionIndex"] == len(loop.body)
        and VECTOR_PIPE.search(pipes[use["ResourceIndex"]])
    ]
    return Timing(
        cycles=summary["TotalCycles"] / summary["Iterations"],
        busiest_pipe=max(totals),
        at_peak={i.text: cost["RThroughput"] for i, cost in zip(loop.body, costs, strict=True)},
    )


def simulate(loops: list[Loop], core: str) -> list[Timing]:
    lines = ["top:"]
    for loop in loops:
        lines += ["# LLVM-MCA-BEGIN", *source(loop), "# LLVM-MCA-END"]
    options = [f"-mtriple={loops[0].syntax.triple}", f"-mcpu={core}", f"-iterations={ITERATIONS}"]
    report = json.loads(run("mca", *options, "--json", text="\n".join(lines) + "\n"))
    return [
        read_timing(loop, region, report["TargetInfo"]["Resources"])
        for loop, region in zip(loops, report["CodeRegions"], strict=True)
    ]
