"""What a benchmark case is, and how to put one to ONNX Runtime."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
import onnxruntime

import lanewise as lw
from bench.timing import Run as Run

Array = npt.NDArray[Any]


@dataclass(frozen=True)
class Case:
    op: str
    shape: str
    outputs: int
    # Takes a device, and whether to shrink the problem to nothing, which leaves each library's cost
    # of a call. Gives each library's run, with lanewise's first.
    prepare: Callable[[lw.Device, bool], dict[str, Run]]
    flops: float = 0
    # The most that a peer's errors may sum to, as a share of the outputs' magnitudes. One element
    # may be out by ten times that share of its own magnitude plus the mean one.
    tolerance: float = 1e-5
    rounds_to_codes: bool = False  # Then one element may be out by 1, since ties may go either way.
    whole_call: bool = False  # Then the cost of a call is not subtracted.


def aligned(values: Array) -> Array:
    """A copy that starts on a cache line, as a runtime's tensors do."""
    memory = np.empty(values.nbytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    result = memory[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    result[...] = values
    return result


def uniform(shape: tuple[int, ...], reach: float, seed: int = 0) -> Array:
    unit = np.random.default_rng(seed).random(shape, np.float32)
    return aligned((unit - np.float32(0.5)) * np.float32(2 * reach))


def onnx_run(
    op: str, x: Array, constants: list[list[Array]], y: Array, threads: int, **attributes: Any
) -> Run:
    """A model with one node for each list of constants. They share x, and the last writes y."""
    helper = onnx.helper

    def describe(name: str, array: Array) -> Any:
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        return helper.make_tensor_value_info(name, kind, array.shape)

    names = [[f"c{i}_{j}" for j in range(len(own))] for i, own in enumerate(constants)]
    stored = [
        onnx.numpy_helper.from_array(c, f"c{i}_{j}")
        for i, own in enumerate(constants)
        for j, c in enumerate(own)
    ]
    outputs = [f"y{i}" for i in range(len(constants))]
    nodes = [
        helper.make_node(op, ["x", *own], [out], **attributes)
        for own, out in zip(names, outputs, strict=True)
    ]
    graph = helper.make_graph(
        nodes, op, [describe("x", x)], [describe(out, y) for out in outputs], stored
    )
    sets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=sets, ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, x.dtype, x.shape, x.ctypes.data)
    spare = np.empty_like(y)
    for out in outputs:
        to = y if out == outputs[-1] else spare
        binding.bind_output(out, "cpu", 0, y.dtype, y.shape, to.ctypes.data)

    def run(x: Array = x, spare: Array = spare) -> Array:  # The defaults keep these alive.
        session.run_with_iobinding(binding)
        return y

    return run
