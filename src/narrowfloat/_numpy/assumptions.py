"""A NumPy that works otherwise than we assume stops the import, before any result is wrong."""

import numpy as np

from .. import _narrowfloat


def assume(holds: object, assumption: str) -> None:
    if not holds:
        raise ImportError(
            f"narrowfloat {_narrowfloat.version} cannot work with NumPy {np.__version__}: it "
            f"assumes that {assumption}. Install a newer narrowfloat or an older NumPy."
        )
