"""Runs PyTorch code on lanewise, and refuses any operator whose bits could vary."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

import lanewise as lw

from ._compressai_tags import Network, running
from ._torch_ops import BINARY, ELEMENTWISE, EXACT, OTHERS, Array

_FLOATS = {torch.float32: np.float32, torch.float64: np.float64}


def array(tensor: Any) -> Array:
    """A view of a tensor's memory."""
    with _disable_current_modes():
        result: Array = tensor.numpy(force=True)
    return result


def _tensors(*values: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def _is_inexact(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def refuse(what: str, layer: Any = None) -> NoReturn:
    """Names the layer, which is by default the innermost one that is running."""
    frames = [info.frame for info in inspect.stack(0)]
    owners = [layer, *(frame.f_locals.get("self") for frame in frames)]
    modules = [owner for owner in owners if isinstance(owner, torch.nn.Module)]
    path = next((name for name, m in modules[-1].named_modules() if m is modules[0]), "")
    name = type(modules[0]).__name__
    raise ValueError(
        f"lanewise cannot run {what} in {f'{path} ({name})' if path else name}. "
        "patch(model, network=False) leaves the network to PyTorch, whose bits vary by machine"
    )


class PortableMode(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.filters: dict[object, tuple[Array, lw.PackedFilter]] | None = None

    @contextmanager
    def keeping_filters(self) -> Iterator[None]:
        """For a loop that runs the same few layers, whose weights do not change meanwhile."""
        self.filters = {}
        try:
            yield
        finally:
            self.filters = None

    def _pack(self, weights: Array, has_tiles: bool) -> lw.PackedFilter:
        filters = {} if self.filters is None else self.filters
        key = weights.ctypes.data, weights.shape, weights.strides, has_tiles
        if key not in filters:
            tiles = has_tiles and running.get() is Network.WINOGRAD
            # Holding the weights keeps any others from their address.
            filters[key] = (
                weights,
                lw.pack_filter(weights, algorithm="winograd" if tiles else "direct"),
            )
        return filters[key][1]

    def _compute(self, name: str, args: Any, kwargs: Any, floats: list[Any], in_place: bool) -> Any:
        # As in PyTorch, a tensor with no axes does not widen one that has some.
        leaders = [tensor for tensor in floats if tensor.ndim > 0] or floats
        dtype = np.result_type(np.float32, *(_FLOATS[tensor.dtype] for tensor in leaders))

        def convert(value: Any, is_operand: bool = False) -> Any:
            if isinstance(value, torch.Tensor):
                return np.asarray(value.numpy(force=True), dtype)
            return np.asarray(value, dtype) if is_operand else value

        arrays = [convert(value, i < 2 and name in BINARY) for i, value in enumerate(args)]
        options = {key: convert(value) for key, value in kwargs.items()}
        if name in ELEMENTWISE:
            options["out"] = arrays[0] if in_place and _FLOATS.get(args[0].dtype) == dtype else None
        if name == "convolution":
            options["pack"] = self._pack
        result = (ELEMENTWISE.get(name) or OTHERS[name])(*arrays, **options)
        if in_place and result is options.get("out"):
            return args[0]
        result = tree_map_only(
            (np.ndarray, np.generic), lambda x: torch.from_numpy(np.asarray(x)), result
        )
        return args[0].copy_(result) if in_place else result

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        full_name = func.overloadpacket.__name__ if func.namespace == "aten" else str(func)
        name = full_name.removesuffix("_")
        only_stores = name == "index_put" and not (len(args) > 3 and args[3])
        if func.is_view or only_stores or name in EXACT or torch.Tag.inplace_view in func.tags:
            return func(*args, **kwargs)
        if func.has_kernel_for_dispatch_key(torch.DispatchKey.CompositeImplicitAutograd):
            with self:
                return func.decompose(*args, **kwargs)

        tensors = _tensors(args, kwargs)
        floats = [tensor for tensor in tensors if _is_inexact(tensor)]
        if torch.Tag.nondeterministic_seeded in func.tags:
            refuse(f"{name}, which is random,")
        if not floats and not any(map(_is_inexact, _tensors(result := func(*args, **kwargs)))):
            return result  # Integers are exact.
        for tensor in floats:
            if tensor.dtype not in _FLOATS or not tensor.is_cpu:
                refuse(f"{name} on {tensor.dtype} in {tensor.device} memory")
        if (name not in ELEMENTWISE and name not in OTHERS) or "out" in kwargs:
            refuse(name)
        try:
            return self._compute(name, args, kwargs, floats, name != full_name)
        except (NotImplementedError, TypeError):
            refuse(f"this form of {name}")
