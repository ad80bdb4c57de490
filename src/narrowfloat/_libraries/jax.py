"""Lets JAX take our scalars, which it looks up by their exact class.

JAX caches by dtype, so once it has met ours it uses that for the twin too, and makes scalars of it.
Without this, `jax.nn.gelu` would then fail even on JAX's own arrays.
"""

import operator
import sys
from typing import Any

from .._types.families import ALL_TYPES, peer_of
from .gate import Gate

# Under jax._src. JAX has no public way to add a scalar type.
_TABLES_BY_SCALAR_TYPE = (
    "core.pytype_aval_mappings",
    "interpreters.mlir._constant_handlers",
    "interpreters.pxla.shard_arg_handlers",
)


def _add_scalar_types() -> None:
    private = sys.modules["jax._src"]
    twins = {ours: peer for ours in ALL_TYPES.copy().values() if (peer := peer_of(ours))}

    def as_its_twin(scalar: Any) -> Any:
        return private.dtypes.canonicalize_value(scalar.astype(twins[type(scalar)]))

    for table in operator.attrgetter(*_TABLES_BY_SCALAR_TYPE)(private):
        table.update({ours: table[theirs] for ours, theirs in twins.items() if theirs in table})
    for ours in twins:
        private.dtypes.canonicalize_value_handlers[ours] = as_its_twin


def _takes_a_scalar() -> bool:
    """Without starting a device, which is for the program to do."""
    scalar = ALL_TYPES["bfloat16"](1)
    return bool(sys.modules["jax"].typeof(scalar).dtype == scalar.dtype)


GATES = [
    Gate("jax", _add_scalar_types, _takes_a_scalar, "pass arrays to it through nf.to_ml_dtypes")
]
