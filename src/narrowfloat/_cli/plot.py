"""The picture of `narrowfloat inspect --plot`."""

import numpy as np

from .._types.formats import Array, formats
from .._types.iinfo import iinfo
from .statistics import LOWEST_BINADE

try:
    from matplotlib.figure import Figure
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
