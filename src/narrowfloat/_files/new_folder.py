"""A folder whose files appear only when all of them are written."""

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


@contextmanager
def new_folder(target: Path, size: int) -> Iterator[Path]:
    """Gives a hidden folder for `size` bytes, which become `target` unless the block raises."""
    # A target that exists is filled, not replaced: it may be a mount point or a shell's directory.
    home = next(path for path in (target, *target.parents) if path.exists())
    draft = home / f".narrowfloat-{secrets.token_hex(4)}.partial"
    _require_empty(target, draft)
    if size > (free := shutil.disk_usage(home).free):
        raise OSError(
            errno.ENOSPC,
            f"{target} needs {size / 1e6:,.1f} MB, and its disk has {free / 1e6:,.1f} MB free",
        )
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
