"""narrowfloat's floats as elements of numba's arrays.

numba loads this in every program that uses it. So it lies outside the package narrowfloat, which it
imports only when it meets one of our dtypes.
"""

import functools
from types import SimpleNamespace
from typing import Any

from numba.core import boxing, errors, types
from numba.core.typing import arraydecl
from numba.core.typing.typeof import typeof_impl
from numba.np import arrayobj, numpy_support

import numpy as np

from .element import NarrowFloat


def _is_our_float(dtype: Any) -> bool:
    """By the scalar type, since ml_dtypes' dtypes and np.float16 are equal to ours."""
    scalar_type = dtype.type if isinstance(dtype, np.dtype) else dtype
    return (
        isinstance(scalar_type, type)
        and issubclass(scalar_type, np.floating)
        and scalar_type.__module__.partition(".")[0] == "narrowfloat"
    )


def _translate_dtypes() -> None:
    from_dtype, as_dtype = numpy_support.from_dtype, numpy_support.as_dtype
    typeof_scalar = typeof_impl.dispatch(np.floating)

    def our_from_dtype(dtype: Any) -> Any:
        # numba remembers a structured dtype by equality, which does not tell twins apart.
        fields = dtype.fields if isinstance(dtype, np.dtype) else None
        if fields and any(_is_our_float(field[0].base) for field in fields.values()):
            raise errors.NumbaNotImplementedError(f"{dtype} has a narrow field")
        if _is_our_float(dtype) and np.dtype(dtype).isnative:
            return NarrowFloat(np.dtype(dtype).type)
        return from_dtype(dtype)

    def our_as_dtype(nbtype: Any) -> Any:
        return np.dtype(nbtype.scalar_type) if isinstance(nbtype, NarrowFloat) else as_dtype(nbtype)

    def our_typeof_scalar(value: Any, context: Any) -> Any:
        return types.float32 if _is_our_float(type(value)) else typeof_scalar(value, context)

    numpy_support.from_dtype = our_from_dtype
    # Only for results: numba's ufuncs would go by the dtype's letter, which names no format.
    boxing.numpy_support = SimpleNamespace(**vars(numpy_support) | {"as_dtype": our_as_dtype})
    typeof_impl.register(np.floating, our_typeof_scalar)


def _read_as_float32() -> None:
    """numba has no public way to give an element another type than its array's."""
    index_type, start_iterator = arraydecl.get_array_index_type, types.ArrayIterator.__init__

    def our_index_type(array: Any, index: Any) -> Any:
        found = index_type(array, index)
        is_narrow = found is not None and isinstance(found.result, NarrowFloat)
        return found._replace(result=types.float32) if is_narrow else found

    def our_start_iterator(iterator: Any, array: Any) -> None:
        start_iterator(iterator, array)
        if isinstance(iterator.yield_type, NarrowFloat):
            iterator._yield_type = types.float32

    def decoded(
        load: Any, context: Any, builder: Any, result: Any, array: Any, *rest: Any, **named: Any
    ) -> Any:
        value = load(context, builder, result, array, *rest, **named)
        if isinstance(array.dtype, NarrowFloat) and result == types.float32:
            return context.cast(builder, value, array.dtype, result)
        return value

    for name in "_getitem_array_generic", "_getitem_array_single_int":
        setattr(arrayobj, name, functools.partial(decoded, getattr(arrayobj, name)))
    arraydecl.get_array_index_type = our_index_type
    types.ArrayIterator.__init__ = our_start_iterator


@functools.cache
def init() -> None:
    """numba's entry point."""
    _read_as_float32()
    _translate_dtypes()  # last, so that our arrays stay refused if the other step fails
