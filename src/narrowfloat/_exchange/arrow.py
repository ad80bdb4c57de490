"""Arrays as Arrow holds them: an extension type over bytes, with fixed-size lists for rows.

The storage is not an integer, so a reader that lacks the extension cannot take codes for numbers.
"""

import functools
import importlib
from typing import Any

import numpy as np

from .._types.arguments import is_instance
from .._types.bits import to_bits
from .._types.families import ALL_TYPES, our_type
from .._types.formats import Array, layout_of

# Lance knows bfloat16 by its own name only. The other types share a name, and differ in metadata.
LANCE_NAME, OUR_NAME = "lance.bfloat16", "narrowfloat"


def stored_name(scalar_type: type) -> str:
    return f"{scalar_type.__module__}.{scalar_type.__qualname__}"


def _named(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    if module in ("narrowfloat", "narrowfloat.defined"):
        found = getattr(importlib.import_module(module), attribute, None)
        if any(found is each for each in ALL_TYPES.copy().values()):
            return found
    raise TypeError(f"the Arrow data has the type {name!r}, which this narrowfloat lacks")


def _name_and_metadata(scalar_type: type) -> tuple[str, str]:
    is_bfloat16 = scalar_type is ALL_TYPES["bfloat16"]
    return (LANCE_NAME, "") if is_bfloat16 else (OUR_NAME, stored_name(scalar_type))


def _fixed_bytes(scalar_type: type) -> Any:
    import pyarrow as pa

    return pa.binary(np.dtype(scalar_type).itemsize)


class ToPandas:
    """What pyarrow takes for a pandas dtype. A frame wants each column with the shape (1, -1)."""

    def __init__(self, *shape: int) -> None:
        self._shape = shape

    def __from_arrow__(self, column: Any) -> Array:
        values = from_arrow(column)
        if values.ndim > 1:  # each cell holds a row, as it does for Arrow's own types
            values = np.fromiter(values, object, len(values))
        return np.require(values, requirements="W").reshape(self._shape)


@functools.cache
def extension_class() -> Any:
    """Made on first use, because its base class is pyarrow's."""
    import pyarrow as pa

    class NarrowScalar(pa.ExtensionScalar):  # type: ignore[misc]
        def as_py(self, **options: Any) -> Any:
            if self.value is None:
                return None
            return np.frombuffer(self.value.as_py(), self.type.scalar_type).item()

    class NarrowType(pa.ExtensionType):  # type: ignore[misc]
        def __init__(self, scalar_type: type, storage: Any = None) -> None:
            self.scalar_type = scalar_type
            name, self._metadata = _name_and_metadata(scalar_type)
            super().__init__(_fixed_bytes(scalar_type) if storage is None else storage, name)

        def __arrow_ext_serialize__(self) -> bytes:
            return self._metadata.encode()

        @classmethod
        def __arrow_ext_deserialize__(cls, storage: Any, metadata: bytes) -> "NarrowType":
            scalar_type = _named(metadata.decode() or "narrowfloat.bfloat16")
            fixed = _fixed_bytes(scalar_type)
            # polars keeps the name, but has only bytes of varying length.
            if storage not in (fixed, pa.binary(), pa.large_binary(), pa.binary_view()):
                raise TypeError(f"{scalar_type.__name__} must be stored as {fixed}; got {storage}")
            return cls(scalar_type, storage)

        def __arrow_ext_scalar_class__(self) -> type:
            return NarrowScalar

        def to_pandas_dtype(self) -> ToPandas:
            return ToPandas(-1)

        # pyarrow's comparison ignores the metadata, so it would join arrays of two formats.
        def __eq__(self, other: object) -> bool:
            is_stored_alike = getattr(other, "storage_type", None) == self.storage_type
            return bool(is_stored_alike) and held_type(other) is self.scalar_type

        def __ne__(self, other: object) -> bool:
            return not self == other

        def __hash__(self) -> int:
            return hash(self.scalar_type)

        def __reduce__(self) -> tuple[Any, ...]:
            return _read_type, (self.scalar_type, self.storage_type)

        def __str__(self) -> str:
            return f"extension<{stored_name(self.scalar_type)}>"

    return NarrowType


def _read_type(scalar_type: type, storage: Any) -> Any:
    """The type as a file would give it. For bfloat16 that is Lance's class, if it is imported."""
    import pyarrow as pa

    name, metadata = _name_and_metadata(scalar_type)
    labels = {"ARROW:extension:name": name, "ARROW:extension:metadata": metadata}
    schema = pa.schema([pa.field("", storage, metadata=labels)])
    return pa.ipc.read_schema(schema.serialize()).types[0]


def arrow_type(scalar_type: type) -> Any:
    import pyarrow as pa

    if scalar_type is ALL_TYPES["float16"]:
        return pa.float16()
    return _read_type(scalar_type, _fixed_bytes(scalar_type))


def held_type(data_type: Any) -> Any:
    """Our scalar type for an Arrow type, or None."""
    name = getattr(data_type, "extension_name", None)
    if name == OUR_NAME:
        return data_type.scalar_type
    if name == LANCE_NAME:
        return ALL_TYPES["bfloat16"]
    return ALL_TYPES["float16"] if str(data_type) == "halffloat" else None


def _is_rows(data_type: Any) -> bool:
    return is_instance(data_type, "pyarrow", "FixedSizeListType")


def is_rows_of_bytes(data_type: Any) -> bool:
    """Whether it is a list of one of our extension types, which pyarrow cannot give to pandas."""
    if not _is_rows(data_type):
        return False
    item = data_type.value_type
    return is_rows_of_bytes(item) or getattr(item, "extension_name", "") in (LANCE_NAME, OUR_NAME)


def is_arrow(obj: Any) -> bool:
    """Whether it is an Arrow array that NumPy's own conversion would not read as numbers."""
    is_array = is_instance(obj, "pyarrow", "Array") or is_instance(obj, "pyarrow", "ChunkedArray")
    return is_array and (_is_rows(obj.type) or held_type(obj.type) is not None)


def _with_nan_for_nulls(values: Array, array: Any) -> Array:
    if ours := our_type(values.dtype):
        is_float = issubclass(ours, np.floating)
        has_nan = layout_of(ours).nan != "none" if is_float else issubclass(ours, np.inexact)
    else:
        has_nan = values.dtype.kind in "fc"
    if not has_nan:
        raise ValueError(
            f"the Arrow array has nulls, and {values.dtype} has no NaN to stand for them; "
            "remove them with its drop_null()"
        )
    values = values.copy()
    values[array.is_null().to_numpy(zero_copy_only=False)] = np.nan
    return values


def from_arrow(array: Any) -> Array:
    if is_instance(array, "pyarrow", "ChunkedArray"):
        import pyarrow as pa

        parts = [from_arrow(chunk) for chunk in array.chunks or [pa.nulls(0, array.type)]]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
    if _is_rows(array.type):
        width = array.type.list_size
        flat = from_arrow(array.values.slice(array.offset * width, len(array) * width))
        values = flat.reshape(len(array), width, *flat.shape[1:])
    elif scalar_type := held_type(array.type):
        if not array.is_cpu:
            raise ValueError("the Arrow array is not on the CPU; move it with its copy_to() first")
        if hasattr(array, "storage"):
            array = array.storage.cast(_fixed_bytes(scalar_type))  # no copy, if it is so already
        data, end = array.buffers()[1], array.offset + len(array)
        values = np.frombuffer(data if end else b"", scalar_type, end)[array.offset :]
        values.flags.writeable = False  # Arrow's arrays never change, and may share their memory
    else:
        return np.asarray(array.to_numpy(zero_copy_only=False))
    return _with_nan_for_nulls(values, array) if array.null_count else values


def as_arrow(array: Array) -> Any:
    import pyarrow as pa

    if array.ndim == 0:
        raise ValueError("an Arrow array needs at least one axis; pass x.reshape(1)")
    flat = array.astype(array.dtype.newbyteorder("="), order="C", copy=False).reshape(-1)
    if scalar_type := our_type(flat.dtype):
        buffers = [None, pa.py_buffer(to_bits(flat))]
        result = pa.Array.from_buffers(arrow_type(scalar_type), flat.size, buffers)
    else:
        result = pa.array(flat)
    for axis in range(array.ndim - 1, 0, -1):
        rows, count = pa.list_(result.type, array.shape[axis]), int(np.prod(array.shape[:axis]))
        result = pa.Array.from_buffers(rows, count, [None], children=[result])
    return result
