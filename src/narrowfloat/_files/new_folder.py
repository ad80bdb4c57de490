"""A new folder or file, which appears only when all of it is written."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def _require_empty(target: Path, draft: Path) -> None:
    if target.exists() and not target.is_dir():
        raise FileExistsError(f"{target} is a file; the target must be a new or empty folder")
    if target.exists() and (held := [path for path in target.iterdir() if path != draft]):
        raise FileExistsError(
            f"{target} is not empty: it holds {min(held).name}; name a new or empty folder"
        )


def _require_room(target: Path, home: Path, size: int) -> None:
    if size > (free := shutil.disk_usage(home).free):
        raise OSError(
            errno.ENOSPC,
            f"{target} needs {size / 1e6:,.1f} MB, and its disk has {free / 1e6:,.1f} MB free",
        )


def _draft_for(target: Path) -> Path:
    """A hidden name on the target's disk."""
    home = next(path for path in (target, *target.parents) if path.exists())
    return home / f".narrowfloat-{secrets.token_hex(4)}.partial"


@contextmanager
def new_folder(target: Path, size: int) -> Iterator[Path]:
    """Gives a hidden folder for `size` bytes, which become `target` unless the block raises."""
    # A target that exists is filled, not replaced: it may be a mount point or a shell's directory.
    draft = _draft_for(target)
    home = draft.parent
    _require_empty(target, draft)
    _require_room(target, home, size)
    moved = []
    try:
        draft.mkdir()
        yield draft
        _require_empty(target, draft)
        if home == target:
            for name in sorted(os.listdir(draft)):
                moved.append(name)
                (draft / name).rename(target / name)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(target)
    except BaseException:
        for name in moved:
            if (target / name).exists():
                (target / name).rename(draft / name)
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _require_no_file(target: Path) -> None:
    if os.path.lexists(target):
        raise FileExistsError(f"{target} exists; name a new file")


@contextmanager
def new_file(target: Path, size: int) -> Iterator[Path]:
    """Gives a hidden name for `size` bytes, which becomes `target` unless the block raises."""
    _require_no_file(target)
    draft = _draft_for(target)
    if not draft.parent.is_dir():
        raise NotADirectoryError(f"{target} cannot be made, as {draft.parent} is a file")
    _require_room(target, draft.parent, size)
    try:
        yield draft
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(draft, target)  # unlike a rename, this never replaces a file
        except OSError:  # the target has appeared, or the disk has no hard links
            _require_no_file(target)
            draft.rename(target)
    finally:
        draft.unlink(missing_ok=True)
