"""CompressAI's own models on lanewise's coders. `tools/dev compressai` runs these."""

import copy
import pickle

import pytest
import torch
from compressai import ans, models
from compressai.entropy_models import EntropyBottleneck, GaussianMixtureConditional

from lanewise.compressai import patch

IMAGE = torch.rand(1, 3, 64, 128, generator=torch.Generator().manual_seed(0))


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


def prepared(model):
    model.eval()
    if isinstance(model, MixtureModel):
        model.entropy_bottleneck.update()
    else:
        *_, last = (m for m in model.g_a.modules() if isinstance(m, torch.nn.Conv2d))
        last.weight *= 30  # Untrained latents would all round to zero.
        model.update()
    return model


def round_trip(model):
    coded = model.compress(IMAGE)
    return coded["strings"], model.decompress(coded["strings"], coded["shape"])["x_hat"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: models.ScaleHyperprior(16, 24),
        lambda: models.MeanScaleHyperprior(16, 24),
        lambda: models.JointAutoregressiveHierarchicalPriors(16, 24),
        lambda: models.Cheng2020AnchorCheckerboard(24),
        MixtureModel,
    ],
)
def test_a_patched_model_gives_the_same_reconstruction(make):
    stock = prepared(make())
    ours = patch(patch(copy.deepcopy(stock)))
    want_strings, want = round_trip(stock)
    for model in (ours, copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))):
        strings, got = round_trip(model)
        assert torch.equal(got, want)
        assert all(
            mine[0][0] == 1 and mine[0] != theirs[0]
            for mine, theirs in zip(strings, want_strings, strict=True)
        )
    assert ours.state_dict().keys() == stock.state_dict().keys()
    assert models.google.RansDecoder is ans.RansDecoder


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
