"""The nearest ten, with no re-ranking.

faiss runs its quickest setting whose recall is within 0.01 of ours, or else its most accurate. Its
queries are rotated beforehand, while ours are rotated in the timed call.
"""

import itertools
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import faiss
import numpy as np

import lanewise as lw
from bench import timing

from .embeddings import Vectors, embeddings

K, QUERIES = 10, 256
Search = Callable[[Vectors], Any]  # It gives distances and indices.


def recall(found: Any, exact: Vectors) -> float:
    kth = np.partition(exact, K - 1)[:, K - 1 : K]
    return float((np.take_along_axis(exact, found, 1) <= kth).mean())


def faiss_settings(rotated: Vectors, bits: int) -> Iterator[Search]:
    for block, query_bits, centred in itertools.product((32, 64), (4, 8), (False, True)):
        index = faiss.IndexRaBitQFastScan(rotated.shape[1], faiss.METRIC_L2, block, bits)
        index.qb, index.centered = query_bits, centred
        index.train(rotated)
        index.add(rotated)
        yield partial(index.search, k=K)


def in_batches(search: Search, queries: Vectors, size: int) -> list[Any]:
    return [search(queries[first : first + size]) for first in range(0, len(queries), size)]


def compare(rounds: int, results: timing.Results) -> None:
    faiss.omp_set_num_threads(1)
    device, everything = lw.Device(threads=1), embeddings()
    queries, vectors = everything[:QUERIES], everything[QUERIES:]
    exact = 2 - 2 * queries @ vectors.T
    rotation = faiss.RandomRotationMatrix(vectors.shape[1], vectors.shape[1])
    rotation.init(1)
    turned = rotation.apply(queries)
    for bits in 1, 2, 4, 8:
        codes = lw.rabitq.encode(vectors, bits)
        estimates, bounds = lw.rabitq.distances(codes, queries, return_bounds=True)
        errors = estimates - exact
        search: Search = partial(lw.rabitq.search, codes, k=K, device=device)
        ours = recall(search(queries)[1], exact)
        recalls = {
            each: recall(each(turned)[1], exact)
            for each in faiss_settings(rotation.apply(vectors), bits)
        }
        least = min(ours - 0.01, max(recalls.values()))
        for size in 1, QUERIES:
            runs = {
                each: partial(in_batches, each, turned, size)
                for each in recalls
                if recalls[each] >= least
            }
            best = min(runs, key=lambda each: min(timeit.repeat(runs[each], number=1, repeat=2)))
            times = timing.race(
                {timing.OURS: partial(in_batches, search, queries, size), "faiss": runs[best]},
                rounds,
            )
            shape = f"{size}x{len(vectors)}x{vectors.shape[1]}x{bits}"
            each_call = {name: [t * size / QUERIES for t in own] for name, own in times.items()}
            results.add(
                "rabitq_search",
                shape,
                device.isa,
                1,
                each_call,
                outputs=size * len(vectors),
                recall=ours,
                faiss_recall=recalls[best],
            )
        print(
            f"  recall {ours:.3f}, and faiss's {recalls[best]:.3f};",
            f"error's mean {errors.mean():.1e} and deviation {errors.std():.1e};",
            f"bounds hold for {(abs(errors) <= bounds).mean():.2%}",
        )
