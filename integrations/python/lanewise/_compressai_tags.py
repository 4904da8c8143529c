"""How a CompressAI stream was made. Its tag says so, and decoding follows that."""

import contextlib
from collections.abc import Mapping
from contextvars import ContextVar
from enum import IntEnum

from . import rans


class Network(IntEnum):
    """Streams store these numbers."""

    PYTORCH = 0  # With the model's own tables.
    DIRECT = 1
    WINOGRAD = 2


# That of the patched `compress` or `decompress` which is running.
running: ContextVar[Network | None] = ContextVar("running", default=None)


def current_tag() -> int:
    return running.get() or Network.PYTORCH


def find_network(value: object) -> Network | None:
    """That of the first stream among nested lists, tuples and dictionaries."""
    if isinstance(value, bytes | bytearray | memoryview):
        tag = None
        with contextlib.suppress(ValueError):  # If it is meant as a stream, its decoder will say.
            tag = rans.describe(value).tag
        if tag is not None and tag > max(Network):
            raise ValueError(f"the stream's tag is {tag}, so a later lanewise may have made it")
        return None if tag is None else Network(tag)
    if isinstance(value, Mapping):
        value = list(value.values())
    found = map(find_network, value if isinstance(value, list | tuple) else ())
    return next((network for network in found if network is not None), None)


def checked(stream: bytes) -> bytes:
    """`stream`, if the network that is running is the one that made it."""
    network = running.get()
    if network is not None and (tag := rans.describe(stream).tag) != network:
        raise ValueError(
            f"this stream's tag is {tag}, but the network is running as for tag {network:d}; "
            "give decompress the streams of one call, in lists, tuples or dictionaries"
        )
    return stream
