"""Whole models give one result, with the runtime itself on emulated CPUs.

`tools/dev onnxruntime models` builds what LANEWISE_BUILDS holds: for each architecture, the program
run_strictly, the plug-in, and PyPI's runtime.
"""

import os
import subprocess
from pathlib import Path

import onnx
import pytest

import lanewise as lw
from bench import onnx_models
from tests.harness.arm_root import make_arm_root

if "LANEWISE_BUILDS" not in os.environ:
    pytest.skip("LANEWISE_BUILDS is not set", allow_module_level=True)
BUILDS = Path(os.environ["LANEWISE_BUILDS"])
MACHINES = {
    "Nehalem": ("default", "qemu-x86_64 -cpu Nehalem,check=off"),
    "Haswell": ("default", "qemu-x86_64 -cpu Haswell,check=off"),
    "Neoverse N1": ("aarch64", "qemu-aarch64 -L arm -cpu neoverse-n1"),
}
SIZES = {
    "resnet18": (40,),
    "resnet50": (32,),
    "resnet50-int8": (32,),
    "dinov2-short": (28,),
    "whisper-encoder-short": (16,),
    "piper": (1,),
} | {f"minilm{kind}": (1, 5) for kind in ("", "-4bit", "-4bit-f32", "-int8", "-qdq")}


@pytest.mark.parametrize("name", SIZES)
def test_every_machine_gives_this_ones_bits(name, tmp_path, subtests):
    feeds = onnx_models.feeds(name, *SIZES[name])
    expected = lw.onnxruntime.session(onnx_models.path(name), strict=True).run(None, feeds)[0]
    assert expected.std() > 0

    model = onnx.load(onnx_models.path(name))
    model.graph.initializer.extend(onnx.numpy_helper.from_array(x, key) for key, x in feeds.items())
    onnx.save(model, tmp_path / "model.onnx")
    make_arm_root(tmp_path / "arm", "/usr/aarch64-linux-gnu")
    for machine, (preset, emulator) in MACHINES.items():
        build = BUILDS / preset
        (runtime,) = build.glob("wheel/onnxruntime/capi/libonnxruntime.so*")
        plugin = build / "integrations/onnxruntime/liblanewise_onnxruntime.so"
        command = [*emulator.split(), build / "bin/run_strictly", runtime, plugin, "model.onnx"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
        with subtests.test(machine):
            assert result.returncode == 0, result.stderr.decode()
            assert result.stdout == expected.tobytes()
    (tmp_path / "model.onnx").unlink()
