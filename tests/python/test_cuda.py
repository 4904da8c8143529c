"""On a GPU or the host shim, where the package was built with either."""

import contextlib
import gc
import pickle
import sys
import types

import numpy as np
import pytest

import lanewise as lw

needs_gpu = pytest.mark.skipif(lw.devices() == ["cpu"], reason="no GPU")
PER_THREAD = 2
rng = np.random.default_rng(0)


def floats(*shape):
    return rng.standard_normal(shape, np.float32)


class Foreign:
    """Another library's tensor, as far as lanewise can tell."""

    def __init__(self, array):
        self.array = array
        self.streams = []

    def __dlpack__(self, **options):
        self.streams.append(options.get("stream"))
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_a_missing_gpu_is_named():
    with pytest.raises(ValueError, match=r"no CUDA|no NVIDIA driver|the GPUs are 0 to"):
        lw.Device("cuda:99")
    with pytest.raises(ValueError, match="are for the CPU"):
        lw.Device("cuda:0", threads=2)
    with pytest.raises(ValueError, match="takes no stream"):
        lw.Device(stream=5)


def every_op(on):
    x, w = (
        on.put(np.sin(np.arange(240, dtype=np.float32)).reshape(6, 40)),
        on.put(np.eye(40, 9, dtype=np.float32) + 0.25),
    )
    yield lw.pow(lw.exp(x, device=on), 1.5, device=on)
    yield lw.convert(x, np.float16, device=on)
    yield lw.softmax(x, mask=[True] * 39 + [False], device=on)
    yield from lw.layer_norm(x, bias=0.5, return_stats=True, device=on)
    yield lw.gemm(x, lw.pack(w, device=on), bias=[1.0] * 9, activation="gelu", device=on)
    yield lw.attention(x, x, x, causal=True, key_ranges=[1, 5], query_ranges=[1, 5], device=on)
    low = lw.quantize(w, device=on)
    yield lw.gemm(x, low, device=on)
    yield low.dequantize([3, 1], device=on)
    image = lw.quantize_linear(
        on.put(np.arange(100, dtype=np.float32).reshape(1, 5, 5, 4)), 30.0, bits=2, device=on
    )
    codes, scales = lw.quantize_filter(
        on.put(np.cos(np.arange(108, dtype=np.float32)).reshape(3, 3, 3, 4)), device=on
    )
    yield lw.conv2d(image, lw.pack_filter(codes, device=on), padding=1, scale=scales, device=on)


@needs_gpu
def test_only_the_device_changes():
    gpu, cpu = lw.Device("cuda:0"), lw.Device()
    for got, want in zip(every_op(gpu), every_op(cpu), strict=True):
        assert isinstance(got, lw.GpuArray)
        assert (got.shape, got.dtype, got.device) == (want.shape, want.dtype, gpu)
        assert gpu.get(got).tobytes() == cpu.get(want).tobytes()


@needs_gpu
def test_streams_are_ordered_through_dlpack():
    first, second = lw.Device("cuda:0"), lw.Device("cuda:0", stream=PER_THREAD)
    x = floats(300)
    foreign = Foreign(lw.exp(first.put(x), device=first))
    out = Foreign(second.put(np.zeros(300, np.float32)))
    assert lw.log(foreign, out=out, device=second) is out
    assert foreign.streams == out.streams == [PER_THREAD]
    np.testing.assert_array_equal(out.array.numpy(), lw.log(lw.exp(x)))
    # Our own arrays cross streams in the same way.
    crossed = lw.sin(lw.cos(second.put(x), device=second), device=first)
    np.testing.assert_array_equal(crossed.numpy(), lw.sin(lw.cos(x)))


@needs_gpu
def test_inputs_outlive_the_work_that_is_queued():
    first, second = lw.Device("cuda:0"), lw.Device("cuda:0", stream=PER_THREAD)
    x = floats(1000)
    want = lw.exp(x)
    y = lw.exp(Foreign(first.put(x)), device=second)
    x[:] = 0
    gc.collect()
    first.synchronize()
    np.testing.assert_array_equal(y.numpy(), want)


@needs_gpu
def test_dlpack_refuses_what_it_cannot_do():
    array = lw.Device("cuda:0").put(floats(3))
    assert array.__dlpack_device__() == (2, 0)
    assert "versioned" in repr(array.__dlpack__(stream=-1, max_version=(1, 0)))
    with pytest.raises(ValueError, match="stream must be"):
        array.__dlpack__(stream=0)
    with pytest.raises(BufferError, match="only where it lies"):
        array.__dlpack__(dl_device=(1, 0))


@needs_gpu
def test_memory_of_another_device_is_refused():
    gpu = lw.Device("cuda:0")
    x = floats(4, 4)
    with pytest.raises(ValueError, match="x is on cpu:0 but the device is cuda:0"):
        lw.exp(x, device=gpu)
    with pytest.raises(ValueError, match="x is on cuda:0 but the device is cpu:0"):
        lw.exp(gpu.put(x))
    with pytest.raises(ValueError, match="b is on cpu:0 but the device is cuda:0"):
        lw.gemm(gpu.put(x), lw.pack(x), device=gpu)


@needs_gpu
def test_weights_move_between_devices_and_files(tmp_path):
    gpu = lw.Device("cuda:0")
    a, b = floats(3, 64), floats(64, 20)
    weights = lw.quantize(b)
    want = lw.gemm(a, weights)
    weights.to(gpu).save(tmp_path / "w")
    loaded = pickle.loads(pickle.dumps(lw.load(tmp_path / "w", device=gpu)))
    np.testing.assert_array_equal(lw.gemm(gpu.put(a), loaded, device=gpu).numpy(), want)
    np.testing.assert_array_equal(lw.gemm(a, loaded.to(lw.Device())), want)
    b[5, 5] = np.nan
    with pytest.raises(ValueError, match="element 105 of b is not finite"):
        lw.quantize(gpu.put(b), device=gpu)


@needs_gpu
def test_rans_gives_the_cpus_bytes_and_raises_at_once():
    gpu = lw.Device("cuda:0")
    symbols, means = rng.integers(-5, 5, 500, np.int32), floats(500)
    there = gpu.put(symbols), gpu.put(means), 3.0
    data = lw.rans.encode(*there, device=gpu)
    assert data == lw.rans.encode(symbols, means, 3.0)
    assert lw.rans.cost(*there, device=gpu) == lw.rans.cost(symbols, means, 3.0)
    np.testing.assert_array_equal(lw.rans.decode(data, *there[1:], device=gpu).numpy(), symbols)
    encoder = lw.rans.Encoder(device=gpu)
    encoder.encode(*there)
    decoder = lw.rans.Decoder(encoder.finish(), device=gpu)
    with pytest.raises(ValueError, match="the model differs"):
        decoder.decode(there[1], 4.0)
    np.testing.assert_array_equal(decoder.decode(*there[1:]).numpy(), symbols)
    decoder.finish()
    with pytest.raises(ValueError, match="truncated"):
        lw.rans.Decoder(data[:-1], device=gpu)


@needs_gpu
def test_a_dropped_array_outlasts_another_streams_work():
    first, second = lw.Device("cuda:0"), lw.Device("cuda:0", stream=PER_THREAD)
    x = floats(100)
    for wait in (first.synchronize, lambda: first.put(x)):
        y = lw.exp(first.put(x), device=second)
        gc.collect()
        wait()
        np.testing.assert_array_equal(y.numpy(), lw.exp(x))


def test_a_pytorch_tensor_is_exported_with_its_own_gpu_current(monkeypatch):
    current = ["cuda:0"]

    @contextlib.contextmanager
    def switch(device):
        current.append(device)
        yield
        current.pop()

    class Tensor(Foreign):
        is_cuda, device = True, "cuda:1"
        is_neg = is_conj = staticmethod(lambda: False)

        def __dlpack__(self, **options):
            if current[-1] != self.device:
                raise BufferError("Can't export tensors on a different CUDA device index")
            return super().__dlpack__(**options)

    torch = types.SimpleNamespace(Tensor=Tensor, cuda=types.SimpleNamespace(device=switch))
    monkeypatch.setitem(sys.modules, "torch", torch)
    device, x = lw.Device(lw.devices()[-1]), floats(5)
    y = lw.exp(Tensor(device.put(x)), device=device)
    np.testing.assert_array_equal(device.get(y), lw.exp(x))
    assert current == ["cuda:0"]
