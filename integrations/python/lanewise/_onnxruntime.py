"""Opens ONNX Runtime's sessions with the plug-in that the package holds."""

import os
import threading
from pathlib import Path
from typing import Any

from . import _core

Model = str | bytes | os.PathLike[str]

_NAME = "lanewise"
_DISABLED = "optimization.disable_specified_optimizers"
_VARYING = "whose bits may depend on the machine:\n"
_registering = threading.Lock()


def library_path() -> str:
    """The plug-in, for `register_execution_provider_library` or for C and C++ programs."""
    return str(Path(_core.__file__).parent / "lib/liblanewise_onnxruntime.so")


def _runtime() -> Any:
    """The module, with the plug-in registered."""
    import onnxruntime as ort

    with _registering:
        if all(device.ep_name != _NAME for device in ort.get_ep_devices()):
            ort.register_execution_provider_library(_NAME, library_path())
    if _NAME not in ort.get_available_providers():
        raise RuntimeError(
            f"ONNX Runtime {ort.__version__} cannot choose a plug-in by its name; "
            "upgrade it with: pip install 'lanewise[onnxruntime]'"
        )
    return ort


def _disabled_optimizers(options: Any) -> list[str]:
    try:
        return str(options.get_session_config_entry(_DISABLED)).split(";")
    except RuntimeError:  # It is not set.
        return []


def session(
    model: Model,
    options: Any = None,
    *,
    isa: str | None = None,
    strict: bool = False,
    winograd: bool = True,
) -> Any:
    """An ordinary `onnxruntime.InferenceSession` on a model's path or bytes.

    `options` is a `SessionOptions`, which is left as it is. With `strict`, the runtime's error
    names any nodes that are left to it and whose bits may depend on the machine. `winograd=False`
    computes 3x3 convolutions directly, which is slower.
    """
    ort = _runtime()
    options = ort.SessionOptions() if options is None else options
    settings = {"strict": strict, "winograd": winograd, "runtime_folds_constants": False}
    provider = {name: "1" if value else "0" for name, value in settings.items()}
    if isa is not None:
        provider["isa"] = isa
    return ort.InferenceSession(
        model,
        options,
        [(_NAME, provider), "CPUExecutionProvider"],
        # The runtime would fold constants with its own kernels. The plug-in does it instead.
        disabled_optimizers=["ConstantFolding", *_disabled_optimizers(options)],
        # After an error, it would go on without the plug-in.
        enable_fallback=False,
    )


def varying_nodes(model: Model, options: Any = None) -> list[str]:
    """The nodes that `strict` would name, each as its op and its name. It opens the model."""
    try:
        session(model, options, strict=True)
    except Exception as error:  # The runtime's errors share no other base.
        _, found, nodes = str(error).partition(_VARYING)
        if not found:
            raise
        return [line.strip() for line in nodes.splitlines()]
    return []
