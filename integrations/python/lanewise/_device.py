"""Where ops run."""

import functools
import itertools
import os
import re
from typing import Any

import numpy as np

from . import _core, _torch
from ._arrays import Input, Result, indices, on_gpu
from ._bfloat16 import shareable
from ._cpus import allowed_threads
from ._options import integer, positive

_LEGACY_STREAM = 1


def isas() -> list[str]:
    """The ISA levels that this CPU can run, best first."""
    names = (_core.isa(i) for i in itertools.count())
    return [str(name) for name in itertools.takewhile(bool, names)]


def devices() -> list[str]:
    """The names that `Device` takes here: "cpu", and then any GPUs that it can use."""
    return ["cpu", *(f"cuda:{i}" for i in _core.usable_gpus())]


class Device(_core.Device):
    """Where ops run: "cpu", or a GPU such as "cuda:0". Any number of Python threads may share one.

    On the CPU, `isa` is one of `isas()`; by default, the best. Without `threads` it follows
    `set_num_threads`. No choice here changes any result.

    On a GPU, arrays are `GpuArray`s or other libraries' DLPack tensors, and ops are queued on
    `stream`: a handle, such as PyTorch's `cuda_stream`, or by default the legacy default stream.
    """

    def __init__(
        self,
        name: str = "cpu",
        isa: str | None = None,
        threads: int | None = None,
        *,
        stream: int | None = None,
    ):
        if gpu := re.fullmatch(r"cuda(?::([0-9]{1,9}))?", str(name)):
            if isa is not None or threads is not None:
                raise ValueError("Device: isa and threads are for the CPU")
            handle = 0 if stream is None else integer("stream", stream, 64)
            if handle < 0:
                raise ValueError(f"Device: stream is {handle}, which is no stream")
            super().__init__(gpu=int(gpu[1] or 0), stream=handle or _LEGACY_STREAM)
            self._arguments: tuple[Any, ...] = (self.name,)
            return
        if name != "cpu":
            raise ValueError(
                f"Device: name is {name!r}, which is no device; choose from {', '.join(devices())}"
            )
        if stream is not None:
            raise ValueError("Device: a CPU takes no stream")
        if isa is not None and not isinstance(isa, str):
            raise TypeError(f"Device: isa must be a string, not {type(isa).__name__}")
        if isa is not None and not (isa.isascii() and isa.isprintable()):
            raise ValueError(f"Device: isa is {isa!r}, which is no ISA")
        count = positive("threads", threads)
        self._own_threads = count or allowed_threads()
        super().__init__(isa, self._own_threads, follows_default=not count)
        # What was left to the default is chosen again wherever the device is unpickled.
        self._arguments = name, isa, count or None

    def put(self, values: Input) -> Result:
        """A copy of the host's `values` in this device's memory."""
        values = _torch.readable(values)
        return shareable(np.array(values)) if self.name == "cpu" else _core.upload(self, values)

    def get(self, array: Any) -> Result:
        """One of this device's results as a NumPy array. On a GPU it waits."""
        if isinstance(array, _core.GpuArray):
            return array.numpy()
        return shareable(np.asarray(_torch.readable(array)))

    def __repr__(self) -> str:
        if self.name != "cpu":
            return f"Device({self.name!r})"
        return f"Device('cpu', isa={self.isa!r}, threads={self.threads})"

    def __reduce__(self) -> tuple[type["Device"], tuple[Any, ...]]:
        return Device, self._arguments


_default = functools.cache(Device)
# A child may be given other CPUs.
os.register_at_fork(after_in_child=_default.cache_clear)


def resolve(device: Device | None) -> Device:
    if device is None:
        return _default()
    if not isinstance(device, Device):
        raise TypeError(f"device must be a lanewise.Device, not {type(device).__name__}")
    return device


def put_indices(device: Device, name: str, value: Input | None) -> Input | None:
    """Integers of any type as int32, in the device's memory."""
    return value if value is None or on_gpu(value) else device.put(indices(name, value))
