"""Arithmetic under a rounding mode, against APyTypes. The reference is plain float32."""

import operator
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial

from apytypes import APyFloatArray, APyFloatQuantizationContext, QuantizationMode

import narrowfloat as nf
import numpy as np

from .timing import Row

_MODES = {
    "up": QuantizationMode.TO_POS,
    "toward_zero": QuantizationMode.TO_ZERO,
    "stochastic": QuantizationMode.STOCH_WEIGHTED,
}


def _inside(
    context: Callable[[], AbstractContextManager[object]],
    apply: Callable[..., object],
    *operands: object,
) -> object:
    with context():
        return apply(*operands)


def arithmetic(size: int) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for dtype in (nf.bf16, nf.f16, nf.float8_e5m2):
        info = nf.finfo(dtype)
        ours = list(rng.normal(size=(2, size)).astype(dtype))
        theirs = [APyFloatArray.from_array(x.astype(float), info.nexp, info.nmant) for x in ours]
        for mode, their_mode in _MODES.items():
            in_ours = partial(nf.rounding, mode, rng=rng)
            in_theirs = partial(APyFloatQuantizationContext, their_mode)
            group = f"{'stochastic' if mode == 'stochastic' else 'directed'} arithmetic"
            for apply in (operator.add, operator.mul, operator.truediv):
                calls = {
                    "ours": partial(_inside, in_ours, apply, *ours),
                    "apytypes": partial(_inside, in_theirs, apply, *theirs),
                    "reference": partial(apply, *(x.astype(np.float32) for x in ours)),
                }
                yield Row(group, f"{apply.__name__} {dtype.__name__}, {mode}", size, calls)
