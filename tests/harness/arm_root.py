"""A folder for qemu's -L, which looks like a Neoverse N1."""

import os
from pathlib import Path


def make_arm_root(folder, sysroot):
    """ONNX Runtime learns its CPU from /proc/cpuinfo, where qemu would show it this machine's."""
    core = """processor : {}
Features : fp asimd atomics fphp asimdhp asimdrdm asimddp
CPU implementer : 0x41
CPU architecture : 8
CPU variant : 0x4
CPU part : 0xd0c
CPU revision : 1

"""
    (folder / "proc").mkdir(parents=True)
    (folder / "proc/cpuinfo").write_text("".join(map(core.format, range(os.cpu_count()))))
    for entry in Path(sysroot).iterdir():
        (folder / entry.name).symlink_to(entry)
