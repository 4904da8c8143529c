"""The ONNX models that the plug-in is timed and tested on, and inputs for them.

Each is fetched from Hugging Face, or exported or quantised from one that is, and kept in build/.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download

FOLDER = Path(__file__).parents[1] / "build/downloads/onnx"
Feeds = dict[str, Any]

_PUBLISHED = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm-int8": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "whisper-encoder": ("Xenova/whisper-tiny", "onnx/encoder_model.onnx"),
    "whisper-decoder": ("Xenova/whisper-tiny", "onnx/decoder_model_merged.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}


def feeds(name: str, *size: int) -> Feeds:
    """Seeded inputs. `size` is an image's side, a batch and its tokens, frames, or phonemes."""
    random = np.random.default_rng(0)
    normal = partial(random.standard_normal, dtype=np.float32)
    if name.startswith("minilm"):
        ids = random.integers(2000, 30000, size)
        return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    if name.startswith("whisper-encoder"):
        return {"input_features": normal((1, 80, *size)) / 2}
    if name == "whisper-decoder":
        caches = {
            f"past_key_values.{layer}.{side}.{kind}": normal((1, 6, length, 64))
            for layer in range(4)
            for side, length in (("decoder", *size), ("encoder", 1500))
            for kind in ("key", "value")
        }
        step = {"input_ids": np.array([[50258]]), "use_cache_branch": np.array([True])}
        return caches | step | {"encoder_hidden_states": normal((1, 1500, 384))}
    if name == "piper":
        quiet = np.array([0, 1, 0], np.float32)  # No noise, and the usual pace.
        ids = random.integers(1, 130, (1, *size))
        return {"input": ids, "input_lengths": np.array(size), "scales": quiet}
    return {"pixels": normal((1, 3, *size, *size))}


def _export(network: Any, side: int, to: Path, **options: Any) -> None:
    import torch

    example = (torch.zeros(1, 3, side, side),)
    options |= {"input_names": ["pixels"], "external_data": False, "verbose": False}
    torch.onnx.export(network.eval(), example, to, **options)


def _timm(name: str, to: Path) -> None:
    """Only ResNets have trained weights, and take any size. Speed does not depend on either."""
    import timm

    is_resnet = name.startswith("resnet")
    shapes = [{2: "height", 3: "width"}] if is_resnet else None
    _export(timm.create_model(name, pretrained=is_resnet), 224, to, dynamic_shapes=shapes)


def _dinov2(side: int, to: Path) -> None:
    from transformers import AutoModel

    _export(AutoModel.from_pretrained("facebook/dinov2-small"), side, to)


def _short_whisper(to: Path) -> None:
    """The encoder for 16 frames: it keeps only the first rows of its table of positions."""
    model = onnx.load(path("whisper-encoder"))
    (table,) = (x for x in model.graph.initializer if x.dims == [1500, 384])
    table.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(table)[:8], table.name))
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.ClearField("shape")
    onnx.save(model, to)


def _four_bits(level: int, to: Path) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    model = onnx.load(path("minilm"))
    quantizer = MatMulNBitsQuantizer(model, block_size=32, is_symmetric=True, accuracy_level=level)
    quantizer.process()
    onnx.save(quantizer.model.model, to)


def _qdq(name: str, size: tuple[int, ...], to: Path, **options: Any) -> None:
    from onnxruntime import quantization

    class Reader:
        get_next = partial(next, iter([feeds(name, *size)]), None)

    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(path(name), to, Reader(), activation_type=unsigned, **options)


_MADE: dict[str, Callable[[Path], None]] = {
    "resnet18": partial(_timm, "resnet18.a1_in1k"),
    "resnet50": partial(_timm, "resnet50.a1_in1k"),
    "resnet50-int8": partial(_qdq, "resnet50", (224,), per_channel=True),
    "mobilenet-v2": partial(_timm, "mobilenetv2_100"),
    "efficientnet-b0": partial(_timm, "efficientnet_b0"),
    "convnext-atto": partial(_timm, "convnext_atto"),
    "dinov2": partial(_dinov2, 224),
    "dinov2-short": partial(_dinov2, 28),
    "whisper-encoder-short": _short_whisper,
    "minilm-4bit": partial(_four_bits, 4),
    "minilm-4bit-f32": partial(_four_bits, 0),
    "minilm-qdq": partial(_qdq, "minilm", (1, 64), op_types_to_quantize=["MatMul"]),
}


def path(name: str) -> Path:
    if name in _PUBLISHED:
        return Path(hf_hub_download(*_PUBLISHED[name]))
    file = FOLDER / f"{name}.onnx"
    if not file.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        _MADE[name](unfinished := file.with_suffix(".part.onnx"))
        unfinished.rename(file)
    return file
