"""The processor time that Linux's control groups allow, which affinity does not show."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

# The files that hold a group's quota and period, by the type of file system: version 1, then 2.
_QUOTA_FILES = {"cgroup": ("cpu.cfs_quota_us", "cpu.cfs_period_us"), "cgroup2": ("cpu.max",)}


def _unescape(path: str) -> str:
    """mountinfo writes a space or a backslash in octal."""
    return re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), path)


def _groups(root: Path) -> Iterator[tuple[str, Path]]:
    """The file system's type and the folder of this process's groups, and of those above them."""
    own = {}
    for line in os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = PurePosixPath(group)

    for line in os.fsdecode((root / "proc/self/mountinfo").read_bytes()).splitlines():
        mount, _, source = line.partition(" - ")
        kind = source.partition(" ")[0]
        if kind not in own:
            continue
        # A container may mount only its own part of the tree.
        top, mount_point = map(_unescape, mount.split(" ")[3:5])
        if own[kind].is_relative_to(top) and ".." not in own[kind].parts:
            below = own[kind].relative_to(top)
            for level in (below, *below.parents):
                yield kind, root / mount_point.lstrip("/") / level


def cores_in_quota(root: Path = Path("/")) -> int | None:
    """The tightest quota on this process, rounded up to whole cores; None if there is none."""
    limits = []
    with suppress(OSError, ValueError):  # not Linux, or no /proc
        for kind, folder in _groups(root):
            # A group without a quota lacks the files, or holds "max" or -1.
            with suppress(OSError, ValueError):
                text = " ".join((folder / name).read_text() for name in _QUOTA_FILES[kind])
                quota, period = map(int, text.split())
                if quota > 0 and period > 0:
                    limits.append(math.ceil(quota / period))
    return min(limits, default=None)
