"""narrowfloat inspect"""

import json as json_module
import math
import sys
from pathlib import Path
from typing import Any

from tqdm import tqdm

import numpy as np

from .._scaled.schemes import SCHEMES
from .._types.formats import twin
from ..checkpoint._tensor_files import StoredTensor, tensors_in
from .statistics import BINADES, Loss, Summary, counted_values
from .text import format_named, print_table, printable

_COLUMNS = ("min", "max", "mean", "std", "nan", "inf")
_LOSS_COLUMNS = ("relative_error", "max_error", "overflow", "underflow", "invalid")

# What raw bytes may be, by an element's size.
_RAW_ADVICE = {
    1: "probably a float of 8 bits or fewer, or a narrow integer; name the format, as in "
    "--dtype float8_e4m3fn",
    2: "probably bfloat16; read them with --dtype bfloat16",
}


def _sized(size: int) -> str:
    return f"{size} byte{'s' * (size != 1)} an element"


def _open_tensors(path: Path, dtypes: list[str]) -> list[StoredTensor]:
    raw_formats: dict[int, np.dtype[Any]] = {}
    for name in dtypes:
        dtype = np.dtype(format_named(name))
        if (other := raw_formats.setdefault(dtype.itemsize, dtype)) != dtype:
            raise ValueError(f"--dtype names {other} and {dtype}, which have the same size")
    tensors = tensors_in(path, raw_formats)
    for size, dtype in raw_formats.items():
        if all(tensor.dtype.type is not dtype.type for tensor in tensors):
            sizes = sorted({tensor.dtype.itemsize for tensor in tensors if tensor.is_raw})
            found = f"; its raw bytes have {' or '.join(map(_sized, sizes))}" if sizes else ""
            raise ValueError(
                f"--dtype {dtype} fits nothing: {path} has no raw bytes of {_sized(size)}{found}"
            )
    return tensors


def _warn_of_raw_bytes(tensors: list[StoredTensor]) -> None:
    for size, advice in _RAW_ADVICE.items():
        if names := [t.name for t in tensors if t.is_raw and t.dtype.itemsize == size]:
            subject = f"and {len(names) - 1:,} more hold" if names[1:] else "holds"
            note = f"{names[0]!r} {subject} raw bytes, as ml_dtypes and JAX save them: {advice}"
            print(f"narrowfloat: {printable(note)}", file=sys.stderr)


def _measure(
    tensor: StoredTensor, target: str | None, with_binades: bool
) -> tuple[dict[str, Any], Summary]:
    record: dict[str, Any] = {
        "name": tensor.name,
        "dtype": tensor.scheme or str(tensor.dtype),
        "shape": list(tensor.shape),
    }
    summary, loss = Summary(), Loss()
    is_float = twin(tensor.dtype) is not None or tensor.dtype.kind == "f"
    if not is_float and not issubclass(tensor.dtype.type, np.integer | np.bool_):
        with tensor.open():  # which checks the data, though there are no figures to give
            pass
        return record, summary
    for values, counts in counted_values(tensor):
        finite = summary.add(values, counts, with_binades and is_float)
        if target and is_float and target not in SCHEMES:
            loss.add_cast(*finite, format_named(target))
    if target in SCHEMES and is_float:
        loss.add_blocks(tensor, target, summary)

    if summary.count:
        spread = math.sqrt(summary.squared_deviations / summary.count)
        record |= {"min": summary.low, "max": summary.high, "mean": summary.mean, "std": spread}
    record |= {"nan": summary.nans, "inf": summary.infinities}
    if target and is_float:
        relative = math.sqrt(loss.squared_error / summary.squares) if summary.squares else 0.0
        losses = relative, float(loss.max_error), loss.overflow, loss.underflow, loss.invalid
        record |= dict(zip(_LOSS_COLUMNS, losses, strict=True))
    return record, summary


def _print_table(records: list[dict[str, Any]], columns: tuple[str, ...], elements: int) -> None:
    def cell(value: Any) -> str:
        return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)

    rows = [["tensor", "dtype", "shape", *(column.replace("_", " ") for column in columns)]]
    for record in records:
        shape = "x".join(map(str, record["shape"])) or "scalar"
        rows.append(
            [record["name"], record["dtype"], shape, *(cell(record[column]) for column in columns)]
        )
    print_table(rows, left=2)
    totals = [f"{len(records):,} tensors", f"{elements:,} elements"]
    for column in ("nan", "inf", "overflow", "underflow", "invalid"):
        if counts := [record[column] for record in records if record.get(column) is not None]:
            totals.append(f"{sum(counts):,} {column}")
    unmeasured = sum(record["nan"] is None for record in records)
    print("\n" + ", ".join(totals) + f"; {unmeasured:,} tensors not measured" * (unmeasured > 0))


def run(file: str, target: str | None, dtypes: list[str], json: bool, plot: str | None) -> int:
    if target is not None:
        target = (
            target.lower() if target.lower() in SCHEMES else format_named(target, SCHEMES).__name__
        )
    if plot is not None:
        from .plot import draw_magnitudes  # a missing matplotlib should show before the work

    tensors = _open_tensors(Path(file), dtypes)
    columns = _COLUMNS + _LOSS_COLUMNS * (target is not None)
    elements = sum(tensor.size for tensor in tensors)
    records, binades = [], np.zeros(BINADES)
    with (
        np.errstate(all="ignore"),
        tqdm(
            total=elements, unit=" values", unit_scale=True, disable=None, leave=False
        ) as progress,
    ):
        for tensor in tensors:
            record, summary = _measure(tensor, target, plot is not None)
            # JSON has no NaN or infinity, which float64 data can bring about by overflow.
            known = {
                k: v for k, v in record.items() if not isinstance(v, float) or math.isfinite(v)
            }
            records.append(dict.fromkeys(("name", "dtype", "shape", *columns)) | known)
            binades += summary.binades
            progress.update(tensor.size)

    if json:
        print(json_module.dumps({"file": file, "as": target, "tensors": records}, indent=1))
    else:
        _print_table(records, columns, elements)
    sys.stdout.flush()  # so that a warning follows the table
    _warn_of_raw_bytes(tensors)
    if plot is not None:
        draw_magnitudes(binades, Path(file).name, None if target in SCHEMES else target, plot)
    return 0
