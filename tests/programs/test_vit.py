"""The example on a tiny random model. `tools/dev vit-check` runs the real one against PyTorch."""

import json
import math
import re

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file, save_file

WIDTH, HEADS, HIDDEN, PATCH, GRID, LAYERS, LABELS = 24, 3, 40, 4, 3, 2, 7
LAYER_WEIGHTS = {
    "layernorm_before": (WIDTH,),
    "attention.attention.query": (WIDTH, WIDTH),
    "attention.attention.key": (WIDTH, WIDTH),
    "attention.attention.value": (WIDTH, WIDTH),
    "attention.output.dense": (WIDTH, WIDTH),
    "layernorm_after": (WIDTH,),
    "intermediate.dense": (HIDDEN, WIDTH),
    "output.dense": (WIDTH, HIDDEN),
}


@pytest.fixture
def folder(tmp_path):
    random = np.random.default_rng(0)
    modules = {
        "vit.embeddings.patch_embeddings.projection": (WIDTH, 3, PATCH, PATCH),
        "vit.layernorm": (WIDTH,),
        "classifier": (LABELS, WIDTH),
    }
    for i in range(LAYERS):
        modules |= {f"vit.encoder.layer.{i}.{name}": s for name, s in LAYER_WEIGHTS.items()}
    shapes = {
        "vit.embeddings.cls_token": (1, 1, WIDTH),
        "vit.embeddings.position_embeddings": (1, 1 + GRID * GRID, WIDTH),
    }
    for name, shape in modules.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    tensors = {name: random.normal(0, 0.5, s).astype(np.float32) for name, s in shapes.items()}
    save_file(tensors, tmp_path / "model.safetensors", {"format": "pt"})
    config = {
        "model_type": "vit",
        "image_size": PATCH * GRID,
        "patch_size": PATCH,
        "hidden_size": WIDTH,
        "num_attention_heads": HEADS,
        "intermediate_size": HIDDEN,
        "num_hidden_layers": LAYERS,
        "layer_norm_eps": 1e-12,
        "id2label": {i: f"label {i}" for i in range(LABELS)},
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    photo = Image.fromarray(random.integers(0, 256, (40, 50, 3), np.uint8))
    photo.save(tmp_path / "photo.png")
    photo.save(tmp_path / "photo.jpg")
    return tmp_path


def reference(weights, pixels):
    def linear(name, x):
        weight = weights[f"{name}.weight"]
        return x @ weight.reshape(len(weight), -1).T + weights[f"{name}.bias"]

    def norm(name, x):
        z = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return z * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    patches = pixels.astype(float).reshape(3, GRID, PATCH, GRID, PATCH).transpose(1, 3, 0, 2, 4)
    x = linear("vit.embeddings.patch_embeddings.projection", patches.reshape(GRID * GRID, -1))
    x = np.vstack([weights["vit.embeddings.cls_token"][0], x])
    x += weights["vit.embeddings.position_embeddings"][0]
    for i in range(LAYERS):
        layer = f"vit.encoder.layer.{i}"
        t = norm(f"{layer}.layernorm_before", x)
        q, k, v = (
            linear(f"{layer}.attention.attention.{name}", t).reshape(len(x), HEADS, -1)
            for name in ("query", "key", "value")
        )
        scores = np.exp(np.einsum("qhd,khd->hqk", q, k) / math.sqrt(WIDTH / HEADS))
        t = np.einsum("hqk,khd->qhd", scores / scores.sum(-1, keepdims=True), v)
        x += linear(f"{layer}.attention.output.dense", t.reshape(x.shape))
        t = linear(f"{layer}.intermediate.dense", norm(f"{layer}.layernorm_after", x))
        x += linear(f"{layer}.output.dense", t * np.vectorize(math.erfc)(-t / math.sqrt(2)) / 2)
    return linear("classifier", norm("vit.layernorm", x[0]))


def test_matches_double_precision_with_the_same_bits_everywhere(run, isas, folder):
    outputs = set()
    gpus = re.findall(r"cuda:\d+", run("lanewise", "info").stdout)
    for option, name in [("--isa", isa) for isa in isas] + [("--device", gpu) for gpu in gpus]:
        saves = [f"--save-pixels={folder}/x", f"--save-logits={folder}/y"]
        result = run("vit", folder, folder / "photo.jpg", option, name, *saves)
        assert f" ms on {name.partition(':')[0]} " in result.stdout, result.stderr
        outputs.add((folder / "y").read_bytes())
    assert len(outputs) == 1
    want = reference(load_file(folder / "model.safetensors"), np.fromfile(folder / "x", np.float32))
    np.testing.assert_allclose(np.fromfile(folder / "y", np.float32), want, atol=1e-4)
    assert result.stdout.splitlines()[0].endswith(f"label {want.argmax()}")


@pytest.mark.parametrize("device", ["cuda:99", "cuda:x", "tpu"])
def test_names_a_device_that_is_not_there(run, folder, device):
    result = run("vit", folder, folder / "photo.jpg", "--device", device)
    assert result.returncode == 1
    assert re.search("there is no|has no CUDA|the GPUs are", result.stderr)


@pytest.mark.parametrize("size", [(451, 300), (12, 12), (5, 31), (1, 1)])
def test_prepares_pixels_as_pillow_does(run, folder, size):
    photo = Image.open(folder / "photo.png").resize(size)
    photo.save(folder / "sized.png")
    run("vit", folder, folder / "sized.png", f"--save-pixels={folder}/x")
    want = np.asarray(photo.resize((PATCH * GRID,) * 2, Image.Resampling.BILINEAR))
    got = (np.fromfile(folder / "x", np.float32) + 1) * 127.5
    # Pillow rounds to whole levels after each direction.
    np.testing.assert_allclose(got, want.transpose(2, 0, 1).ravel(), atol=1.01)


def half(data):
    return data[: len(data) // 2]


def swap(old, new):
    return lambda data: data.replace(old, new, 1)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("config.json", None, "No such file"),
        ("config.json", half, "damaged"),
        ("config.json", swap(b'"vit"', b'"bert"'), "not vit"),
        ("config.json", swap(b'"patch_size": 4', b'"patch_size": 0'), "patch_size is out of range"),
        ("model.safetensors", None, "No such file"),
        ("model.safetensors", lambda _: b"", "not a safetensors file"),
        ("model.safetensors", lambda _: b"version https://git-lfs", "not a safetensors file"),
        ("model.safetensors", half, "is cut off"),
        ("model.safetensors", swap(b"{", b"?"), "the header is damaged"),
        (
            "model.safetensors",
            swap(b"cls_token", b"cls_taken"),
            "no tensor vit.embeddings.cls_token",
        ),
        ("model.safetensors", swap(b'"F32"', b'"I32"'), "is I32, not F32"),
        ("model.safetensors", swap(b"[7,24]", b"[24,7]"), "has shape [24,7], not [7,24]"),
        ("photo.png", None, "No such file"),
        ("photo.png", half, "damaged"),
        ("photo.png", lambda _: b"not a picture", "not a JPEG or PNG"),
        ("photo.jpg", half, "damaged"),
    ],
)
def test_names_the_file_and_the_cause(run, folder, name, damage, cause):
    path = folder / name
    if damage is None:
        path.unlink()
    else:
        path.write_bytes(damage(path.read_bytes()))
    result = run("vit", folder, path if name.startswith("photo") else folder / "photo.png")
    assert result.returncode == 1
    assert result.stderr.startswith(f"vit: {path}: ")
    assert cause in result.stderr
