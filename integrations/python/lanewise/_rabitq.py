"""The calls of `lanewise.rabitq`."""

from . import _core
from ._arrays import Input, Output, Result
from ._device import Device, resolve
from ._options import choice, flag, integer, real
from ._packed import Codes

_METRICS = {"squared_distance": 0, "inner_product": 1}


def encode(
    vectors: Input,
    bits: int = 1,
    seed: int = 0,
    *,
    centre: Input | None = None,
    device: Device | None = None,
) -> Codes:
    """Encodes `vectors`, of shape (count, dimensions), in 1 to 8 bits a dimension.

    `seed` picks the rotation. Errors grow with the distance from `centre`, which by default is the
    vectors' mean. With one that is given, a vector's code does not depend on the others.
    """
    on = resolve(device)
    if (unsigned := integer("seed", seed, 65)) < 0:
        raise ValueError(f"encode: seed is {seed} but must be from 0 to 2**64 - 1")
    options = integer("bits", bits), unsigned
    return Codes(on, _core.rabitq_encode(on, vectors, centre, *options), False)


def _options(codes: object, metric: str, deviations: float) -> tuple[int, float]:
    if not isinstance(codes, Codes):
        raise TypeError(f"codes is {type(codes).__name__}, and not from rabitq.encode")
    return choice("metric", metric, _METRICS), real("deviations", deviations, wide=True)


def distances(
    codes: Codes,
    queries: Input,
    return_bounds: bool = False,
    *,
    metric: str = "squared_distance",
    deviations: float = 3.0,
    out: Output = None,
    device: Device | None = None,
) -> Result:
    """Estimates of squared distances, or with that `metric` of inner products: (queries, vectors).

    With `return_bounds` it also gives a bound on each error, of so many standard `deviations`.
    Three hold for 99.7% of estimates.
    """
    options = *_options(codes, metric, deviations), flag("return_bounds", return_bounds)
    return _core.rabitq_distances(resolve(device), codes, queries, out, *options)


def search(
    codes: Codes,
    queries: Input,
    k: int,
    *,
    metric: str = "squared_distance",
    deviations: float = 3.0,
    device: Device | None = None,
) -> tuple[Result, Result]:
    """The best `k` estimates for each query, best first, and their vectors' int32 indices.

    With more than one bit, it passes over vectors whose first bits put them more than `deviations`
    beyond the best so far. Fewer is quicker, and infinity passes over none.
    """
    options = _options(codes, metric, deviations)
    if not 0 <= (count := integer("k", k, 64)) <= codes.shape[0]:
        raise ValueError(f"search: k is {k}, but there are {codes.shape[0]} vectors")
    result: tuple[Result, Result] = _core.rabitq_search(
        resolve(device), codes, queries, count, *options
    )
    return result
