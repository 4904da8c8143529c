"""Entropy coding of int32 symbols, in streams that decode on any machine.

A mixture's `means`, `scales` and `weights` are floats that broadcast to (K, n), with K from 1 to 8.
Symbol s has the mass from s - 1/2 to s + 1/2. Weights are normalised, and None means equal ones.
Any int32 can be coded. NaN, a negative scale or weight, a damaged stream, and parameters that are
not the encoder's bit for bit raise ValueError.

The number of symbols to decode is the length of the parameters, or of `out`.
"""

from ._rans import (
    Decoder,
    Encoder,
    Tables,
    bound,
    cost,
    cost_indexed,
    decode,
    decode_indexed,
    encode,
    encode_indexed,
)

__all__ = [
    "Decoder",
    "Encoder",
    "Tables",
    "bound",
    "cost",
    "cost_indexed",
    "decode",
    "decode_indexed",
    "encode",
    "encode_indexed",
]
