"""ONNX Runtime sessions that run on lanewise, with the same bits on every machine.

The runtime is imported when it is first needed: `pip install 'lanewise[onnxruntime]'`.
"""

from ._onnxruntime import library_path, session, varying_nodes

__all__ = ["library_path", "session", "varying_nodes"]
