"""Entropy coding of integer symbols, in streams that decode on any machine.

Symbols have any shape and any integer type, and each must fit in int32. They are coded in row-major
order. A mixture's `means`, `scales` and `weights` are floats that broadcast to (K, *symbols.shape),
with K from 1 to 8; float64 is rounded to float32. Symbol s has the mass from s - 1/2 to s + 1/2.
Weights are normalised, and None means equal ones.

NaN, a negative scale or weight, a damaged stream, and parameters that are not the encoder's bit for
bit raise ValueError. So does encoding with a mean beyond 2 ** 22, or with scales that add up to
more than 2 ** 16, or for a logistic 2 ** 15, unless their components have hardly any weight.
"""

from ._rans import (
    Decoder,
    Encoder,
    Info,
    Tables,
    bound,
    cost,
    cost_indexed,
    decode,
    decode_indexed,
    describe,
    encode,
    encode_indexed,
)

__all__ = [
    "Decoder",
    "Encoder",
    "Info",
    "Tables",
    "bound",
    "cost",
    "cost_indexed",
    "decode",
    "decode_indexed",
    "describe",
    "encode",
    "encode_indexed",
]
