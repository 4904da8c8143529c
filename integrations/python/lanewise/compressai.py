"""Stand-ins for CompressAI's entropy coders: the same calls, and lanewise's stream.

`patch(model)` switches a model over. A stream decodes on another machine only if the network gives
the same parameters there, which PyTorch does not promise. If they differ, decoding raises
ValueError rather than giving a wrong image.
"""

from ._compressai_coders import BufferedRansEncoder, RansDecoder, RansEncoder
from ._compressai_patch import patch

__all__ = ["BufferedRansEncoder", "RansDecoder", "RansEncoder", "patch"]
