"""What other libraries need to be right on our arrays. None of them is imported here.

Each module has the gates of one library, and is itself imported only when that library is.
"""

import importlib
from functools import partial

from .._numpy.import_hook import after_import
from .._numpy.redirect import is_wanted

# These only teach a library our types, so they stay when redirection is turned off.
_ALWAYS = ("h5py", "jax", "numba", "pyarrow", "zarr")
_REDIRECTING = (
    "dask",
    "matplotlib",
    "mrcfile",
    "numcodecs",
    "pandas",
    "scipy",
    "sklearn",
    "tifffile",
    "xarray",
)


def _await_gates(library: str) -> None:
    for gate in importlib.import_module(f".{library}", __name__).GATES:
        after_import(gate.module, gate.open)


def install() -> None:
    for library in _ALWAYS + _REDIRECTING * is_wanted():
        after_import(library, partial(_await_gates, library))
