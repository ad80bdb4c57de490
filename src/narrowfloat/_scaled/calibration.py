"""What a layer's inputs say about how to round its weights."""

import functools
import threading
from typing import Any

import threadpoolctl

import numpy as np

from .._exchange.arrays import asarray
from .._types.formats import Array, twin

# The diagonal grows by this share of itself, since a sample's correlations are partly chance.
_DAMPING = 0.15
# This much of its median is added too. That makes a singular Hessian regular, and protects the
# weights of inputs that calibration never saw. A few huge inputs would swamp a mean.
_FLOOR = 0.05

# The limit on LAPACK's threads is one for the whole process.
_FACTORISING = threading.Lock()


@functools.cache
def _libraries() -> Any:
    return threadpoolctl.ThreadpoolController()


def _factorised(hessian: Array) -> tuple[Array, Array]:
    """The lower triangle T with a unit diagonal, and the diagonal D, of `T.T @ D @ T`.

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
    np.divide(factor, factor.diagonal()[:, None], out=shares, casting="same_kind")
    return shares, factor.diagonal() ** 2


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
        typical = np.quantile(diagonal[diagonal > 0], 0.5, method="lower") if diagonal.any() else 1
        importance = diagonal / typical * (1 + _DAMPING) + _FLOOR
        self.length = length
        # The columns that matter most come first, when the most others can make up for them.
        self.order = np.argsort(-diagonal, kind="stable").astype(np.int64)
        self.shares: Array | None = None
        if given.ndim == 2 and length:
            ordered = given.take(self.order, 0).take(self.order, 1).astype(np.float64)
            ordered /= typical
            ordered.flat[:: length + 1] = importance[self.order]
            self.shares, importance[self.order] = _factorised(ordered)
        # What an error in each column costs, once later columns have made up for what they can.
        self.importance = np.maximum(
            importance / importance.max(initial=0), 1e-12, dtype=np.float32
        )


def as_calibration(hessian: Any, length: int) -> Calibration:
    if not isinstance(hessian, Calibration):
        return Calibration(hessian, length)
    if hessian.length != length:
        raise ValueError(f"hessian is for an axis of {hessian.length}; got one of {length}")
    return hessian
