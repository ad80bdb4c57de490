"""How many threads the pool may use."""

import operator
import os
from typing import Any

import threadpoolctl

from .. import _narrowfloat
from .cpu_quota import cores_in_quota

MAX_THREADS = 1024


def get_num_threads() -> int:
    """Return the most threads that one call may use.

    Returns
    -------
    int
        The limit, which counts the calling thread.

    Examples
    --------
    >>> nf.get_num_threads() >= 1
    True
    """
    return _narrowfloat.thread_count()


def set_num_threads(count: int) -> None:
    """Set the most threads that one call may use, for the whole process.

    Results do not depend on the number of threads.

    Parameters
    ----------
    count : int
        From 1 to 1024. It counts the calling thread.

    Raises
    ------
    TypeError
        If `count` is not an integer.
    ValueError
        If `count` is out of range.

    Examples
    --------
    >>> before = nf.get_num_threads()
    >>> nf.set_num_threads(1)
    >>> nf.get_num_threads()
    1
    >>> nf.set_num_threads(before)
    """
    if not 1 <= operator.index(count) <= MAX_THREADS:
        raise ValueError(f"the number of threads must be from 1 to {MAX_THREADS}; got {count}")
    _narrowfloat.set_thread_count(count)


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, cores_in_quota() or MAX_THREADS)


def _default_count() -> int:
    ours = os.environ.get("NARROWFLOAT_NUM_THREADS", "").strip()
    if ours:
        if not ours.isdecimal() or int(ours) < 1:
            raise ValueError(f"NARROWFLOAT_NUM_THREADS must be a positive integer; got {ours!r}")
        return int(ours)
    # This one belongs to others too, so a value that we cannot use is not our error to raise.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() and int(outermost) else _usable_cores()


class _Controller(threadpoolctl.LibController):  # type: ignore[misc]
    user_api = internal_api = "narrowfloat"
    filename_prefixes = ("_narrowfloat",)
    check_symbols = ("narrowfloat_get_num_threads",)

    def get_num_threads(self) -> int:
        return get_num_threads()

    def set_num_threads(self, num_threads: int) -> None:
        set_num_threads(min(max(num_threads, 1), MAX_THREADS))

    def get_version(self) -> Any:
        return _narrowfloat.version


set_num_threads(min(_default_count(), MAX_THREADS))
threadpoolctl.register(_Controller)
