"""Leaks, very large arrays, and running out of memory."""

import gc
import sys

import pytest

import narrowfloat as nf
import numpy as np

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

MEMORY = """
import resource, numpy as np, narrowfloat as nf
def bytes_in_use(field):
    with open("/proc/self/statm") as status:
        return int(status.read().split()[field]) * resource.getpagesize()
"""


def test_references_are_balanced():
    x = np.array([[1, 2], [3, 4]], nf.bf16)
    swapped, fp8 = x.astype(x.dtype.newbyteorder()), x.astype(nf.float8_e4m3fn)
    watched = [x, x.dtype, type(x.dtype), nf.bf16, swapped.dtype, fp8.dtype, np.dtype("f4"), np.add]

    def counts_after(rounds):
        for _ in range(rounds):
            (
                np.add(x, 1.0, out=x.copy()),
                x.sum(0),
                fp8.cumsum(),
                x @ fp8,
                np.sort(swapped),
                x.astype(str),
            )
            (
                x[0, 0] * 2,
                repr(x[0, 1]),
                x[0, 0].__reduce__(),
                swapped.dtype.__reduce__(),
                np.result_type(x, fp8),
            )
            (
                nf.cast(x, nf.f16, rounding="up"),
                nf.bf16("1.5"),
                x == "text",
                nf.quantize(x, "nvfp4") @ x,
            )
            with pytest.raises(ValueError, match="text"):
                nf.bf16("text")
        gc.collect()
        return [sys.getrefcount(each) for each in watched]

    assert counts_after(2) == counts_after(200)


@linux_only
def test_a_million_calls_take_no_memory(python):
    python(
        MEMORY
        + """
x, fp8 = np.ones((2, 2), nf.bf16), np.ones((2, 2), nf.float8_e4m3fn)
def call(rounds):
    for _ in range(rounds):
        x * 2.0, x.sum(0), fp8.sum(), x @ fp8, np.exp(x), np.sort(x), x.astype("f4")
        x[0, 0] + 1, str(x[0, 0]), nf.bf16("0.5")
call(5_000)
before = bytes_in_use(1)
call(100_000)
assert bytes_in_use(1) - before < 500_000
"""
    )


def test_past_two_billion_elements():
    count = 2**31 + 77
    x = np.zeros(count, nf.float4_e2m1fn)  # untouched pages take no memory
    x[-2] = 3
    assert (x.argmax(), x.max(), x.sum(), x.sum(dtype=x.dtype), x @ x) == (count - 2, 3, 3, 3, 9)
    assert nf.pack(x)[-2] == 0x50
    np.multiply(x, 2, out=x)
    nf.cast(x, x.dtype, rounding="stochastic", out=x)
    assert x[-3:].tolist() == [0, 6, 0]


@linux_only
@pytest.mark.parametrize("call", ["x.sort(stable=True)", "rows.sum(0)", "small @ small"])
def test_a_failed_allocation_is_a_memory_error(python, call):
    printed = python(
        MEMORY
        + f"""
x = np.zeros(1 << 25, nf.bf16)
x[0] = -0.0
rows, small = x.reshape(2, -1), np.ones((20, 20), nf.bf16)
before = resource.getrlimit(resource.RLIMIT_AS)
resource.setrlimit(resource.RLIMIT_AS, (bytes_in_use(0) + (2 << 20), before[1]))
try:
    {call}
except MemoryError:
    resource.setrlimit(resource.RLIMIT_AS, before)
    {call}
    print("refused, then done")
""",
        MALLOC_ARENA_MAX="1",
    )
    assert printed == "refused, then done"
