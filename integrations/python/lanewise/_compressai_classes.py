"""The classes of patched modules. Other models keep CompressAI's own."""

import functools
import types
from collections.abc import Callable
from typing import Any

import torch
from compressai import latent_codecs
from compressai.entropy_models import EntropyModel, GaussianConditional, GaussianMixtureConditional
from compressai.layers import GDN, MaskedConv2d
from compressai.models import JointAutoregressiveHierarchicalPriors as Autoregressive
from torch.utils._pytree import tree_map_only

from . import _compressai_entropy as entropy
from . import _compressai_layers as layers
from ._compressai_coders import BufferedRansEncoder, RansDecoder, RansEncoder
from ._compressai_patch import _rebuild
from ._compressai_tags import Network, find_network, running
from ._torch_mode import PortableMode, refuse

Method = Callable[..., Any]


class _EntropyCoder(RansEncoder, RansDecoder):
    """What an entropy model holds."""

    name = "ans"  # A copy of the model is rebuilt from this, and then patched again.

    @property
    def _encoder(self) -> RansEncoder:
        return self


def _either(portable: Method, theirs: Method) -> Method:
    """The first while the network runs on lanewise, and otherwise the second."""

    @functools.wraps(theirs)
    def method(*args: Any, **kwargs: Any) -> Any:
        return (portable if running.get() else theirs)(*args, **kwargs)

    return method


_RASTER = latent_codecs.rasterscan
_GLOBALS: dict[str, Any] = {
    **{coder.__name__: coder for coder in (RansEncoder, BufferedRansEncoder, RansDecoder)},
    "raster_scan_compress_single_stream": _either(
        layers.compress_wavefront, _RASTER.raster_scan_compress_single_stream
    ),
    "raster_scan_decompress_single_stream": _either(
        layers.decompress_wavefront, _RASTER.raster_scan_decompress_single_stream
    ),
}
# Each stands in for CompressAI's own method, and for no override of it.
_PORTABLE: dict[Method, Method] = {
    GDN.forward: layers.gdn,
    MaskedConv2d.forward: layers.masked_convolution,
    Autoregressive._compress_ar: layers.compress_ar,
    Autoregressive._decompress_ar: layers.decompress_ar,
}


class _OnArrays(EntropyModel):  # type: ignore[misc]
    """It goes just before `EntropyModel` among the bases, so that `super()` finds it."""

    compress = entropy.compress
    decompress = entropy.decompress


def _with_our_coders(method: types.FunctionType) -> types.FunctionType:
    """A copy that finds our classes where the original finds CompressAI's."""
    copy = types.FunctionType(
        method.__code__,
        method.__globals__ | _GLOBALS,
        None,
        method.__defaults__,
        method.__closure__,
    )
    copy.__kwdefaults__ = method.__kwdefaults__
    return copy


def _entry(method: Method, decodes: bool) -> Method:
    """The outermost `compress` or `decompress` chooses the network for all that it calls."""

    @functools.wraps(method)
    def run(self: Any, *args: Any, **kwargs: Any) -> Any:
        if running.get() is not None:
            return method(self, *args, **kwargs)
        found = find_network([args, kwargs]) if decodes else None
        token = running.set(Network(self._lanewise_network) if found is None else found)
        try:
            if not running.get():
                return method(self, *args, **kwargs)
            for module in self.modules():
                if any(not x.is_cpu for x in module.parameters(False)):
                    refuse("weights that are not on the CPU", module)
            with torch.no_grad(), PortableMode():
                result = method(self, *args, **kwargs)
            return tree_map_only(torch.Tensor, torch.Tensor.contiguous, result)
        finally:
            running.reset(token)

    return run


@functools.cache
def subclass(base: type[Any]) -> type:
    """It may be `base` itself."""
    members = {name: member for cls in reversed(base.__mro__) for name, member in vars(cls).items()}
    if "_lanewise_network" in members:
        return base
    methods = {name: x for name, x in members.items() if isinstance(x, types.FunctionType)}
    changes: dict[str, Any] = {
        name: _with_our_coders(method)
        for name, method in methods.items()
        if _GLOBALS.keys() & set(method.__code__.co_names)
    }
    for name, method in methods.items():
        if method in _PORTABLE:
            changes[name] = _either(_PORTABLE[method], changes.get(name, method))
        if method is GaussianConditional.build_indexes:
            changes[name] = entropy.build_indexes
        if method in (EntropyModel.compress, EntropyModel.decompress):
            changes[name] = getattr(entropy, name)
    if issubclass(base, GaussianMixtureConditional):
        changes |= {"compress": entropy.compress_mixture, "decompress": entropy.decompress_mixture}
    if {"EntropyModel", "EntropyModelVbr"} & {cls.__name__ for cls in base.__mro__}:
        changes["entropy_coder"] = property(lambda self: _EntropyCoder(), lambda self, coder: None)
        changes["__getattr__"] = entropy.get_buffer
    for name in {"compress", "decompress"} & methods.keys():
        changes[name] = _entry(changes.get(name, methods[name]), name == "decompress")
    if not changes:
        return base
    changes["__reduce_ex__"] = lambda self, protocol: (_rebuild, (base,), self.__getstate__())
    changes |= {"_lanewise_base": base, "_lanewise_network": Network.PYTORCH}
    on_arrays = issubclass(base, EntropyModel) and base is not EntropyModel
    return type(base.__name__, (base, _OnArrays) if on_arrays else (base,), changes)
