"""Reads the CUDA kernels' machine code: registers, occupancy, spills, and each hot loop's mix."""

import argparse
import collections
import importlib.metadata
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from support import command

REGISTERS, THREADS = 65536, 2048
"""In one multiprocessor of sm_80 or sm_90."""
ARCHITECTURES = ("sm_80", "sm_90")
INSTRUCTION = re.compile(r"/\*([0-9a-f]{4,})\*/\s+(?:@\S+ )?(\S+?)( .*?)? ?;")
USAGE = re.compile(r"Function (\S+):\s+REG:(\d+)")


@dataclass(frozen=True)
class Kernel:
    name: str
    source: str
    symbol: str
    """A pattern for its mangled name."""
    threads: int
    work: str
    """The hot loop is the run without a branch that has the most of these."""
    least_share: float = 0
    widest_load: int = 128


LARGE = r"MultiplyTiles.*TileShapeILi2ELi2E"
KERNELS = (
    Kernel("f32 GEMM", "gemm/cuda/gemm", LARGE + "Li32ELi64", 128, "FFMA", 0.9),
    Kernel("f64 GEMM", "gemm/cuda/gemm", LARGE + "Li32ELi32", 128, "DFMA", 0.75),
    Kernel("8-bit GEMM", "gemm/cuda/bytes", LARGE, 128, "IMMA", 0.35),
    Kernel(
        "Quantised GEMM",
        "gemm/cuda/quantized",
        "MultiplyTiles.*Li64ELi32",
        128,
        "IMMA|F(FMA|MUL|ADD)",
        0.8,
    ),
    Kernel("The same, one row", "gemm/cuda/quantized", "MultiplyFewRows", 128, "IDP"),
    Kernel("Float convolution", "conv/cuda/floats", LARGE, 128, "FFMA", 0.9),
    Kernel("Convolution of codes", "conv/cuda/conv", LARGE, 128, "IMMA", 0.35),
    Kernel("Attention", "attention/cuda/attend", "AttendILi8ELi4", 128, "FFMA", 0.9),
    Kernel("The same, one query", "attention/cuda/attend", "AttendILi2ELi4", 128, "FFMA", 0.7),
    Kernel("Softmax", "softmax/cuda", "Pieces", 256, "FFMA"),
    Kernel("Norms", "norm/cuda", "NormaliseRows", 256, "FFMA"),
    Kernel("Reductions", "reduce/cuda/reduce", "ReduceRows", 256, "FADD"),
    Kernel("exp", "elementwise/cuda", "MapIf.*7ExpStep", 256, "FFMA"),
    Kernel("rANS decoding", "rans/cuda/decode", "DecodeChunksILi4", 32, "FMUL", 0, 32),
)


def dump(*arguments: str | Path) -> str:
    """cuobjdump finds nvdisasm beside itself."""
    files = importlib.metadata.files("nvidia-cuda-cuobjdump") or []
    program = Path(str(next(file for file in files if file.name == "cuobjdump").locate()))
    return subprocess.check_output(
        [program, *arguments], env={"PATH": str(program.parent)}, text=True
    )


def straight_runs(code: list[tuple[str, str, str]]) -> list[list[str]]:
    """The opcodes between one branch, or one branch's target, and the next."""
    targets = {
        int(operands.split()[-1], 16) for _, opcode, operands in code if opcode.startswith("BRA")
    }
    runs: list[list[str]] = [[]]
    for address, opcode, _ in code:
        if int(address, 16) in targets:
            runs.append([])
        runs[-1].append(opcode)
        if opcode.startswith("BRA"):
            runs.append([])
    return runs


def check(kernel: Kernel, architecture: str, build: Path) -> list[str]:
    """Prints its row, and returns what is wrong."""
    path = build / f"CMakeFiles/lanewise_cuda.dir/src/ops/{kernel.source}.cu.o"
    usages = USAGE.findall(dump("-arch", architecture, "-res-usage", path))
    symbol, registers = next(usage for usage in usages if re.search(kernel.symbol, usage[0]))
    code = INSTRUCTION.findall(dump("-arch", architecture, "-sass", "-fun", symbol, path))

    def work(run: list[str]) -> int:
        return sum(re.match(kernel.work, opcode) is not None for opcode in run)

    hot = max(straight_runs(code), key=work)
    share = work(hot) / len(hot)
    counts = collections.Counter(opcode for _, opcode, _ in code)
    local = sum(count for opcode, count in counts.items() if opcode.startswith(("LDL", "STL")))
    loads = [re.search(r"\.(64|128)\b|$", opcode) for opcode in counts if opcode.startswith("LDG")]
    widest = max(int(load[1] or 32) for load in loads if load)
    # Registers are handed out eight at a time.
    blocks = min(
        REGISTERS // (-(-int(registers) // 8) * 8 * kernel.threads), THREADS // kernel.threads, 32
    )
    print(
        f"{kernel.name:22}{architecture:7}{registers:>10}{blocks * kernel.threads // 32:>7}"
        f"{local:>7}{widest:>13}{len(hot):>10}{share:>7.0%}"
    )
    faults = {
        "uses local memory": local > 0,
        f"has no load of {kernel.widest_load} bits": widest < kernel.widest_load,
        f"has under {kernel.least_share:.0%} of work in its hot loop": share < kernel.least_share,
    }
    return [f"{kernel.name} on {architecture} {fault}" for fault, found in faults.items() if found]


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/dev gpu code", description=__doc__)
    parser.add_argument("build", type=Path, help="a folder in which nvcc has built lanewise_cuda")
    build = parser.parse_args().build
    print(
        f"{'kernel':29}{'registers':>10}{'warps':>7}{'local':>7}"
        f"{'widest load':>13}{'hot loop':>10}{'work':>7}"
    )
    faults = [
        fault
        for kernel in KERNELS
        for each in ARCHITECTURES
        for fault in check(kernel, each, build)
    ]
    for fault in faults:
        print(f"FAILED {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    command.run(main)
