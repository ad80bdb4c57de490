"""What a call on another dtype pays for being redirected: `python -m benchmarks.overhead`."""

import math
import operator
import timeit

import ml_dtypes

import numpy as np
from narrowfloat._numpy.redirect import originals

_CALLS_A_BATCH = 100
_ROUNDS = 3000

# The quickest calls of each kind of callable, in which a few nanoseconds can be seen.
_ARGUMENTS = [
    ("ufunc.reduce", "np.add, x"),
    (
        "ufunc.reduce",
        "np.add, x, None, None, None, False, np._NoValue, True",
    ),  # as x.sum() calls it
    ("ufunc.reduce", "np.add, x, axis=0, dtype=x.dtype"),
    ("ufunc.accumulate", "np.add, x"),
    ("ndarray.reshape", "x, 1, 1"),
    ("ndarray.astype", "x, x.dtype, copy=False"),
    ("ascontiguousarray", "x"),
    ("ndarray.dot", "x, x"),
    ("dot", "x, x"),
    ("vdot", "x, x"),
    ("arange", "1, 3, dtype=x.dtype"),
    ("ma.core._recursive_fill_value", "x.dtype, id"),  # written in Python
]


def _nanoseconds(name: str, arguments: str, x: np.ndarray) -> list[float]:
    """Without redirection and with it. A dispatcher's own work is the same, and is left out."""
    target = operator.attrgetter(name)(np)
    # A dispatcher calls from C, without the interpreter's short cuts.
    statement = f"call(f, {arguments})" if hasattr(target, "_implementation") else f"f({arguments})"
    timers = [
        timeit.Timer(statement, globals={"call": operator.call, "f": f, "x": x, "np": np})
        for f in (originals[name], getattr(target, "_implementation", target))
    ]
    best = [math.inf] * len(timers)
    for _ in range(_ROUNDS):
        best = [min(t, timer.timeit(_CALLS_A_BATCH)) for t, timer in zip(best, timers, strict=True)]
    return [seconds / _CALLS_A_BATCH * 1e9 for seconds in best]


def main() -> None:
    print(f"{'call':72}{'dtype':>9}{'ns before':>11}{'ns more':>9}")
    for name, arguments in _ARGUMENTS:
        for dtype in (np.float32, ml_dtypes.bfloat16):
            before, after = _nanoseconds(name, arguments, np.ones(1, dtype))
            call = f"{name}({arguments})"
            print(f"{call:72}{dtype.__name__:>9}{before:>11.0f}{after - before:>9.1f}")


if __name__ == "__main__":
    main()
