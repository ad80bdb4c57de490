"""narrowfloat compare"""

import json as json_module
import math
import statistics
import sys
from pathlib import Path
from typing import Any

from .. import checkpoint
from .text import format_named, print_groups, print_table

_WORST = 20


def _as_json(found: checkpoint.Comparison) -> dict[str, Any]:
    def number(value: float) -> float | None:
        return value if math.isfinite(value) else None  # JSON has no infinity

    fields = found._asdict()
    errors, max_errors = fields.pop("errors"), fields.pop("max_errors")
    tensors = [
        {"name": name, "relative_error": number(error), "max_error": number(max_errors[name])}
        for name, error in errors.items()
    ]
    return {"tensors": tensors, **fields}


def _percent(error: float) -> str:
    if math.isinf(error) or not error:
        return f"{error:g}"
    return f"{error:.2%}" if 1e-4 <= error < 100 else f"{100 * error:.1e}%"


def _print_report(found: checkpoint.Comparison, unpaired: dict[str, str], every: bool) -> None:
    differing = [name for name, error in found.errors.items() if error]
    if shown := list(found.errors) if every else differing[:_WORST]:
        rows = [[n, _percent(found.errors[n]), f"{found.max_errors[n]:.4g}"] for n in shown]
        print_table([["tensor", "relative error", "max error"], *rows])
        if len(differing) > len(shown):
            print(f"and {len(differing) - len(shown):,} more; --all lists them")
        print()
    if unpaired:
        listed = list(unpaired.items())[: None if every else _WORST]
        print_table([["not compared", "why"], *listed], left=2)
        if len(unpaired) > len(listed):
            print(f"and {len(unpaired) - len(listed):,} more; --all lists them")
        print()
    print_groups("note", found.notes)

    summary = (
        f"{len(found.errors):,} tensors compared: {len(found.errors) - len(differing):,} equal"
    )
    if errors := [found.errors[name] for name in differing]:
        median, worst = _percent(statistics.median(errors)), _percent(errors[0])
        summary += f", {len(errors):,} differ (median {median}, worst {worst})"
    print(summary + f"; {len(unpaired):,} not compared" * bool(unpaired))


def run(
    a: str, b: str, tolerance: float, dtypes: list[str], every: bool, json: bool, plot: str | None
) -> int:
    if not tolerance >= 0:
        raise ValueError(f"--tolerance must be 0 or more; got {tolerance:g}")
    if plot is not None:
        from .plot import draw_errors  # a missing matplotlib should show before the work

    found = checkpoint.compare(a, b, dtypes=map(format_named, dtypes), progress=True)
    unpaired = (
        found.not_compared
        | dict.fromkeys(found.only_in_a, "only in A")
        | dict.fromkeys(found.only_in_b, "only in B")
    )
    agree = not unpaired and all(error <= tolerance for error in found.errors.values())
    if json:
        print(json_module.dumps({"a": a, "b": b, "agree": agree} | _as_json(found), indent=1))
    else:
        _print_report(found, unpaired, every)
    sys.stdout.flush()
    if plot is not None:
        draw_errors(found.errors, f"{Path(b).name} against {Path(a).name}", plot)
    return 0 if agree else 1
