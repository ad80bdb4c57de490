"""zarr 3.1 lists its entry points but never loads them, so our data types are registered here."""

import importlib
import sys

from .gate import Gate


def _is_registered() -> bool:
    return "narrowfloat" in sys.modules["zarr.core.dtype"].data_type_registry.contents


GATES = [
    Gate(
        "zarr.core.dtype",
        lambda: importlib.import_module("_narrowfloat_zarr"),
        _is_registered,
        "store nf.to_bits(x)",
    )
]
