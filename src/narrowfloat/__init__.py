"""bfloat16, float16 variants and 8-, 6- and 4-bit floats as NumPy dtypes."""

import importlib as _importlib
from typing import Any as _Any

from . import _libraries, _narrowfloat
from ._exchange import dlpack as _dlpack
from ._exchange.arrays import asarray, to_arrow, to_ml_dtypes, to_torch
from ._exchange.complex_parts import imag, real
from ._functions import table as _table
from ._functions.filling import value_to_assign as _value_to_assign
from ._functions.integers import as_index as _as_index
from ._numpy import proofs as _proofs
from ._numpy import redirect as _redirect
from ._rounding.cast import cast
from ._rounding.context import rounding
from ._rounding.precision import round_to
from ._runtime.config import get_cmake_dir, get_include, show_config
from ._runtime.threads import get_num_threads, set_num_threads
from ._types import docstrings as _docstrings
from ._types.bits import from_bits, to_bits
from ._types.complex_types import COMPLEX_TYPES as _COMPLEX_TYPES
from ._types.formats import ALIASES as _ALIASES
from ._types.formats import formats
from ._types.iinfo import iinfo
from ._types.integers import integers as _integers
from ._types.limits import finfo

__version__ = _narrowfloat.version

# __init__.pyi lists every public name again, for type checkers.

# The scalar types and our own ufuncs come from the extension's tables.
_from_tables = {
    **formats,
    **_integers,
    **{alias: formats[name] for alias, name in _ALIASES.items()},
    **_COMPLEX_TYPES,
    **_narrowfloat.ufuncs,
}
globals().update(_from_tables)
_dlpack.enable_export()
_redirect.install(_table.TABLE, _table.ESSENTIAL)
_redirect.install_indexing(_as_index, _value_to_assign)
_proofs.prove_redirection(_table.TABLE)
_docstrings.install()
_libraries.install()

# Imported on first use, to keep `import narrowfloat` quick.
_SUBMODULES = ("checkpoint", "mlir", "safetensors", "sparse", "testing")
_HOME_OF = {
    "BlockArray": "_scaled.block_array",
    "MatrixUnit": "_gpus.units",
    "Scheme": "_scaled.schemes",
    "define_format": "defined",
    "emulate": "_rounding.emulate",
    "emulate_matmul": "_gpus.matmul",
    "pack": "_exchange.packing",
    "quantize": "_scaled.quantize",
    "unpack": "_exchange.packing",
}

__all__ = [
    "asarray",
    "cast",
    "finfo",
    "formats",
    "from_bits",
    "get_cmake_dir",
    "get_include",
    "get_num_threads",
    "iinfo",
    "imag",
    "real",
    "round_to",
    "rounding",
    "set_num_threads",
    "show_config",
    "to_arrow",
    "to_bits",
    "to_ml_dtypes",
    "to_torch",
]
__all__ += [*_from_tables, *_HOME_OF]


def __getattr__(name: str) -> _Any:
    if name in _SUBMODULES:
        return _importlib.import_module(f".{name}", __name__)
    if name in _HOME_OF:
        value = getattr(_importlib.import_module(f".{_HOME_OF[name]}", __name__), name)
        globals()[name] = value
        return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]
