"""CompressAI's models on lanewise, so that a stream decodes to the same pixels on any machine.

`patch(model)` switches a model over. The coder classes stand in for CompressAI's, with the same
calls and lanewise's stream. A stream whose parameters differ raises ValueError, and never gives a
wrong image.
"""

from ._compressai_coders import BufferedRansEncoder, RansDecoder, RansEncoder
from ._compressai_patch import patch

__all__ = ["BufferedRansEncoder", "RansDecoder", "RansEncoder", "patch"]
