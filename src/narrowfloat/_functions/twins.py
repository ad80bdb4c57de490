"""Calls that skip a conversion when the two dtypes are equal, as ours and their twins are."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._numpy.redirect import Rule


def giving_dtype_at(position: int) -> Rule:
    """For a function that takes `dtype` by name, or at this position."""

    def apply(original: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        result = original(*arguments, **options)
        asked = arguments[position] if len(arguments) > position else options.get("dtype")
        if asked is None or result.dtype != asked or result.dtype.type is np.dtype(asked).type:
            return result
        return result.astype(asked)

    return Rule(apply)
