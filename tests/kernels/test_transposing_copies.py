import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from layouts import scrambled

import narrowfloat as nf
import numpy as np
from narrowfloat._narrowfloat import copy_by_tiles

SIDES = [2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 100, 257, 520]


def words(rng, shape, size):
    return rng.integers(0, 256**size, shape, f"u{size}")


def codes(array):
    return array.view(np.dtype(f"u{array.itemsize}").newbyteorder(array.dtype.byteorder))


@pytest.mark.parametrize("size", [1, 2, 4])
@pytest.mark.parametrize("gap", [0, 3])
def test_the_kernel_writes_its_target_and_nothing_else(size, gap, rng):
    for rows, columns in [*itertools.product(SIDES, SIDES), (3, 150_000), (150_000, 3)]:
        source = words(rng, (rows, columns + gap), size)[:, :columns]
        memory = words(rng, (columns + 20, rows + gap), size)
        expected = memory.copy()
        expected[10:-10, :rows] = source.T
        assert copy_by_tiles(source.T, memory[10:-10, :rows])
        assert np.array_equal(memory, expected)


CALLS = [
    lambda x, order: x.copy(order),
    lambda x, order: np.copy(x, order=order),
    lambda x, order: x.flatten(order=order),
    lambda x, order: np.ravel(x, order),
    lambda x, order: x.reshape(-1, len(x), order=order.replace("K", "C")),
    lambda x, order: np.reshape(x, x.shape, order.replace("K", "C"), copy=True),
    lambda x, order: x.astype(x.dtype, order, copy=False),
    lambda x, order: np.ascontiguousarray(x),
    lambda x, order: np.asfortranarray(x),
]


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from([1, 2, 3, 9, 40, 70]), min_size=2, max_size=3),
    st.sampled_from([nf.bf16, nf.float8_e4m3fn]),
    st.sampled_from("CCFFAK"),
    st.integers(0, 2**32),
)
def test_copies_are_those_of_integers(shape, dtype, order, seed):
    rng = np.random.default_rng(seed)
    values = words(rng, shape, np.dtype(dtype).itemsize).view(dtype)
    x = scrambled(values, rng)
    for call in CALLS:
        result, expected = call(x, order), call(codes(x), order)
        assert result.dtype.type is dtype and result.strides == expected.strides
        assert np.may_share_memory(result, x) == np.may_share_memory(expected, x)
        assert np.array_equal(codes(result), expected)
    target = scrambled(np.zeros_like(values), rng)
    np.copyto(target, x)
    assert np.array_equal(codes(target), codes(values))


@pytest.mark.parametrize("threads", [1, 3])
def test_large_copies(threads, set_threads, rng):
    set_threads(threads)
    for shape in [(1500, 1100), (3, 700_001), (700_001, 3), (50, 130, 300)]:
        x = words(rng, shape, 2)
        assert np.array_equal(codes(x.view(nf.bf16).mT.copy()), x.mT)


def test_casts_with_an_order(rng):
    wide = rng.integers(-8, 8, (50, 70)).astype(np.float32)
    for source, target in itertools.permutations([np.float32, nf.bf16, nf.float8_e4m3fn], 2):
        x = wide.astype(source)
        for result in (x.T.astype(target, order="C"), np.asfortranarray(x, target).T):
            assert result.dtype.type is target and result.flags.c_contiguous
            assert np.array_equal(result, wide.T)
    with pytest.raises(TypeError, match="safe"):
        wide.T.astype(nf.bf16, "C", "safe")


def test_copyto_keeps_numpys_guards(rng):
    x = words(rng, (60, 60), 2)
    ours = x.copy().view(nf.bf16)
    np.copyto(ours, ours.T)
    assert np.array_equal(codes(ours), x.T)
    np.copyto(ours, x.view(nf.bf16).T.copy("F"), where=False)
    assert np.array_equal(codes(ours), x.T)
    with pytest.raises(ValueError, match="broadcast"):
        np.copyto(ours, x.view(nf.bf16).T[1:])
    with pytest.raises(ValueError, match="copy"):
        ours.T.reshape(-1, copy=False)
    ours.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        np.copyto(ours, x.view(nf.bf16).T)
