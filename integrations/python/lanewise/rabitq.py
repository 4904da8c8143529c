"""RaBitQ: vectors as codes of a few bits a dimension, and unbiased estimates of distances to them.

Vectors and queries are float32, float16 or bfloat16. Queries have the shape (queries, dimensions),
or (dimensions,) for one. Codes have `save`, and `lanewise.load` opens them.
"""

from ._packed import Codes
from ._rabitq import distances, encode, search

__all__ = ["Codes", "distances", "encode", "search"]
