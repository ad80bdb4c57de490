"""The numba type of one element, which holds a code, and its casts."""

import pkgutil
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.typeconv import Conversion
from numba.extending import box, lower_cast, models, register_model

import numpy as np

from .codec import constants_of, decode, encode

_NUMBERS = types.Float, types.Integer, types.Boolean


class NarrowFloat(types.Type):  # type: ignore[misc]
    """Not one of numba's numbers, or its array functions would compute in the narrow format."""

    def __init__(self, scalar_type: type) -> None:
        self.bitwidth = 8 * np.dtype(scalar_type).itemsize
        # The name is the key of numba's caches, and spells out a defined format.
        super().__init__(f"{scalar_type.__module__}.{scalar_type.__qualname__}")

    @property
    def scalar_type(self) -> Any:
        """Not stored, or opening a cache on disk would define every format that it has met."""
        return pkgutil.resolve_name(":".join(self.name.rsplit(".", 1)))

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.unsafe if isinstance(other, (*_NUMBERS, NarrowFloat)) else None

    def can_convert_to(self, context: Any, other: Any) -> Any:
        # The conversion is exact, but if numba knew, its sums would end in the narrow format.
        return Conversion.unsafe if other in (types.float32, types.float64) else None


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, narrow: NarrowFloat) -> None:
        super().__init__(manager, narrow, ir.IntType(narrow.bitwidth))


def _call(context: Any, builder: Any, function: Any, result: Any, word: Any, narrow: Any) -> Any:
    """The format is passed as constants, so numba compiles each function once for all formats."""
    constants = constants_of(narrow.scalar_type)
    tuple_type = types.NamedUniTuple(types.int64, len(constants), type(constants))
    words = [context.get_constant(types.int64, each) for each in constants]
    arguments = word, context.make_tuple(builder, tuple_type, words)
    signature = result(types.int64, tuple_type)
    compiled = context.compile_subroutine(builder, function, signature)
    # It cannot raise, and the code that boxes a result could not pass an error on.
    return context.call_internal_no_propagate(builder, compiled.fndesc, signature, arguments)[1]


def _from_narrow(context: Any, builder: Any, source: Any, target: Any, code: Any) -> Any:
    word = builder.zext(code, ir.IntType(64))
    value = _call(context, builder, decode, types.float32, word, source)
    return context.cast(builder, value, types.float32, target)


def _as_float64(context: Any, builder: Any, source: Any, value: Any) -> Any:
    """Exact, or for a huge integer close enough that it still rounds as the integer would."""
    wide = context.cast(builder, value, source, types.float64)
    if not isinstance(source, types.Integer) or source.bitwidth < 64:
        return wide
    # The 11 bits that float64 may lack are folded into the bit above them.
    low = value.type(0x7FF)
    folded = builder.or_(value, builder.add(builder.and_(value, low), low))
    sticky = context.cast(builder, builder.and_(folded, builder.not_(low)), source, types.float64)
    is_huge = builder.fcmp_ordered(">=", builder.fmul(wide, wide), wide.type(2.0**106))
    return builder.select(is_huge, sticky, wide)


def _to_narrow(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    bits = builder.bitcast(_as_float64(context, builder, source, value), ir.IntType(64))
    code = _call(context, builder, encode, types.int64, bits, target)
    return builder.trunc(code, ir.IntType(target.bitwidth))


def _box(narrow: NarrowFloat, code: Any, c: Any) -> Any:
    return c.box(types.float32, c.context.cast(c.builder, code, narrow, types.float32))


register_model(NarrowFloat)(_Model)
box(NarrowFloat)(_box)
lower_cast(NarrowFloat, types.Float)(_from_narrow)
for _source in (*_NUMBERS, NarrowFloat):
    lower_cast(_source, NarrowFloat)(_to_narrow)
