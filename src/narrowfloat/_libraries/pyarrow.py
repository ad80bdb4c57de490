"""Registers our Arrow types, and carries our columns between pandas and Arrow's tables."""

import contextlib
import functools
import sys
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._exchange import arrow
from .._functions.dtypes import is_ours
from .._rounding.suspension import ignores_rounding
from .._types.formats import formats
from .gate import Gate, as_standard

# In pandas' metadata, the key that says that a column had one of our dtypes.
_MARK = "narrowfloat"


def _register_types() -> None:
    pa: Any = sys.modules["pyarrow"]
    narrow_type = arrow.extension_class()
    register = pa.register_extension_type
    register(narrow_type(formats["float8_e4m3fn"]))  # it stands for all that share its name
    with contextlib.suppress(pa.ArrowKeyError):  # Lance was imported first
        register(narrow_type(formats["bfloat16"]))

    @functools.wraps(register)
    def give_way_to_lance(ext_type: Any) -> None:
        """Lance's import would fail if it found its name taken."""
        is_lances = getattr(ext_type, "extension_name", None) == arrow.LANCE_NAME
        if is_lances and isinstance(arrow.arrow_type(formats["bfloat16"]), narrow_type):
            pa.unregister_extension_type(arrow.LANCE_NAME)
        register(ext_type)

    pa.register_extension_type = give_way_to_lance


def _knows_our_types() -> bool:
    return arrow.held_type(arrow.arrow_type(formats["float8_e5m2"])) is formats["float8_e5m2"]


@ignores_rounding
def _for_arrow(column: Any, field: Any) -> Any:
    if not (isinstance(column.dtype, np.dtype) and is_ours(column.dtype)):
        return column
    pd = sys.modules["pandas"]
    # If a schema asks for another type, Arrow's cast would read our codes as text.
    scalar_type = column.dtype.type if field is None else arrow.held_type(field.type)
    if scalar_type is None:
        return pd.Series(as_standard(np.asarray(column)), name=column.name)
    values = arrow.as_arrow(np.asarray(column, scalar_type))
    converted = pd.Series(pd.arrays.ArrowExtensionArray(values), name=column.name, copy=False)
    converted.attrs[_MARK] = scalar_type
    return converted


def _convert_columns() -> None:
    compat: Any = sys.modules["pyarrow.pandas_compat"]
    get_columns, describe = compat._get_columns_to_convert, compat.get_extension_dtype_info
    choose_dtypes = compat._get_extension_dtypes

    def columns_to_write(*arguments: Any, **options: Any) -> Any:
        *names, columns, fields = get_columns(*arguments, **options)
        return *names, list(map(_for_arrow, columns, fields)), fields

    def dtype_and_metadata(column: Any) -> Any:
        scalar_type = getattr(column, "attrs", {}).get(_MARK)
        if not isinstance(scalar_type, type):
            return describe(column)
        # A reader without narrowfloat would fail on a name that NumPy lacks.
        plain_name = "float16" if scalar_type is formats["float16"] else "object"
        return plain_name, {_MARK: arrow.stored_name(scalar_type)}

    def dtypes_to_read(table: Any, columns: Any, types_mapper: Any, *rest: Any) -> Any:
        dtypes = choose_dtypes(table, columns, types_mapper, *rest)
        marked = {c.get("field_name") for c in columns if _MARK in (c.get("metadata") or ())}
        for field in table.schema:
            # Arrow's float16 and Lance's bfloat16 have dtypes of their own, unless they were ours.
            was_ours = field.name in marked and arrow.held_type(field.type)
            is_mapped = was_ours and types_mapper and types_mapper(field.type) is not None
            chosen = dtypes.get(field.name)
            is_rows = chosen is None and arrow.is_rows_of_bytes(field.type)
            if (was_ours and not is_mapped) or is_rows or isinstance(chosen, arrow.ToPandas):
                dtypes[field.name] = arrow.ToPandas(1, -1)
        return dtypes

    compat._get_columns_to_convert = columns_to_write
    compat.get_extension_dtype_info = dtype_and_metadata
    compat._get_extension_dtypes = dtypes_to_read


def _describes_our_column() -> bool:
    """Converts no frame: pandas may be absent, and pyarrow may hold the lock on its import."""
    column = SimpleNamespace(attrs={_MARK: formats["bfloat16"]}, dtype=None)
    describe = sys.modules["pyarrow.pandas_compat"].get_column_metadata
    described = describe(column, "x", arrow.arrow_type(formats["bfloat16"]), "x")
    return bool(described["metadata"] == {_MARK: "narrowfloat.bfloat16"})


GATES = [
    Gate("pyarrow", _register_types, _knows_our_types),
    Gate("pyarrow.pandas_compat", _convert_columns, _describes_our_column),
]
