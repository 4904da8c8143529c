"""CompressAI's own models on lanewise. `tools/dev compressai` runs these."""

import copy
import os
import pickle
import subprocess
import sys
import types
from pathlib import Path

import frozen
import pytest
import torch
from compressai import ans, latent_codecs, layers, models
from compressai.entropy_models import (
    EntropyBottleneck,
    GaussianConditional,
    GaussianMixtureConditional,
)
from photographs import photograph, psnr, trained

import lanewise as lw
from lanewise.compressai import patch

IMAGE = photograph("astronaut", 64, 160, 64, 128)


@pytest.fixture(autouse=True)
def inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


class MixtureModel(models.CompressionModel):
    def __init__(self):
        super().__init__()
        self.g_a, self.g_s = torch.nn.Conv2d(3, 8, 4, 4), torch.nn.ConvTranspose2d(8, 3, 4, 4)
        self.h_a, self.h_s = torch.nn.Conv2d(8, 4, 2, 2), torch.nn.ConvTranspose2d(4, 72, 2, 2)
        self.entropy_bottleneck = EntropyBottleneck(4)
        self.mixture = GaussianMixtureConditional(K=3)

    def parameters_for(self, strings, shape):
        scales, means, logits = self.h_s(self.entropy_bottleneck.decompress(strings, shape)).chunk(
            3, 1
        )
        return 1 + 3 * scales.abs(), means, logits.unflatten(1, (3, 8)).softmax(1).flatten(1, 2)

    def compress(self, x):
        y = 9 * self.g_a(x)
        y[:, 5] = 0
        z = self.h_a(y)
        strings = self.entropy_bottleneck.compress(z)
        coded, _ = self.mixture.compress(y, *self.parameters_for(strings, z.shape[2:]))
        return {"strings": [coded, strings], "shape": z.shape[2:]}

    def decompress(self, strings, shape):
        y = self.mixture.decompress(*strings[0], *self.parameters_for(strings[1], shape))
        return {"x_hat": self.g_s(y)}


class RasterModel(models.SimpleVAECompressionModel):
    def __init__(self):
        super().__init__()
        self.g_a, self.g_s = torch.nn.Conv2d(3, 8, 16, 16), torch.nn.ConvTranspose2d(8, 3, 16, 16)
        hyper = EntropyBottleneck(4), torch.nn.Conv2d(8, 4, 1), torch.nn.Conv2d(4, 16, 1)
        raster = (
            GaussianConditional(None),
            torch.nn.Conv2d(32, 16, 1),
            layers.MaskedConv2d(8, 16, 3, 1, 1),
        )
        self.latent_codec = latent_codecs.HyperpriorLatentCodec(
            {
                "y": latent_codecs.RasterScanLatentCodec(*raster),
                "hyper": latent_codecs.HyperLatentCodec(*hyper),
            }
        )


MODELS = {
    "factorised": lambda: models.FactorizedPrior(16, 24),
    "hyperprior": lambda: models.ScaleHyperprior(16, 24),
    "mean-scale": lambda: models.MeanScaleHyperprior(16, 24),
    "autoregressive": lambda: models.JointAutoregressiveHierarchicalPriors(16, 24),
    "cheng2020": lambda: models.Cheng2020Attention(24),
    "checkerboard": lambda: models.Cheng2020AnchorCheckerboard(24),
    "elic": lambda: models.Elic2022Official(16, 24, [4, 8, 12]),
    "raster": RasterModel,
    "mixture": MixtureModel,
}


def prepared(model):
    model.eval()
    if isinstance(model, MixtureModel):
        model.entropy_bottleneck.update()
    else:
        *_, last = (m for m in model.g_a.modules() if isinstance(m, torch.nn.Conv2d))
        last.weight *= 30  # Untrained latents would all round to zero.
        model.update(models.get_scale_table(0.11, 16, 24))
    return model


def round_trip(model, image=IMAGE):
    coded = model.compress(image)
    return coded["strings"], model.decompress(coded["strings"], coded["shape"])["x_hat"]


def streams(strings):
    return [group[0] for group in strings]


def tags(strings):
    return {lw.rans.describe(stream).tag for stream in streams(strings)}


@pytest.mark.parametrize("name", MODELS)
def test_the_coder_alone_gives_the_same_reconstruction(name):
    stock = prepared(MODELS[name]())
    ours = patch(patch(copy.deepcopy(stock)), network=False)
    _, want = round_trip(stock)
    coded = ours.compress(IMAGE)
    assert tags(coded["strings"]) == {0}
    # Such a stream needs PyTorch's network and tables, however the model was patched.
    for model in (ours, patch(copy.deepcopy(stock))):
        assert torch.equal(model.decompress(coded["strings"], coded["shape"])["x_hat"], want)
    assert models.google.RansDecoder is ans.RansDecoder


@pytest.mark.parametrize("name", MODELS)
def test_the_network_agrees_with_pytorchs_and_leaves_the_model_alone(name):
    stock = prepared(MODELS[name]())
    ours = patch(copy.deepcopy(stock))
    strings, got = round_trip(ours)
    assert tags(strings) == {1}
    assert got.is_contiguous()
    state = ours.state_dict()
    assert state.keys() == stock.state_dict().keys()
    assert all(torch.equal(state[key], x) for key, x in stock.state_dict().items())
    assert psnr(got, round_trip(stock)[1] + 1e-9) > 60
    copies = [copy.deepcopy(ours)]
    if name not in ("cheng2020", "elic"):  # CompressAI's attention blocks cannot be pickled.
        copies.append(pickle.loads(pickle.dumps(ours)))
    for other in copies:
        again, pixels = round_trip(other)
        assert streams(again) == streams(strings)
        assert torch.equal(pixels, got)
    if name != "mixture":
        assert torch.equal(ours(IMAGE)["x_hat"], stock(IMAGE)["x_hat"])


ELSEWHERE = """
import pickle, sys, torch
from compressai.models import get_scale_table
from lanewise.compressai import patch
import test_models

image, cases = pickle.load(sys.stdin.buffer)
for name, state, strings, pixels in cases:
    model = patch(test_models.MODELS[name]().eval(), winograd=name == "checkerboard")
    model.load_state_dict(state)
    if name == "mixture":
        model.entropy_bottleneck.update(force=True)
    else:
        model.update(get_scale_table(0.11, 16, 24), force=True)
    with torch.inference_mode():
        again, decoded = test_models.round_trip(model, image)
    assert test_models.streams(again) == strings and torch.equal(decoded, pixels), name
"""


@pytest.mark.parametrize(
    ("isa", "threads"), [(lw.isas()[-1], 1), (lw.isas()[len(lw.isas()) // 2], 3)]
)
def test_streams_and_pixels_are_the_same_on_another_machine(isa, threads):
    cases = []
    for name, make in MODELS.items():
        model = patch(prepared(make()), winograd=name == "checkerboard")
        strings, pixels = round_trip(model)
        cases.append((name, model.state_dict(), streams(strings), pixels))
    other = {"LANEWISE_MAX_ISA": isa, "OMP_NUM_THREADS": str(threads)}
    other |= {"ONEDNN_MAX_CPU_ISA": "SSE41", "ATEN_CPU_CAPABILITY": "default"}
    subprocess.run(
        [sys.executable, "-c", ELSEWHERE],
        input=pickle.dumps((IMAGE, cases)),
        env=os.environ | other,
        cwd=Path(__file__).parent,
        check=True,
    )


@pytest.mark.parametrize("name", ["hyperprior", "autoregressive"])
def test_rate_and_psnr_on_photographs_are_stocks(name):
    stock = trained(MODELS[name](), 400)
    ours = patch(copy.deepcopy(stock))
    for other in ("rocket", "immunohistochemistry"):
        halves = photograph("astronaut"), photograph(other, 0, 0, 256, 512).mT
        image = torch.cat(halves, 3)
        results = [round_trip(model, image) for model in (stock, ours)]
        sizes = [sum(map(len, streams(strings))) for strings, _ in results]
        qualities = [psnr(pixels, image) for _, pixels in results]
        print(name, sizes, qualities)
        assert qualities[0] > 15
        assert sizes[1] == pytest.approx(sizes[0], rel=0.002)
        assert qualities[1] == pytest.approx(qualities[0], rel=0.002)


def test_a_wavefront_has_the_pixels_of_raster_order():
    stock = prepared(MODELS["autoregressive"]())

    class InRasterOrder(type(stock)):
        """A copy of a method is not CompressAI's own, so `patch` keeps its loop."""

        _compress_ar, _decompress_ar = (
            types.FunctionType(method.__code__, method.__globals__)
            for method in (type(stock)._compress_ar, type(stock)._decompress_ar)
        )

    serial = copy.deepcopy(stock)
    serial.__class__ = InRasterOrder
    (strings, got), (others, want) = round_trip(patch(stock)), round_trip(patch(serial))
    assert strings != others
    assert torch.equal(got, want)


def test_an_image_has_the_same_stream_in_any_batch():
    model = patch(prepared(MODELS["autoregressive"]()))
    (strings, pixels), (both, pair) = (
        round_trip(model),
        round_trip(model, torch.cat([IMAGE, 1 - IMAGE])),
    )
    assert streams(both) == streams(strings)
    assert torch.equal(pair[:1], pixels)


def test_the_frozen_stream_decodes_to_its_pixels():
    arrays, model = frozen.read(), frozen.new_model()
    model.load_state_dict({name: torch.from_numpy(x) for name, x in arrays.items()}, strict=False)
    pixels = patch(model).decompress([[arrays[name].tobytes()] for name in "yz"], (1, 2))["x_hat"]
    assert frozen.checksum(pixels) == arrays["crc"].view("uint32")[0]
    assert psnr(pixels, IMAGE) > 15  # One flat colour gives 11.


def test_decoding_follows_the_tag():
    stock = prepared(MODELS["cheng2020"]())
    tiled = patch(copy.deepcopy(stock), winograd=True)
    strings, want = round_trip(tiled)
    assert tags(strings) == {2}
    reader = patch(stock, network=False)
    assert torch.equal(reader.decompress(strings, (1, 2))["x_hat"], want)
    with pytest.raises(ValueError, match="tag is 0, but the network is running as for tag 2"):
        reader.decompress([strings[0], reader.compress(IMAGE)["strings"][1]], (1, 2))
    with pytest.raises(ValueError, match="tag is 9"):
        reader.decompress([[lw.rans.encode([1], None, 1.0, tag=9)]] * 2, (1, 2))
    with pytest.raises(ValueError, match="stream"):
        reader.decompress([[strings[0][0][:-3]], strings[1]], (1, 2))


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.nn.Conv2d(
            24, 24, 3, padding="same", dilation=2, groups=4, padding_mode="reflect"
        ),
        lambda: torch.nn.ConvTranspose2d(24, 24, 3, padding=1, groups=2),
        lambda: torch.nn.Sequential(
            torch.nn.Flatten(2), torch.nn.Conv1d(24, 24, 3, 1, 1), torch.nn.Unflatten(2, (4, 8))
        ),
        lambda: torch.nn.Sequential(
            torch.nn.Upsample(scale_factor=2, mode="bilinear"), torch.nn.AvgPool2d(3, 2, 1)
        ),
        lambda: torch.nn.Sequential(torch.nn.Upsample(scale_factor=2), torch.nn.MaxPool2d(2)),
        lambda: torch.nn.Sequential(torch.nn.LayerNorm(8), torch.nn.Linear(8, 8), torch.nn.GELU()),
        lambda: torch.nn.Sequential(torch.nn.PReLU(24), torch.nn.ReLU6(), torch.nn.Softmax(1)),
        lambda: layers.GDN1(24),
    ],
)
def test_other_layers_run_on_lanewise(make):
    stock = prepared(MODELS["factorised"]())
    stock.g_s.insert(0, make())
    assert psnr(round_trip(patch(copy.deepcopy(stock)))[1], round_trip(stock)[1] + 1e-9) > 100


@pytest.mark.parametrize("layer", [torch.nn.GroupNorm(2, 16), torch.nn.Mish(), torch.nn.Dropout()])
def test_a_layer_that_lanewise_lacks_is_refused_by_name(layer):
    model = prepared(MODELS["hyperprior"]())
    model.h_s[1] = layer
    with pytest.raises(ValueError, match=rf"in h_s.1 \({type(layer).__name__}\)"):
        patch(model).compress(IMAGE)
    assert tags(patch(model.eval(), network=False).compress(IMAGE)["strings"]) == {0}


def test_bad_images_are_refused():
    model = patch(prepared(MODELS["autoregressive"]()))
    with pytest.raises(ValueError, match="pad the image to a multiple of 64"):
        model.compress(IMAGE[..., :100])
    with pytest.raises(ValueError, match="not finite"):
        model.compress(IMAGE / 0)
    with pytest.raises(ValueError, match="update"):
        patch(MODELS["hyperprior"]()).compress(IMAGE)


def test_other_parameters_raise_rather_than_decode_wrongly():
    model = patch(prepared(MixtureModel()))
    coded = model.compress(IMAGE)
    model.h_s.bias += 0.01
    with pytest.raises(ValueError, match="the model differs"):
        model.decompress(coded["strings"], coded["shape"])


def test_a_mixture_of_zeros_round_trips():
    mixture, y, ones = (
        patch(GaussianMixtureConditional(K=2)),
        torch.zeros(1, 3, 2, 2),
        torch.ones(1, 6, 2, 2),
    )
    coded, _ = mixture.compress(y, ones, ones, ones)
    assert torch.equal(mixture.decompress(*coded, ones, ones, ones), y)
