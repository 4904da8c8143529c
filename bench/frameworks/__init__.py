"""Times the Python package beside the peers that are reached through Python."""

import os

# Either would hold NumPy's OpenBLAS to another CPU's kernels. It reads them when it is imported.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)
