"""Stores our formats as HDF5's own floats, which may have any widths but only IEEE's rules.

narrowfloat does the rounding, since HDF5's differs at ties and among the subnormals.
"""

import sys
from typing import Any

import numpy as np

from .._functions.dtypes import is_our_complex, is_our_integer, is_ours
from .._types.formats import formats, layout_of
from .gate import Gate, as_standard, redirect, wrap

h5py: Any = sys.modules["h5py"]


def _holds_ours(dtype: np.dtype[Any]) -> bool:
    parts = [field[0] for field in (dtype.fields or {}).values()]
    if dtype.subdtype:
        parts.append(dtype.base)
    if dtype.metadata and "vlen" in dtype.metadata:
        parts.append(np.dtype(dtype.metadata["vlen"]))
    return is_ours(dtype) or any(map(_holds_ours, parts))


def _description(scalar_type: type) -> tuple[Any, ...] | None:
    """A format as HDF5's get_fields and get_ebias would give it, or None if HDF5 cannot."""
    layout = layout_of(scalar_type)
    if not (layout.signed and layout.nan == "ieee" and layout.bias > 0):
        return None
    exponent, mantissa = layout.exponent_bits, layout.mantissa_bits
    fields = exponent + mantissa, mantissa, exponent, 0, mantissa
    return None if layout.subnormals == "none" else (fields, layout.bias)


def _nested(dtype: np.dtype[Any]) -> TypeError:
    """h5py gives a narrow field a wider dtype at the same offset, so it could not read the file."""
    return TypeError(
        f"h5py cannot handle a narrow type inside another ({dtype}); store each narrow field by "
        "itself, or convert it to np.float32"
    )


def _hdf5_type(dtype: np.dtype[Any]) -> Any:
    if not is_ours(dtype):
        raise _nested(dtype)
    wide = "int8" if is_our_integer(dtype) else "complex64" if is_our_complex(dtype) else "float32"
    if wide != "float32" or not (description := _description(dtype.type)):
        raise TypeError(
            f"HDF5 has no type for {dtype.name}; store x.astype(np.{wide}), or the codes, "
            "nf.to_bits(x)"
        )
    made = h5py.h5t.IEEE_F32LE.copy()
    made.set_fields(*description[0])
    made.set_ebias(description[1])
    made.set_precision(layout_of(dtype).bits)
    made.set_size(dtype.itemsize)
    made.set_order(h5py.h5t.ORDER_LE if dtype.isnative else h5py.h5t.ORDER_BE)
    return made


def _stored_format(dataset: Any) -> Any:
    """The format of a dataset's elements, if it is one of ours."""
    stored = dataset.id.get_type()
    if not isinstance(stored, h5py.h5t.TypeFloatID) or stored.get_size() > 2:
        return None
    description = stored.get_fields(), stored.get_ebias()
    gradual = (f for f in formats.copy().values() if layout_of(f).subnormals == "gradual")
    return next((f for f in gradual if _description(f) == description), None)


def _is_raw(dataset: Any, dtype: np.dtype[Any]) -> bool:
    """Left alone, h5py stores bfloat16 as bytes with no type."""
    return bool(dataset.dtype == np.dtype(f"V{dtype.itemsize}"))


def _is_our_array(value: Any) -> bool:
    dtype = getattr(value, "dtype", None)
    return isinstance(dtype, np.dtype) and is_ours(dtype)


class _TypedWriter(h5py.h5d.DatasetID):  # type: ignore[misc]
    """h5py's compiled `write` does not ask the `py_create` that we replace."""

    def write(
        self, memory: Any, file: Any, array: Any, mtype: Any = None, dxpl: Any = None
    ) -> None:
        super().write(memory, file, array, _hdf5_type(array.dtype), dxpl)


def _py_create(original: Any, dtype: Any, *rest: Any, **options: Any) -> Any:
    if _holds_ours(np.dtype(dtype)):
        return _hdf5_type(np.dtype(dtype))
    return original(dtype, *rest, **options)


def _create_dataset(
    original: Any,
    group: Any,
    name: Any,
    shape: Any = None,
    dtype: Any = None,
    data: Any = None,
    **options: Any,
) -> Any:
    if isinstance(data, h5py.Empty):
        return NotImplemented
    if dtype is None and data is not None:
        data = np.asarray(data)
        dtype = data.dtype
    is_hdf5_type = isinstance(dtype, h5py.Datatype | h5py.h5t.TypeID)
    if options.get("fillvalue") is not None:
        fill = np.asarray(options["fillvalue"], None if is_hdf5_type else dtype)
        options["fillvalue"] = as_standard(fill)
    if data is None:
        return original(group, name, shape, dtype, **options)
    # Whatever can fail comes before the dataset is made.
    data = np.asarray(data)
    if not is_hdf5_type and is_ours(np.dtype(dtype)):
        data = data.astype(dtype, copy=False)
    elif not _is_our_array(data):
        return original(group, name, shape, dtype, data, **options)
    data = data if shape is None else data.reshape(shape)
    dataset = original(group, name, data.shape, dtype, **options)
    dataset[...] = data
    return dataset


def _setitem(original: Any, dataset: Any, args: Any, value: Any) -> Any:
    stored = _stored_format(dataset)
    if stored and stored is not formats["float16"]:
        h5py.h5i.inc_ref(dataset.id)  # the writer gives one reference back when it is freed
        writer = h5py.Dataset(_TypedWriter(dataset.id.id))
        writer._dxpl = dataset._dxpl
        return original(writer, args, np.asarray(value, stored))
    if _is_our_array(value):
        value = np.asarray(value)
        if dataset.dtype.kind == "f":
            value = value.astype(dataset.dtype)
        elif _is_raw(dataset, value.dtype):
            value = value.view(dataset.dtype)
        else:
            value = as_standard(value)
    elif isinstance(value, np.ndarray | np.void) and _holds_ours(value.dtype):
        raise _nested(value.dtype)
    return original(dataset, args, value)


def _getitem(original: Any, dataset: Any, args: Any, new_dtype: Any = None) -> Any:
    if new_dtype is None or not is_ours(dtype := np.dtype(new_dtype)):
        return original(dataset, args, new_dtype)
    if _stored_format(dataset) is dtype.type:
        return original(dataset, args, dtype)
    values = original(dataset, args)
    if isinstance(values, h5py.Empty):
        return h5py.Empty(dtype)
    return np.asarray(values).view(dtype)[()] if _is_raw(dataset, dtype) else values.astype(dtype)


def _astype(original: Any, dataset: Any, dtype: Any) -> Any:
    """h5py would skip the conversion from np.float16, which is equal to our float16."""
    return h5py._hl.dataset.AsTypeView(dataset, np.dtype(dtype))


def _whole_or(selection: Any) -> Any:
    return ... if selection is None else selection


def _read_direct(
    original: Any, dataset: Any, dest: Any, source_sel: Any = None, dest_sel: Any = None
) -> None:
    if _is_our_array(dest):
        dest[_whole_or(dest_sel)] = dataset.astype(dest.dtype)[_whole_or(source_sel)]
    else:
        original(dataset, dest, source_sel, dest_sel)


def _write_direct(
    original: Any, dataset: Any, source: Any, source_sel: Any = None, dest_sel: Any = None
) -> None:
    if _is_our_array(source) or _stored_format(dataset) not in (None, formats["float16"]):
        dataset[_whole_or(dest_sel)] = source[_whole_or(source_sel)]
    else:
        original(dataset, source, source_sel, dest_sel)


def _modify_attribute(original: Any, attributes: Any, name: Any, value: Any) -> Any:
    return original(attributes, name, as_standard(value)) if name in attributes else NotImplemented


def _install() -> None:
    wrap(h5py.h5t, "py_create", _py_create)
    wrap(h5py.Dataset, "__getitem__", _getitem)
    wrap(h5py.Dataset, "__setitem__", _setitem)
    wrap(h5py.Dataset, "read_direct", _read_direct)
    wrap(h5py.Dataset, "write_direct", _write_direct)
    redirect(h5py.Dataset.astype, _astype)
    redirect(h5py.Group.create_dataset, _create_dataset)
    redirect(h5py.AttributeManager.modify, _modify_attribute)


def _stores_numbers() -> bool:
    with h5py.File("narrowfloat-proof", "w", driver="core", backing_store=False) as file:
        file["x"] = np.array([1.5], formats["bfloat16"])
        return bool(file["x"][0] == file["x"].astype(formats["bfloat16"])[0] == 1.5)


GATES = [Gate("h5py", _install, _stores_numbers)]
