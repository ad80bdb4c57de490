"""The Arm instructions that calls run for each element: `.ci/aarch64 --count [WORD...]`.

The counts come from qemu, through instruction_counter.c. They are not times. Each call is counted
at two sizes, and the difference leaves out what it costs to start.
"""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial

import narrowfloat as nf
import numpy as np

_REPORT_FILE = 99
_COLUMNS = 1024
_ROWS = 96
_FORMATS = ["bfloat16", "float16", "float8_e4m3fn", "float4_e2m1fn"]
_SCHEMES = ["mxfp4", "nvfp4", "mxfp8_e4m3", "fp8_channel", "int8_channel", "int4_group", "q4_0"]


def _calls(rows: int) -> Iterator[tuple[str, Callable[[], object]]]:
    doubles = np.random.default_rng(0).uniform(-1.5, 1.5, (rows, _COLUMNS))
    floats = doubles.astype(np.float32)
    for name in _FORMATS:
        dtype = getattr(nf, name)
        x, y = floats.astype(dtype), floats[::-1].astype(dtype, order="C")
        yield f"float32 to {name}", partial(floats.astype, dtype)
        yield f"float64 to {name}", partial(doubles.astype, dtype)
        yield f"{name} to float32", partial(x.astype, np.float32)
        yield f"{name} to float64", partial(x.astype, np.float64)
        for function in (np.add, np.less):
            yield f"{name} {function.__name__}", partial(function, x, y)
        for function in (np.exp, np.sum, np.max, np.argmax, np.std):
            yield f"{name} {function.__name__}", partial(function, x)
        yield f"{name} sum of columns", partial(x.sum, 0)
        yield f"a row times {name}", partial(np.matmul, y[0], x.T)
        yield f"48 rows times {name}", partial(np.matmul, y[:48], x.T)
    codes = floats.astype(nf.float4_e2m1fn)
    yield "pack 4 bits", partial(nf.pack, codes)
    yield "unpack 4 bits", partial(nf.unpack, nf.pack(codes), codes.dtype, codes.shape)
    for scheme in _SCHEMES:
        weights = nf.quantize(floats, scheme)
        yield f"quantize {scheme}", partial(nf.quantize, floats, scheme)
        yield f"dequantize {scheme}", weights.dequantize
        yield f"a row times {scheme}", partial(np.matmul, floats[0], weights.T)
        yield f"4 rows times {scheme}", partial(np.matmul, floats[:4], weights.T)


def _instructions_so_far(reader: int) -> int:
    os.write(_REPORT_FILE, b"")
    try:
        return int.from_bytes(os.read(reader, 8), "little")
    except BlockingIOError:
        sys.exit("qemu's plugin did not answer; run `.ci/aarch64 --count`")


def _instructions(call: Callable[[], object], reader: int) -> int:
    for _ in range(3):  # some calls build a table once they have seen enough elements
        call()
    start = _instructions_so_far(reader)
    call()
    return _instructions_so_far(reader) - start


def main() -> None:
    reader, writer = os.pipe2(os.O_NONBLOCK)
    os.dup2(writer, _REPORT_FILE)
    nf.set_num_threads(1)
    for (name, small), (_, large) in zip(_calls(_ROWS), _calls(2 * _ROWS), strict=True):
        if all(word in name for word in sys.argv[1:]):
            extra = _instructions(large, reader) - _instructions(small, reader)
            print(f"{name:32}{extra / (_ROWS * _COLUMNS):6.2f}")


if __name__ == "__main__":
    main()
