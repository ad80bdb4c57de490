"""Prints timed rows as ratios, worst first, and their geometric means."""

import math
from collections.abc import Iterable
from statistics import geometric_mean

from .timing import OURS, SCALAR_PEER, Row

LARGE = 60_000


def _times(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}x" if ratio < 100 else f"{ratio:.0f}x"


def mean_ratio(ratios: Iterable[float | None]) -> float | None:
    known = [ratio for ratio in ratios if ratio is not None]
    return geometric_mean(known) if known else None


def print_rows(rows: list[Row]) -> None:
    print(
        f"{'row':52}{'elements':>10}{'ns each':>10}{'best peer':>21}"
        f"{'ml_dtypes':>11}{'memory':>9}{'reference':>11}"
    )
    for row in sorted(rows, key=lambda row: row.ratio(row.best_peer) or math.inf):
        print(
            f"{row.label:52}{row.size:>10}{row.seconds[OURS] / row.size * 1e9:>10.3f}"
            f"{row.best_peer or '':>12}{_times(row.ratio(row.best_peer)):>9}"
            f"{_times(row.ratio(SCALAR_PEER)):>11}{_times(row.ratio('memory')):>9}"
            f"{_times(row.ratio('reference')):>11}"
        )


def large_rows_by_group(rows: list[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        if row.size >= LARGE:
            groups.setdefault(row.group, []).append(row)
    return groups


def print_summary(rows: list[Row]) -> None:
    print(f"\nGeometric means over rows of {LARGE} elements or more")
    print(
        f"{'group':28}{'rows':>6}{'best peer':>11}{'worst row':>11}{'ml_dtypes':>11}"
        f"{'reference':>11}"
    )
    groups = large_rows_by_group(rows)
    groups["all"] = [row for members in groups.values() for row in members]
    for group, members in groups.items():
        ratios = [row.ratio(row.best_peer) for row in members]
        print(
            f"{group:28}{len(members):>6}{_times(mean_ratio(ratios)):>11}"
            f"{_times(min(filter(None, ratios), default=None)):>11}"
            f"{_times(mean_ratio(row.ratio(SCALAR_PEER) for row in members)):>11}"
            f"{_times(mean_ratio(row.ratio('reference') for row in members)):>11}"
        )
