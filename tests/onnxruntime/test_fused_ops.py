"""The com.microsoft operators of saved, optimised models give the stock provider's results."""

import itertools

import numpy as np
import pytest
from plugin import compare, normal

CONSTANTS = {"w": normal(12, 12) / 4, "gain": normal(12), "shift": -normal(12)}
CONSTANTS |= {"filter": normal(5, 5, 3) / 4, "qkv": normal(12, 36) / 4, "biases": normal(36)}
CONSTANTS |= {
    "ends": np.int32([5, 2]),
    "spans": np.int32([5, 4, 1, 0]),
    "added": normal(1, 3, 5, 5),
}
CONSTANTS |= {"flags": np.int32([[1, 1, 0, 1, 0], [0] * 5]), "pairs": np.int32([np.tri(5)] * 2)}


@pytest.mark.parametrize(
    "node",
    [
        "y = ms.Gelu(x)",
        "y = ms.BiasGelu(x, shift)",
        "y = ms.FastGelu(x, shift)",
        "y = ms.QuickGelu(x)",
        "y = ms.QuickGelu<alpha=1.0>(x)",
        "y = SimplifiedLayerNormalization<epsilon=0.1>(x, gain)",
        "y = ms.SkipLayerNormalization(x, x, gain, shift, gain)",
        "n, m, v, s = ms.SkipLayerNormalization(x, x, gain) y = Mul(n, s)",
        "y = ms.SkipSimplifiedLayerNormalization<epsilon=0.1>(x, x, gain, shift)",
        'y = ms.FusedConv<activation="Relu", pads=[1,1]>(x, filter, , x)',
        'y = ms.FusedConv<activation="Clip", activation_params=[0.0,0.5]>(x, filter)',
        'y = ms.FusedConv<activation="HardSigmoid", activation_params=[0.3,0.4]>(x, filter)',
        'f = Flatten<axis=2>(x) y = ms.FusedGemm<activation="Tanh", transB=1>(f, w, shift)',
        """f = Flatten<axis=2>(x)
        y = ms.FusedGemm<activation="LeakyRelu", activation_alpha=0.3>(f, w)""",
        "y = ms.Attention<num_heads=3>(x, qkv, biases)",
        "y = ms.Attention<num_heads=3, unidirectional=1, scale=0.3>(x, qkv, biases, ends)",
        "y = ms.Attention<num_heads=3>(x, qkv, biases, spans, , added)",
        "y = ms.Attention<num_heads=3, mask_filter_value=-30.0>(x, qkv, biases, flags)",
        "y = ms.Attention<num_heads=2, qkv_hidden_sizes=[8,8,20]>(x, qkv, biases, pairs)",
        "y = ms.MultiHeadAttention<num_heads=3>(x, x, x)",
        "y = ms.MultiHeadAttention<num_heads=3>(x, x, x, biases, ends, added)",
    ],
)
def test_each_gives_the_stock_result(node):
    compare(node.replace("ms.", "com.microsoft."), constants=CONSTANTS, x=normal(2, 5, 12))


@pytest.mark.parametrize("flags", itertools.product([0, 1], repeat=4))
def test_a_fused_product_transposes_as_the_runtime_does(flags):
    given = "transA={}, transB={}, transBatchA={}, transBatchB={}".format(*flags)
    a = normal(3, 3, 3, 3)
    compare(f"y = com.microsoft.FusedMatMul<alpha=0.5, {given}>(a, b)", a=a, b=a + 1)


@pytest.mark.parametrize("more", ["", ", mask", ", mask, places"])
def test_embeddings_are_summed_and_normalised(more):
    nodes = f"""n, i, s = com.microsoft.EmbedLayerNormalization(
        ids, kinds, w, w, w, gain, shift{more})
        f = Cast<to=1>(i) t = Transpose(n) u = Transpose(s) y = Sum(t, u, f)"""
    ids = np.int32([[3, 1, 4], [1, 5, 9]])
    feeds = {
        "ids": ids,
        "kinds": ids % 2,
        "mask": np.int32([[1, 1, 0], [1, 0, 0]]),
        "places": ids + 2,
    }
    compare(nodes, constants=CONSTANTS, **feeds)
