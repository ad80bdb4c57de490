"""A row is one job done by several libraries; all are timed in turns, in one run."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

Call = Callable[[], object]

OURS = "ours"
SCALAR_PEER = "ml_dtypes"  # np.float16 stands in for it on float16
REFERENCES = ("memory", "reference")  # limits and yardsticks, not competitors

_BATCH_SECONDS = 0.002
SECONDS_A_SIDE = 0.25
_SECONDS_FOR_ONE_TRY = 2
_ROUNDS = 9


@dataclass
class Row:
    group: str
    label: str
    size: int
    calls: dict[str, Call]
    seconds: dict[str, float] = field(default_factory=dict)

    def ratio(self, side: str | None) -> float | None:
        """How many times faster than `side` we are."""
        return self.seconds[side] / self.seconds[OURS] if side in self.seconds else None

    @property
    def best_peer(self) -> str | None:
        peers = [side for side in self.seconds if side not in (OURS, *REFERENCES)]
        return min(peers, key=self.seconds.__getitem__, default=None)


def _time(call: Call, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def measure(row: Row, seconds_a_side: float = SECONDS_A_SIDE) -> None:
    """Fill in the best time of each side. A peer that refuses the job is left out."""
    repeats, spent = {}, {}
    for side, call in row.calls.items():
        try:
            first = _time(call, 1)
        except (TypeError, ValueError, RuntimeError, LookupError, OverflowError):
            if side == OURS:
                raise
            continue
        # The first call may be the first to touch its memory.
        row.seconds[side] = first if first > _SECONDS_FOR_ONE_TRY else _time(call, 1)
        repeats[side] = max(
            1, int(min(_BATCH_SECONDS, seconds_a_side / _ROUNDS) / row.seconds[side])
        )
        spent[side] = first
    for _ in range(_ROUNDS):
        for side, count in repeats.items():
            if spent[side] < seconds_a_side:
                seconds = _time(row.calls[side], count)
                row.seconds[side] = min(row.seconds[side], seconds)
                spent[side] += seconds * count
    row.calls = {}  # frees the operands
