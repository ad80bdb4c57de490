"""Registers our data types. The entry point is not enough, since zarr 3.1 never loads it."""

import importlib
import sys

from .gate import Gate


def _is_registered() -> bool:
    return "narrowfloat" in sys.modules["zarr.core.dtype"].data_type_registry.contents


GATES = [
    Gate(
        "zarr.core.dtype",
        lambda: importlib.import_module("narrowfloat._exchange.zarr_types"),
        _is_registered,
        "store nf.to_bits(x)",
    )
]
