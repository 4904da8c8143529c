"""The ONNX project's own operator cases, as its package makes them."""

import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.case import node as node_cases
from plugin import anchored, left, session

OPS = """Abs Acos Acosh Add Asin Asinh Atan Atanh Attention AveragePool BatchNormalization Cast Ceil
    Celu Clip Concat ConstantOfShape Conv ConvInteger ConvTranspose Cos Cosh DequantizeLinear Div
    DynamicQuantizeLinear Elu Erf Exp Expand Flatten Floor Gather Gelu Gemm GlobalAveragePool
    GlobalMaxPool GroupNormalization HardSigmoid HardSwish Identity InstanceNormalization IsNaN
    LayerNormalization LeakyRelu Log LogSoftmax LpNormalization MatMul MatMulInteger Max MaxPool
    Mean Min Mish Mul Neg PRelu Pad Pow QLinearConv QLinearMatMul QuantizeLinear RMSNormalization
    Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin
    ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize Round Selu Shape Sigmoid Sin Sinh Slice
    Softmax Softplus Softsign Split Sqrt Squeeze Sub Sum Swish Tan Tanh Transpose Unsqueeze Upsample
    Where"""


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [x for x in node_cases.collect_testcases() if len(x.model.graph.node) == 1]


def array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


@pytest.mark.parametrize("constants", [False, True])
@pytest.mark.parametrize("op", OPS.split())
def test_each_case_that_is_taken_gives_onnxs_result(cases, op, constants, subtests):
    taken = 0
    for case in (x for x in cases if x.model.graph.node[0].op_type == op):
        if not all(x.type.HasField("tensor_type") for x in case.model.graph.output):
            continue
        ((inputs, outputs),) = case.data_sets
        model = anchored(case.model)
        for opset in model.opset_import:
            opset.version = min(opset.version, 28)  # The newest that the plug-in knows.
        feeds = {
            x.name: np.asarray(array(v)) for x, v in zip(model.graph.input, inputs, strict=True)
        }
        if constants:
            model.ir_version = max(model.ir_version, 4)  # Before that, all are inputs.
            for name in list(feeds)[1:]:
                model.graph.initializer.append(onnx.numpy_helper.from_array(feeds.pop(name), name))
            del model.graph.input[1:]
        try:
            ours = session(model, {}, optimize=False)
        except Exception as error:
            assert "lanewise:" not in str(error), case.name  # The runtime lacks its opset or types.
            continue
        if left(ours):
            continue
        taken += 1
        with subtests.test(case.name):
            for got, want in zip(ours.run(None, feeds), map(array, outputs), strict=False):
                assert (got.dtype, got.shape) == (want.dtype, want.shape)
                np.testing.assert_allclose(
                    got, want, rtol=case.rtol * (got.dtype.kind == "f"), atol=1e-5
                )
    assert taken > 0
