"""Facts about this build and this process."""

import os

import ml_dtypes

import numpy as np

from .. import _narrowfloat
from .._numpy import redirect
from .threads import get_num_threads


def describe() -> dict[str, str]:
    return {
        "narrowfloat": _narrowfloat.version,
        "compiler": _narrowfloat.compiler,
        "instruction set": _narrowfloat.active_isa(),
        "features": " ".join(_narrowfloat.active_features()) or "none",
        "available": " ".join(_narrowfloat.available_isas()),
        "threads": str(get_num_threads()),
        "numpy": np.__version__,
        "redirected": redirect.describe(),
        "ml_dtypes": ml_dtypes.__version__,
    }


def show_config() -> None:
    """Print the versions, the instruction set and features in use, and the thread count.

    Examples
    --------
    >>> nf.show_config()
    narrowfloat: ...
    instruction set: ...
    """
    for key, value in describe().items():
        print(f"{key + ':':17}{value}")


def get_include() -> str:
    """Return the directory that holds the C++ headers.

    Returns
    -------
    str
        The path to pass to a compiler's `-I`.

    Examples
    --------
    >>> from pathlib import Path
    >>> Path(nf.get_include(), "narrowfloat", "narrowfloat.hpp").exists()
    True
    """
    return os.path.join(os.path.dirname(_narrowfloat.__file__), "include")


def get_cmake_dir() -> str:
    """Return the directory that holds the CMake package.

    Returns
    -------
    str
        The path to pass to CMake as `-Dnarrowfloat_DIR`.

    Examples
    --------
    >>> from pathlib import Path
    >>> Path(nf.get_cmake_dir(), "narrowfloatConfig.cmake").exists()
    True
    """
    return os.path.join(os.path.dirname(_narrowfloat.__file__), "share", "cmake", "narrowfloat")
