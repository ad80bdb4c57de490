"""Casts and arithmetic of the narrow integers, which only ml_dtypes has too."""

from collections.abc import Iterator
from functools import partial

import ml_dtypes

import narrowfloat as nf
import numpy as np

from .timing import Row

_UFUNCS = (np.add, np.subtract, np.multiply, np.floor_divide, np.remainder, np.less, np.equal)


def integers(size: int) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for name, values in [("int4", range(-8, 8)), ("uint4", range(16)), ("int2", range(-2, 2))]:
        x, y = rng.choice(values, size), rng.choice([each for each in values if each], size)
        sides = {"ours": nf, "ml_dtypes": ml_dtypes}
        pairs = {
            side: [each.astype(getattr(of, name)) for each in (x, y)] for side, of in sides.items()
        }
        for ufunc in _UFUNCS:
            calls = {side: partial(ufunc, *pair) for side, pair in pairs.items()}
            yield Row("narrow integers", f"{ufunc.__name__} {name}", size, calls)
        for other in ("float32", "float64", "bfloat16", "int8", "int32"):
            types = {
                side: getattr(of, other, None) or np.dtype(other) for side, of in sides.items()
            }
            out = {side: partial(pairs[side][0].astype, types[side]) for side in sides}
            yield Row("narrow integers", f"{name} to {other}", size, out)
            back = {
                side: partial(x.astype(types[side]).astype, pairs[side][0].dtype) for side in sides
            }
            yield Row("narrow integers", f"{other} to {name}", size, back)
