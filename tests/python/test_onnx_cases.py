"""The ONNX project's operator cases, from the folder that LANEWISE_TEST_DATA names."""

import os
from pathlib import Path

import numpy as np
import pytest

import lanewise as lw

onnx = pytest.importorskip("onnx")
if "LANEWISE_TEST_DATA" not in os.environ:
    pytest.skip("LANEWISE_TEST_DATA is not set", allow_module_level=True)
CASES = Path(os.environ["LANEWISE_TEST_DATA"], "onnx-node")


def layer_normalization(x, scale, bias=None, *, axis=-1, epsilon=1e-5):
    return lw.layer_norm(x, scale, bias, epsilon, axis, return_stats=True)


def rms_normalization(x, scale, *, axis=-1, epsilon=1e-5):
    return lw.rms_norm(x, scale, epsilon, axis)


def gemm(a, b, c=None, *, alpha=1.0, beta=1.0, transA=0, transB=0):
    a, b = a.T if transA else a, b.T if transB else b
    if c is None:
        return lw.gemm(a, b, alpha)
    return lw.gemm(a, b, alpha, beta, out=np.broadcast_to(c, (len(a), b.shape[1])).copy())


def matmul_integer(a, b, a_zero, b_zero):
    return lw.gemm(a, b, a_zero_point=a_zero, b_zero_point=b_zero)


def qlinear_matmul(a, a_scale, a_zero, b, b_scale, b_zero, scale, zero):
    multiplier = np.float32(a_scale) * np.float32(b_scale) / np.float32(scale)
    return lw.gemm(
        a, b, a_zero_point=a_zero, b_zero_point=b_zero, scale=multiplier, out_zero_point=zero
    )


def convolve(x, w, x_zero, w_zero, pads=0, **ending):
    """ONNX puts channels first, which is a matter of strides."""
    f = lw.pack_filter(w.transpose(0, 2, 3, 1), 8, 8, zero_point=w_zero)
    y = lw.conv2d(x.transpose(0, 2, 3, 1), f, padding=pads, zero_point=int(x_zero), **ending)
    return y.transpose(0, 3, 1, 2)


def conv_integer(x, w, x_zero=0, w_zero=None, **attributes):
    return convolve(x, w, x_zero, w_zero, **attributes)


def qlinear_conv(x, x_scale, x_zero, w, w_scale, w_zero, scale, zero):
    ending = {"returns": "codes", "code_zero_point": int(zero), "code_dtype": zero.dtype}
    return convolve(x, w, x_zero, w_zero, scale=x_scale * w_scale / scale, **ending)


def attention(q, k, v, mask=None, *, scale=None, is_causal=0):
    return lw.attention(q, k, v, scale, mask, is_causal, causal_offset=0 if is_causal else None)


OPS = {
    "attention": attention,
    "convinteger": conv_integer,
    "qlinearconv": qlinear_conv,
    "gemm": gemm,
    "matmul": lw.gemm,
    "matmulinteger": matmul_integer,
    "qlinearmatmul": qlinear_matmul,
    "softmax": lw.softmax,
    "logsoftmax": lw.log_softmax,
    "layer_normalization": layer_normalization,
    "rms_normalization": rms_normalization,
}


def tensors(case, kind):
    paths = sorted(case.glob(f"test_data_set_0/{kind}_*.pb"))
    return [onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


@pytest.mark.parametrize("name", OPS)
def test_onnx_cases(name):
    cases = sorted([*CASES.glob(f"test_{name}"), *CASES.glob(f"test_{name}_*")])
    assert cases
    for case in cases:
        (node,) = onnx.load(case / "model.onnx").graph.node
        attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        results = OPS[name](*tensors(case, "input"), **attributes)
        results = results if isinstance(results, tuple) else (results,)
        for got, want in zip(results, tensors(case, "output"), strict=True):
            assert (got.dtype, got.shape) == (want.dtype, want.shape), case.name
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=2e-6, err_msg=case.name)
