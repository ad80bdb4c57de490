"""narrowfloat convert"""

import signal
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from .. import checkpoint
from .._scaled.schemes import SCHEMES, Scheme
from .text import print_groups, print_table, printable

_WORST = 5
_TOKENS = 16384
_INTEGER_SCHEMES = "int4_group", "int8_channel"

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


def _names_by_pattern(to: list[str]) -> dict[str, str]:
    """A format with no pattern is for all the other tensors, so it comes last."""
    pairs = [word.rpartition("=")[::2] for word in to]
    names = {pattern or "*": name.lower() for pattern, name in pairs}
    return dict(sorted(names.items(), key=lambda item: item[0] == "*"))


def _forms(names: dict[str, str], group_size: int | None, zero_point: bool) -> dict[str, str]:
    if group_size is None and not zero_point:
        return names
    if group_size is not None and group_size < 1:
        raise ValueError(f"--group-size must be positive; got {group_size}")
    integers = {p: SCHEMES[name] for p, name in names.items() if name in _INTEGER_SCHEMES}
    if not integers:
        raise ValueError(f"--group-size and --zero-point need --to {' or '.join(_INTEGER_SCHEMES)}")
    return names | {
        pattern: Scheme(each.element, group_size or each.block, each.scale, zero_point=zero_point)
        for pattern, each in integers.items()
    }


def _calibration(
    source: Path, target: Path, text_file: Path, tokens: int | None, folder: Path
) -> Any:
    """Calibration is slow, so what would stop the conversion after it is refused here."""
    if tokens is not None and tokens < 1:
        raise ValueError(f"--tokens must be positive; got {tokens}")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise FileExistsError(f"{target} is not empty; name a new file, or a new or empty folder")
    if any(folder.resolve().is_relative_to(model.resolve()) for model in (source, target)):
        raise ValueError(f"{folder} is inside the source or the target; give another --hessians")
    from .calibrate import HessiansOfText

    return HessiansOfText(source, text_file, tokens or _TOKENS, folder)


def _print_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"narrowfloat: {printable(str(message))}", file=sys.stderr)


def _report(done: checkpoint.Conversion, target: str, forms: str, error_heading: str) -> None:
    print_groups("not converted", done.left)
    if done.errors:
        worst = [[name, f"{error:.2%}"] for name, error in list(done.errors.items())[:_WORST]]
        print_table([["worst tensors", error_heading], *worst])
        print()
    print(
        f"{printable(target)}: {len(done.errors):,} tensors converted to {forms}; "
        f"{_size(done.target_bytes)}, from {_size(done.source_bytes)}"
    )


def run(
    source: str,
    target: str,
    to: list[str],
    keep: list[str],
    only: list[str] | None,
    shard_size: float,
    text_file: Path | None,
    tokens: int | None,
    hessians: Path | None,
    scales: Literal["auto", "search", "largest"],
    group_size: int | None,
    zero_point: bool,
) -> int:
    if not 0 < shard_size < 1e9:
        raise ValueError(f"--shard-size must be a positive number of GB; got {shard_size:g}")
    if tokens is not None and not text_file:
        raise ValueError("--tokens needs --calibrate")
    names = _names_by_pattern(to)
    forms = _forms(names, group_size, zero_point)
    given: Mapping[str, Any] | Path | None = hessians
    with _exit_on_signals(), warnings.catch_warnings(), ExitStack() as stack:
        warnings.showwarning = _print_warning
        if text_file:
            folder = hessians or Path(
                stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
            )
            given = stack.enter_context(
                closing(_calibration(Path(source), Path(target), text_file, tokens, folder))
            )
        done = checkpoint.convert(
            source,
            target,
            forms,
            hessians=given,
            scales=scales,
            keep=keep,
            only=only,
            shard_size=round(shard_size * 1e9),
            progress=True,
        )
    error_heading = "relative error" if given is None else "error of the output"
    _report(done, target, " and ".join(dict.fromkeys(reversed(names.values()))), error_heading)
    return 0
