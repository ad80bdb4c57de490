"""What a layer's inputs say about how to round its weights."""

import functools
import threading
from typing import Any

import threadpoolctl

import numpy as np

from .._exchange.arrays import asarray
from .._types.formats import Array, twin

# This much of the mean diagonal is added to the diagonal. It makes a singular Hessian regular, and
# keeps the weights of inputs that calibration never saw from being sacrificed.
_DAMPING = 0.02

# The limit on LAPACK's threads is one for the whole process.
_FACTORISING = threading.Lock()


@functools.cache
def _libraries() -> Any:
    return threadpoolctl.ThreadpoolController()


def _shares_of_errors(hessian: Array) -> Array:
    """The lower triangle T with a unit diagonal for which the Hessian is `T.T @ D @ T`.

    If column k is rounded after adding `T[k, :k]` times the earlier columns' errors, the layer's
    squared error is the sum of the roundings' own, each times its D. That is GPTQ's update, for one
    factorisation and no inverse.
    """
    # LAPACK's last bits depend on the number of threads.
    with _FACTORISING, _libraries().limit(limits=1, user_api="blas"):
        try:
            factor = np.linalg.cholesky(hessian[::-1, ::-1], upper=True)[::-1, ::-1]
        except np.linalg.LinAlgError:
            raise ValueError(
                "hessian must be positive semi-definite, as a sum of x.T @ x is"
            ) from None
    shares = np.empty(factor.shape, np.float32)
    return np.divide(factor, factor.diagonal()[:, None], out=shares, casting="same_kind")


class Calibration:
    """A Hessian made ready, so that several weights, or bands of one, can share the work."""

    def __init__(self, hessian: Any, length: int) -> None:
        given = asarray(hessian)
        if given.dtype.kind not in "fiu" and not twin(given.dtype):
            raise TypeError(f"hessian must hold real numbers; got {given.dtype}")
        if given.shape not in ((length,), (length, length)):
            raise ValueError(
                f"for a blocked axis of {length}, hessian must have shape ({length}, {length}) or "
                f"({length},); got {given.shape}"
            )
        if not np.isfinite(given).all():
            raise ValueError("hessian must be finite; it holds a NaN or an infinity")
        diagonal = (given.diagonal() if given.ndim == 2 else given).astype(np.float64)
        if (diagonal < 0).any():
            raise ValueError(f"hessian's diagonal must not be negative; got {diagonal.min()}")
        largest = diagonal.max(initial=0) or 1
        mean = (diagonal / largest).sum() / max(length, 1) * largest or 1
        self.length = length
        self.importance = (diagonal / mean + _DAMPING).astype(np.float32)
        # The columns that matter most come first, when the most others can make up for them.
        self.order = np.argsort(-diagonal, kind="stable").astype(np.int64)
        self.shares: Array | None = None
        if given.ndim == 2 and length:
            ordered = given.take(self.order, 0).take(self.order, 1).astype(np.float64)
            ordered /= mean
            ordered.flat[:: length + 1] += _DAMPING
            self.shares = _shares_of_errors(ordered)


def as_calibration(hessian: Any, length: int) -> Calibration:
    if not isinstance(hessian, Calibration):
        return Calibration(hessian, length)
    if hessian.length != length:
        raise ValueError(f"hessian is for an axis of {hessian.length}; got one of {length}")
    return hessian
