"""Mapping a file, and replacing one that may still be mapped."""

import ctypes
import mmap
import os
import stat
import sys
import weakref
from pathlib import Path

if sys.platform == "win32":
    import msvcrt
    from ctypes import wintypes

    _GENERIC_READ = 0x80000000
    _SHARE_READ_WRITE_DELETE = 7
    _OPEN_EXISTING = 3
    _ERROR_COMMITMENT_LIMIT = 1455

    _create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    _create_file.restype = wintypes.HANDLE
    _create_file.argtypes = (
        *(wintypes.LPCWSTR, wintypes.DWORD, wintypes.DWORD, wintypes.LPVOID),
        *(wintypes.DWORD, wintypes.DWORD, wintypes.HANDLE),
    )

    def open_renamable(path: str, flags: int) -> int:
        """An opener for reading. With the usual one, a mapped file could not be renamed."""
        handle = _create_file(
            path, _GENERIC_READ, _SHARE_READ_WRITE_DELETE, None, _OPEN_EXISTING, 0, None
        )
        if handle == wintypes.HANDLE(-1).value:
            error = ctypes.WinError(ctypes.get_last_error())
            error.filename = path
            raise error
        return msvcrt.open_osfhandle(handle, flags)

    def map_copy_on_write(descriptor: int) -> mmap.mmap:
        try:
            return mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY)
        except OSError as error:
            # Windows sets memory aside for a copy of every page. A file that is too large for that
            # can still be read.
            if error.winerror != _ERROR_COMMITMENT_LIMIT:
                raise
            return mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)

    def remove(path: Path) -> None:
        """Windows refuses to unlink a mapped file, but will delete it once nothing has it open."""
        if path.exists():
            path.chmod(stat.S_IWRITE)
            os.close(os.open(path, os.O_RDONLY | os.O_TEMPORARY))

    def replace(draft: Path, target: Path) -> None:
        """Windows refuses to replace a file that is mapped or read-only, but will rename it."""
        try:
            draft.replace(target)
            return
        except PermissionError:
            if not target.is_file():
                raise
        old = draft.with_suffix(".old")
        try:
            target.rename(old)
            draft.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
            remove(old)

else:
    # Without it Linux refuses a private, writable map that is larger than memory.
    _NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000 if sys.platform == "linux" else 0)

    _libc = ctypes.CDLL(None, use_errno=True)
    _libc.mmap.restype = ctypes.c_void_p
    _libc.mmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long)
    _libc.munmap.argtypes = (ctypes.c_void_p, ctypes.c_size_t)

    def open_renamable(path: str, flags: int) -> int:
        return os.open(path, flags)

    def map_copy_on_write(descriptor: int) -> memoryview:
        """Before Python 3.13, mmap.mmap keeps the file open, and macOS allows only 256 of those."""
        size = os.fstat(descriptor).st_size
        access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _NO_RESERVE
        address = _libc.mmap(None, size, access, flags, descriptor, 0)
        if address == ctypes.c_void_p(-1).value:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        memory = (ctypes.c_ubyte * size).from_address(address)
        # Not at exit, when other exit handlers and daemon threads may still read the arrays.
        weakref.finalize(memory, _libc.munmap, address, size).atexit = False
        return memoryview(memory)

    def remove(path: Path) -> None:
        path.unlink(missing_ok=True)

    def replace(draft: Path, target: Path) -> None:
        draft.replace(target)
