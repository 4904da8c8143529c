import functools
import itertools
import os

from . import _core
from ._cpus import usable_cpus
from ._options import integer


def isas() -> list[str]:
    """The ISA levels that this CPU can run, best first."""
    names = (_core.isa(i) for i in itertools.count())
    return [str(name) for name in itertools.takewhile(bool, names)]


class Device(_core.Device):
    """Where ops run. Any number of Python threads may share one.

    `isa` is one of `isas()`; by default, the best. `threads` is by default what the process's
    CPU quota and affinity allow. Neither changes any result.
    """

    def __init__(self, name: str = "cpu", isa: str | None = None, threads: int | None = None):
        if name != "cpu":
            raise ValueError(f"there is no device {name!r}; the only one is 'cpu'")
        if isa is not None and not isinstance(isa, str):
            raise TypeError(f"isa must be a string, not {type(isa).__name__}")
        if isa is not None and not (isa.isascii() and isa.isprintable()):
            raise ValueError(f"isa is {isa!r}, which is no ISA")
        count = usable_cpus() if threads is None else integer("threads", threads)
        if count < 1:
            raise ValueError(f"threads is {count} but must be at least 1")
        super().__init__(isa, count)

    def __repr__(self) -> str:
        return f"Device('cpu', isa={self.isa!r}, threads={self.threads})"

    def __reduce__(self) -> tuple[type["Device"], tuple[str, str, int]]:
        return Device, ("cpu", self.isa, self.threads)


_default = functools.cache(Device)
# A child may be given other CPUs.
os.register_at_fork(after_in_child=_default.cache_clear)


def resolve(device: Device | None) -> Device:
    if device is None:
        return _default()
    if not isinstance(device, Device):
        raise TypeError(f"device must be a lanewise.Device, not {type(device).__name__}")
    return device
