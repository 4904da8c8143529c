import ctypes
import math
import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import lanewise as lw


def ones(*shape):
    return np.ones(shape, np.float32)


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class OldDlpack(OnlyDlpack):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDlpack, OldDlpack, lambda a: a.view(np.recarray)])
def test_any_strides_are_used_in_place(wrap):
    x = np.random.default_rng(0).standard_normal((600, 800), np.float32)[::-2, 1::3].T
    want = lw.softmax(x.copy())
    memory = np.zeros((267, 600), np.float32)
    out = wrap(memory[:, ::2])
    tracemalloc.start()
    assert lw.softmax(wrap(x), out=out) is out
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 4
    np.testing.assert_array_equal(memory[:, ::2], want)
    assert not memory[:, 1::2].any()


def test_read_only_broadcast_and_unaligned_inputs_work():
    unaligned = np.frombuffer(bytes(17), np.float32, offset=1)
    field = np.zeros(4, [("pad", "u1"), ("x", "f4")])["x"]
    broadcast = np.broadcast_to(np.float32(0), 4)
    for x in (unaligned, field, broadcast, OnlyDlpack(broadcast), OnlyDlpack(unaligned)):
        assert lw.softmax(x).tolist() == [0.25] * 4


def test_pytorch_tensors_are_used_in_place():
    torch = pytest.importorskip("torch")
    x = torch.randn(5, 40).T
    want = torch.softmax(x, -1)
    assert lw.softmax(x, out=x) is x
    torch.testing.assert_close(x, want)
    with pytest.raises(ValueError, match="x cannot be shared through DLPack"):
        lw.softmax(torch.ones(3, requires_grad=True))
    with pytest.raises(TypeError, match="a is i32"):
        lw.gemm(x.int(), x.T)


def test_lists_and_scalars_work():
    assert lw.softmax([[1, 1], [2.5, -math.inf]]).tolist() == [[0.5, 0.5], [1, 0]]
    assert lw.gemm([1, 2], (3, 4), bias=1) == 12
    assert type(lw.exp(np.float32(0))) is np.float32
    assert lw.softmax([]).shape == (0,)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: lw.softmax(np.ones(3)), TypeError, "softmax: x is f64"),
        (lambda: lw.softmax(np.ones(3, np.int64)), TypeError, "x is int64"),
        (lambda: lw.softmax(OnlyDlpack(np.ones(3, complex))), TypeError, "x has an element type"),
        (lambda: lw.softmax([0.1, 0.2]), TypeError, "x holds numbers that float32 would round"),
        (lambda: lw.softmax([1e300]), TypeError, "x holds numbers"),
        (lambda: lw.softmax([2**53 + 1]), TypeError, "x holds numbers"),
        (lambda: lw.softmax([[1], [1, 2]]), ValueError, "x is not an array"),
        (lambda: lw.softmax(None), TypeError, "x must be an array, not NoneType"),
        (lambda: lw.exp(lw.pack(ones(2, 2))), TypeError, "x must be an array, not PackedWeights"),
        (lambda: lw.softmax("text"), TypeError, "x is <U4"),
        (lambda: lw.softmax(np.ma.array(ones(3))), TypeError, "x is a masked array"),
        (lambda: lw.softmax(ones(*[1] * 9)), ValueError, "x has 9 axes"),
        (lambda: lw.softmax(ones(3).astype(">f4")), ValueError, "x has a non-native byte order"),
        (lambda: lw.softmax(ones(3), axis=1), ValueError, "axis is 1"),
        (lambda: lw.softmax(ones(3), axis=2**40), ValueError, "axis is 1099511627776"),
        (lambda: lw.softmax(ones(3), axis=0.5), TypeError, "axis must be an integer"),
        (lambda: lw.softmax(ones(3), scale="1"), TypeError, "scale must be a real number"),
        (lambda: lw.softmax(ones(3), scale=1e-60), ValueError, "scale is 1e-60"),
        (lambda: lw.softmax(ones(3), out=ones(4)), ValueError, "out is 4 but x is 3"),
        (lambda: lw.softmax(ones(3), out=np.ones(3)), TypeError, "out is f64"),
        (lambda: lw.softmax(ones(3), out=[0, 0, 0]), TypeError, "out must be an array"),
        (lambda: lw.softmax(ones(3), out=ones(3).astype(">f4")), ValueError, "out has a non-nat"),
        (lambda: lw.softmax(ones(3), out=read_only(ones(3))), ValueError, "out is read-only"),
        (lambda: lw.exp(ones(3), out=OnlyDlpack(read_only(ones(3)))), ValueError, "out is read-o"),
        (lambda: lw.exp(x := ones(3), out=x[::-1]), ValueError, "out overlaps x"),
        (lambda: lw.exp(ones(3), device="cpu"), TypeError, "device must be a lanewise.Device"),
        (lambda: lw.layer_norm(ones(3), ones(4)), ValueError, "weight is 4"),
        (lambda: lw.gemm(ones(2, 3), ones(4, 5)), ValueError, "a is 2x3, b is 4x5"),
        (lambda: lw.gemm(2, ones(4, 5)), ValueError, "a has rank 0"),
        (lambda: lw.gemm(ones(2, 3), ones(3), out=ones(3)), ValueError, "out does not have"),
        (lambda: lw.gemm(ones(3), ones(3), beta=1), ValueError, "beta scales out"),
        (lambda: lw.gemm(ones(3).astype(ml_dtypes.bfloat16), np.ones(3)), TypeError, "b is f64"),
        (lambda: lw.gemm(ones(3), ones(3), dtype="f32"), TypeError, "dtype is 'f32', which is no"),
        (lambda: lw.attention(*[ones(2, 3)] * 3, window=0), ValueError, "window is 0 but must be"),
        (lambda: lw.pack(ones(3)), ValueError, "b has rank 1"),
        (lambda: lw.Device("tpu"), ValueError, "name is 'tpu', which is no device"),
        (lambda: lw.Device(isa="mmx"), ValueError, 'isa is "mmx"'),
        (lambda: lw.Device(threads=0), ValueError, "threads is 0"),
    ],
)
def test_a_refusal_names_the_argument(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_tensor_on_another_device_is_refused():
    class OnGpu(OldDlpack):
        def __dlpack__(self, stream=None):
            capsule = super().__dlpack__()
            pointer = ctypes.pythonapi.PyCapsule_GetPointer
            pointer.restype, pointer.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
            # The device's type follows the data pointer, and 2 is CUDA.
            ctypes.c_int.from_address(pointer(capsule, b"dltensor") + 8).value = 2
            return capsule

    with pytest.raises(ValueError, match="x is on cuda:0 but the device is cpu:0"):
        lw.softmax(OnGpu(ones(3)))
