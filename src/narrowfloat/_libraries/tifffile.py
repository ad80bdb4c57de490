"""tifffile labels any two-byte float as IEEE half, and writes its bytes as they are."""

import io
import sys
from typing import Any

import numpy as np

from .._functions.dtypes import is_ours
from .._types.formats import formats
from .gate import Gate, as_standard, redirect


def _write(original: Any, writer: Any, /, data: Any = None, **options: Any) -> Any:
    if getattr(data, "dtype", None) == np.float16 or options.get("dtype") == np.float16:
        return NotImplemented
    if (asked := options.get("dtype")) is not None and is_ours(np.dtype(asked)):
        raise TypeError(f"TIFF has no {np.dtype(asked)}; write float32 instead")
    return original(writer, as_standard(data), **options)


def _writes_values() -> bool:
    tifffile, file = sys.modules["tifffile"], io.BytesIO()
    tifffile.imwrite(file, np.full((1, 1), 3, formats["bfloat16"]))
    file.seek(0)
    return bool(tifffile.imread(file) == 3)


def _install() -> None:
    redirect(sys.modules["tifffile"].TiffWriter.write, _write)


GATES = [Gate("tifffile", _install, _writes_values)]
