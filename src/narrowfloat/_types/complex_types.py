"""The complex types, whose two parts are a 16-bit format."""

from typing import Any, TypeAlias

import numpy as np

from .. import _narrowfloat
from .._numpy.finfo import share_finfo
from .families import remember
from .formats import formats

ComplexType: TypeAlias = type[np.complexfloating[Any, Any]]

PART_NAMES = {"complex32": "float16", "bcomplex32": "bfloat16"}


def _register(name: str, part_name: str) -> ComplexType:
    scalar_type = _narrowfloat.register_complex(name, formats[part_name])
    remember(scalar_type, 32)
    share_finfo(scalar_type, formats[part_name])
    return scalar_type


COMPLEX_TYPES = {name: _register(name, part) for name, part in PART_NAMES.items()}
