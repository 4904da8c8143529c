"""Switches one CompressAI model to lanewise. Nothing here imports PyTorch until it is called."""

from typing import Any, TypeVar

from ._compressai_tags import Network
from ._options import flag

_Model = TypeVar("_Model")


def _rebuild(base: type) -> Any:
    """Pickles hold this function's name and module."""
    from ._compressai_classes import subclass

    return object.__new__(subclass(base))


def patch(model: _Model, network: bool = True, *, winograd: bool = False) -> _Model:
    """Switches a CompressAI model, or one entropy model, to lanewise in place.

    `compress` and `decompress` then run on lanewise alone, so their streams and pixels are the same
    on every machine. A layer that it cannot run raises ValueError, which names it. With
    `network=False` only the coder changes. `winograd` takes Winograd's algorithm for 3x3 layers.

    These choices are for `compress`: `decompress` follows the stream's tag. Training, `forward`,
    the state dictionary and other models are unchanged.
    """
    modules = list(model.modules()) if hasattr(model, "modules") else []
    if not any(hasattr(module, "entropy_coder") for module in modules):
        raise TypeError(f"patch: {type(model).__name__} has no CompressAI entropy model")
    chosen = Network.DIRECT if flag("network", network) else Network.PYTORCH
    if flag("winograd", winograd):
        if not network:
            raise ValueError("patch: winograd is set, but the network is left to PyTorch")
        chosen = Network.WINOGRAD
    from ._compressai_classes import subclass

    for module in modules:
        module.__class__ = subclass(module.__class__)
        if hasattr(module, "_lanewise_network"):
            module._lanewise_network = int(chosen)
    return model
