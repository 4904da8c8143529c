"""What a PyTorch tensor keeps outside its memory, and DLPack therefore leaves out."""

import contextlib
import sys
from typing import Any


def _is_tensor(value: object) -> bool:
    # Only a program that has imported PyTorch can hold a tensor.
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def exporting(value: Any) -> contextlib.AbstractContextManager[Any]:
    """PyTorch shares a GPU's tensor only while that GPU is its current one."""
    if _is_tensor(value) and value.is_cuda:
        guard: contextlib.AbstractContextManager[Any] = sys.modules["torch"].cuda.device(
            value.device
        )
        return guard
    return contextlib.nullcontext()


def readable(value: Any) -> Any:
    """`value`; or a copy, if it is a view whose negation or conjugation is only a flag."""
    if _is_tensor(value) and (value.is_neg() or value.is_conj()):
        return value.resolve_conj().resolve_neg()
    return value


def writable(name: str, value: Any) -> Any:
    """`value`, once autograd knows that its memory is about to change."""
    if not _is_tensor(value):
        return value
    if value.is_neg() or value.is_conj():
        raise ValueError(
            f"{name} has PyTorch's negative or conjugate bit set, so it would be read back wrongly"
        )
    autograd = sys.modules["torch"].autograd
    if autograd.forward_ad.unpack_dual(value).tangent is not None:
        raise ValueError(f"{name} has a forward-mode gradient, which would be left stale")
    # DLPack refuses a tensor that requires gradients, and autograd never saves an inference tensor.
    if not value.requires_grad and not value.is_inference():
        autograd.graph.increment_version(value)
    return value
