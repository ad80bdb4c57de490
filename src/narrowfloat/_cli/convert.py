"""narrowfloat convert"""

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from .. import checkpoint
from .text import print_groups, print_table, printable

_WORST = 5

if sys.platform == "win32":
    _ENDING_SIGNALS = signal.SIGTERM, signal.SIGBREAK
else:
    _ENDING_SIGNALS = signal.SIGTERM, signal.SIGHUP


@contextmanager
def _exit_on_signals() -> Iterator[None]:
    """By default these end the process at once, which would leave the unfinished files."""
    with ExitStack() as restore:
        for number in _ENDING_SIGNALS:
            if signal.getsignal(number) == signal.SIG_DFL:  # nohup has it ignored
                signal.signal(number, lambda received, _: sys.exit(128 + received))
                restore.callback(signal.signal, number, signal.SIG_DFL)
        yield


def _size(count: int) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count} bytes"


def run(
    source: str, target: str, to: str, keep: list[str], only: list[str] | None, shard_size: float
) -> int:
    if not 0 < shard_size < 1e9:
        raise ValueError(f"--shard-size must be a positive number of GB; got {shard_size:g}")
    with _exit_on_signals():
        done = checkpoint.convert(
            source,
            target,
            to.lower(),
            keep=keep,
            only=only,
            shard_size=round(shard_size * 1e9),
            progress=True,
        )

    print_groups("not converted", done.left)
    if done.errors:
        worst = [[name, f"{error:.2%}"] for name, error in list(done.errors.items())[:_WORST]]
        print_table([["worst tensors", "relative error"], *worst])
        print()
    print(
        f"{printable(target)}: {len(done.errors):,} tensors converted to {to.lower()}; "
        f"{_size(done.target_bytes)}, from {_size(done.source_bytes)}"
    )
    return 0
