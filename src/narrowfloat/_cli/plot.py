"""The pictures that `--plot` draws."""

import math
import re
from collections import defaultdict
from typing import Any

import numpy as np

from .._types.formats import Array, formats
from .._types.iinfo import iinfo
from .statistics import LOWEST_BINADE

try:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter
except ImportError as error:
    raise ImportError("--plot needs matplotlib: pip install matplotlib") from error


def draw_magnitudes(binades: Array, title: str, format_name: str | None, path: str) -> None:
    figure = Figure(figsize=(8, 4.5), dpi=130, layout="constrained")
    axes = figure.subplots()
    used = np.flatnonzero(binades)
    if used.size:
        edges = np.arange(used[0], used[-1] + 2) + LOWEST_BINADE - 1
        axes.stairs(binades[used[0] : used[-1] + 1], edges, fill=True, color="#33415c", zorder=2)
        axes.set_yscale("log")
    if format_name is not None and format_name not in formats:
        limits = iinfo(format_name)
        label = f"{format_name}: {limits.min} to {limits.max}"
        # Magnitudes from a half upward round to an integer that is not zero.
        axes.axvspan(-1, np.log2(max(-limits.min, limits.max)), color="#b7e4c7", label=label)
        axes.legend(loc="upper left")
    elif format_name is not None:
        info = np.finfo(formats[format_name])
        smallest, normal, largest = np.log2(
            np.array([info.smallest_subnormal, info.smallest_normal, info.max], float)
        )
        axes.axvspan(
            normal,
            largest,
            color="#b7e4c7",
            label=f"{format_name}: normal, up to {float(info.max):g}",
        )
        if smallest < normal:
            axes.axvspan(
                smallest,
                normal,
                color="#ffe8a3",
                label=f"subnormal, down to {float(info.smallest_subnormal):g}",
            )
        axes.legend(loc="upper left")
    axes.set(xlabel="log2 of the magnitude (zeros left out)", ylabel="values in each binade")
    axes.set_title(title, parse_math=False)
    figure.savefig(path)


_MOST_KINDS = 10  # as many as there are default colours
_LAYER = re.compile(r"(?:^|\.)(\d{1,6})\.")


def _errors_by_kind(errors: dict[str, float]) -> dict[str, dict[int | None, float]]:
    """The worst error of each kind of tensor in each layer, which is the first number in a name."""
    kinds: dict[str, dict[int | None, float]] = defaultdict(dict)
    for name, error in errors.items():
        match = _LAYER.search(name)
        layer, kind = (int(match[1]), name[match.end() :]) if match else (None, name)
        kind = _LAYER.sub(".*.", kind).removesuffix(".weight")
        if kind not in kinds and len(kinds) >= _MOST_KINDS - 1:
            kind = "the worst of the others"
        kinds[kind][layer] = max(error, kinds[kind].get(layer, 0))
    return kinds


def draw_errors(errors: dict[str, float], title: str, path: str) -> None:
    """`errors` is worst first, so the kinds with the largest errors get lines of their own."""
    figure = Figure(figsize=(9, 4.5), dpi=130, layout="constrained")
    axes = figure.subplots()
    drawn = {name: error for name, error in errors.items() if 0 < error < math.inf}
    for number, (kind, by_layer) in enumerate(_errors_by_kind(drawn).items()):
        style: dict[str, Any] = {"color": f"C{number}", "label": kind.replace("$", r"\$")}
        if None in by_layer:
            axes.axhline(by_layer[None], linestyle="--", linewidth=1, **style)
            style["label"] = None
        if layers := sorted(layer for layer in by_layer if layer is not None):
            axes.plot(layers, [by_layer[n] for n in layers], marker=".", linewidth=1, **style)
    if drawn:
        axes.set_ylim(0, 1.08 * max(drawn.values()))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", frameon=False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    equal = sum(error == 0 for error in errors.values())
    counts = {"equal": equal, "with an infinite error": len(errors) - len(drawn) - equal}
    left_out = ", ".join(f"{count:,} {which}" for which, count in counts.items() if count)
    axes.set(xlabel="layer" + f" (tensors not drawn: {left_out})" * bool(left_out))
    axes.set(ylabel="relative error")
    axes.set_title(title, parse_math=False)
    figure.savefig(path)
