"""narrowfloat check"""

import itertools
import timeit
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

from tqdm import tqdm

import numpy as np

from .._runtime.config import describe
from .._types.complex_types import COMPLEX_TYPES
from .._types.families import peer_of
from .._types.formats import Array, peers
from .._types.integers import integers
from .check_cases import Case, SharedFormat
from .check_complex import SharedComplex
from .check_integers import SharedInteger
from .text import print_table

Shared: TypeAlias = SharedFormat | SharedInteger | SharedComplex

_TIMED_ELEMENTS = 65_536
_MOST_EXAMPLES = 20


@dataclass
class Tally:
    cases: int = 0
    mismatches: int = 0
    documented: Counter[str] = field(default_factory=Counter)
    examples: list[str] = field(default_factory=list)


def _inputs_for(case: Case, dtype: type) -> list[Array]:
    return [x.view(dtype) if case.takes_codes else x for x in case.inputs]


def _bits(array: Array) -> Array:
    return array.view(f"u{array.itemsize}")


def _compare(shared: Shared, case: Case, tally: Tally) -> None:
    dtype, peer_inputs = shared.ours, _inputs_for(case, shared.peer)
    ours = case.call(dtype, *_inputs_for(case, dtype))
    theirs = case.call(shared.peer, *peer_inputs)
    tally.cases += ours.size
    differ = np.flatnonzero(_bits(ours) != _bits(theirs))
    # From float32, even a NaN's bits must agree.
    if case.name != "from float32" and not isinstance(shared, SharedInteger):
        differ = differ[~(np.isnan(ours[differ]) & np.isnan(theirs[differ]))]
    if differ.size == 0:
        return
    inputs, ours, theirs = [x[differ] for x in peer_inputs], ours[differ], theirs[differ]
    unexplained = np.ones(differ.size, bool)
    for reason, explained in shared.documented(case, inputs, ours, theirs).items():
        tally.documented += Counter({reason: int((explained & unexplained).sum())})
        unexplained &= ~explained
    tally.mismatches += int(unexplained.sum())
    for i in np.flatnonzero(unexplained)[:2]:
        shown = [f"{x[i].item()!r} ({int(_bits(x)[i]):#x})" for x in (*inputs, ours, theirs)]
        tally.examples.append(
            f"{shared.name} {case.name} of {', '.join(shown[:-2])}: ours {shown[-2]}, "
            f"the peer's {shown[-1]}"
        )


def _speed_ratios(shared: Shared) -> list[str]:
    """On ordinary values; the compared cases are mostly extreme ones."""
    values = np.random.default_rng(0).uniform(0.25, 1.5, _TIMED_ELEMENTS).astype(np.float32)

    def seconds(dtype: type) -> Array:
        x: Array = values.astype(dtype)
        calls: list[partial[Any]] = [
            partial(values.astype, dtype),
            partial(np.add, x, x),
        ]
        if shared.timed_function:
            calls.append(partial(shared.timed_function, x))
        return np.array([min(timeit.repeat(call, number=1, repeat=7)) for call in calls])

    ratios = [f"{ratio:.0f}x" for ratio in seconds(shared.peer) / seconds(shared.ours)]
    return ratios if shared.timed_function else [*ratios, "-"]


def run(exhaustive: bool) -> int:
    config = describe()
    print(
        f"narrowfloat {config['narrowfloat']} ({config['instruction set']}) against ml_dtypes "
        f"{config['ml_dtypes']}; float16 against NumPy {config['numpy']}\n"
    )
    floats = [SharedFormat(name) for name in peers]
    shared_formats: list[Shared] = [
        *floats,
        *(SharedInteger(name) for name, ours in integers.items() if peer_of(ours)),
        *(SharedComplex(name) for name, ours in COMPLEX_TYPES.items() if peer_of(ours)),
    ]
    total = sum(shared.exhaustive_count() for shared in floats)
    rows: list[list[object]] = [
        ["format", "cases", "mismatches", "documented", "speed: cast", "add", "exp"]
    ]
    overall = Tally()
    with (
        np.errstate(all="ignore"),
        tqdm(
            total=total, unit=" cases", unit_scale=True, disable=not exhaustive, leave=False
        ) as progress,
    ):
        for shared in shared_formats:
            tally = Tally()
            more = shared.exhaustive_cases() if exhaustive and type(shared) is SharedFormat else ()
            for case in itertools.chain(shared.cases(), more):
                _compare(shared, case, tally)
                progress.update(min(case.inputs[0].size, total - progress.n))
            rows.append(
                [
                    shared.name,
                    f"{tally.cases:,}",
                    f"{tally.mismatches:,}",
                    f"{tally.documented.total():,}",
                    *_speed_ratios(shared),
                ]
            )
            overall.cases += tally.cases
            overall.mismatches += tally.mismatches
            overall.documented += tally.documented
            overall.examples += tally.examples
    print_table(rows)
    print("\nDocumented differences, where our result was verified separately:")
    print_table(
        [[f"  {reason}", f"{count:,}"] for reason, count in overall.documented.most_common()]
    )
    if overall.examples:
        print("\nMismatches:", *overall.examples[:_MOST_EXAMPLES], sep="\n  ")
    print(
        f"\n{'FAILED' if overall.mismatches else 'OK'}: "
        f"{overall.mismatches:,} mismatches in {overall.cases:,} cases"
    )
    return int(overall.mismatches > 0)
