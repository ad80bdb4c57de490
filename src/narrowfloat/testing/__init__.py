"""Judging a kernel's results: in steps of their format, or by a product's error bound."""

from ._products import assert_matmul_close
from ._ulps import assert_max_ulp, ulp_distance

__all__ = ["assert_matmul_close", "assert_max_ulp", "ulp_distance"]
