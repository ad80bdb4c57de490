"""narrowfloat inspect"""

import json as json_module
import math
from pathlib import Path
from typing import Any

from tqdm import tqdm

import numpy as np

from .._scaled.schemes import SCHEMES
from .._types.formats import twin
from .statistics import BINADES, Loss, Summary, counted_values
from .tensor_files import StoredTensor, tensors_in
from .text import format_named, print_table

_COLUMNS = ("min", "max", "mean", "std", "nan", "inf")
_LOSS_COLUMNS = ("relative_error", "max_error", "overflow", "underflow", "invalid")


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
        if column in columns:
            totals.append(f"{sum(record[column] or 0 for record in records):,} {column}")
    print("\n" + ", ".join(totals))


def run(file: str, target: str | None, json: bool, plot: str | None) -> int:
    if target is not None:
        target = (
            target.lower() if target.lower() in SCHEMES else format_named(target, SCHEMES).__name__
        )
    if plot is not None:
        from .plot import draw_magnitudes  # a missing matplotlib should show before the work

    tensors = tensors_in(Path(file))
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
    if plot is not None:
        draw_magnitudes(binades, Path(file).name, None if target in SCHEMES else target, plot)
    return 0
