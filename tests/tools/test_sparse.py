import itertools
import pickle

import pytest
import scipy.sparse

import narrowfloat as nf
import numpy as np
from narrowfloat import sparse

LEVELS = [
    levels for rank in (1, 2) for levels in itertools.product(["dense", "compressed"], repeat=rank)
]


@pytest.mark.parametrize("dtype", [nf.f16, nf.bf16])
def test_union_and_intersection_of_vectors(dtype):
    a = sparse.array((np.arange(1, 10), [0, 3, 11, 17, 20, 21, 28, 29, 31], 32), dtype=dtype)
    b = sparse.array((np.arange(11, 21), [1, 3, 4, 10, 16, 18, 21, 28, 29, 31], 32), dtype=dtype)
    expected = "1 11 0 2 13 0 0 0 0 0 14 3 0 0 0 0 15 4 16 0 5 6 0 0 0 0 0 0 7 8 0 9"
    assert sparse.union(np.minimum, a, b).toarray().tolist() == [
        int(word) for word in expected.split()
    ]
    both = sparse.intersection(np.multiply, a, b)
    assert (both.dtype.type, both.values.tolist(), both.coordinates[0].tolist()) == (
        dtype,
        [24, 102, 126, 152, 180],
        [3, 21, 28, 29, 31],
    )


@pytest.mark.parametrize("dtype", [nf.f16, nf.bf16])
def test_sum_of_a_doubly_compressed_matrix(dtype):
    x = sparse.array(
        [[1.1, 1.2, 0, 1.4], [0, 0, 0, 0], [3.1, 0, 3.3, 3.4]],
        dtype=dtype,
        levels=["compressed"] * 2,
    )
    assert (type(x.sum(dtype)), float(x.sum(dtype))) == (dtype, 13.5)
    assert [part.tolist() for part in (*x.positions, *x.coordinates)] == [
        [0, 2],
        [0, 3, 6],
        [0, 2],
        [0, 1, 3, 0, 2, 3],
    ]
    assert x.nbytes == 6 * 2 + 13


@pytest.mark.parametrize("levels", LEVELS, ids="-".join)
@pytest.mark.parametrize("index_dtype", [None, np.uint32, np.uint64])
@pytest.mark.parametrize("shape", [(9, 5000), (300, 7), (0, 3), (3, 0)])
def test_every_storage_holds_and_multiplies(levels, index_dtype, shape, rng):
    shape = shape[-len(levels) :]
    dense = rng.integers(-3, 4, shape) * (rng.random(shape) < 0.6)
    dense[::3] = 0
    x = sparse.array(dense, dtype=nf.bf16, levels=levels, index_dtype=index_dtype)
    for same in (
        x,
        pickle.loads(pickle.dumps(x)),
        sparse.array(x.to_scipy(), dtype=nf.bf16),
        x.T.T,
    ):
        assert np.array_equal(same.toarray(), dense)
    for dtype in (nf.bf16, np.float32, np.float64):
        for extra in [(), (3,)]:
            right, left = (
                rng.integers(-2, 3, (shape[-1], *extra)),
                rng.integers(-2, 3, (*extra, shape[0])),
            )
            for result, exact in [
                (x @ right.astype(dtype), dense @ right),
                (left.astype(dtype) @ x, left @ dense),
            ]:
                assert result.dtype.type is dtype
                assert np.array_equal(result, exact.astype(dtype))


def test_any_format_with_a_zero(model):
    if model.subnormals == "none":
        with pytest.raises(TypeError, match="no zero"):
            sparse.array([1.0], dtype=model.type)
        return
    x = sparse.array(np.array([[0, 2], [0.5, 0]], model.type))
    assert (x.dtype.type, x.values.tolist(), (x @ np.float32([2, 3])).tolist(), x.sum()) == (
        model.type,
        [2, 0.5],
        [6, 1],
        2.5,
    )


def test_threads_do_not_change_a_product(set_threads, rng):
    x = sparse.array(scipy.sparse.random_array((3000, 3000), density=0.1, rng=rng), dtype=nf.bf16)
    vector = rng.standard_normal(3000, np.float32)
    set_threads(1)
    expected = x @ vector
    set_threads(3)
    assert np.array_equal(x @ vector, expected)
    np.testing.assert_allclose(expected, x.to_scipy() @ vector, atol=1e-4)


@pytest.mark.parametrize(
    ("size", "dtype"), [(256, "u1"), (257, "u2"), (2**16 + 1, "u4"), (2**40, "u8")]
)
def test_indices_are_the_smallest_that_fit(size, dtype):
    x = sparse.array(([1.0], [size - 1]), dtype=nf.f16)
    assert (x.shape, x.coordinates[0].dtype, x.positions[0].dtype) == ((size,), dtype, "u1")


def test_repeated_coordinates_are_summed_wide():
    assert sparse.array((np.ones(1024, nf.bf16), [0] * 1024)).values.tolist() == [1024]


def test_checked_indices_cannot_be_changed():
    coordinates = sparse.array([0, 1], dtype=nf.bf16).coordinates[0]
    with pytest.raises(ValueError, match="WRITEABLE"):
        coordinates.setflags(write=True)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (([1], [4], 4), {}, "coordinate 4 is outside axis 0"),
        (([1], ([0], [-1]), (2, 2)), {}, "coordinate -1 is outside axis 1"),
        (([1], [0.5], 4), {}, "integers"),
        (([1, 2], [0], 4), {}, "as many coordinates"),
        (np.ones(300), {"index_dtype": np.uint8}, "uint8 cannot hold positions up to 300"),
        (([1], [0], 300), {"index_dtype": np.uint8}, "cannot hold coordinates up to 299"),
        (np.ones(3), {"index_dtype": np.int32}, "uint8 to uint64"),
        (np.ones(3), {"levels": ["dense", "dense"]}, "needs 1 levels"),
        (np.ones(3), {"levels": ["sparse"]}, "got 'sparse'"),
        (np.ones((1, 1, 1)), {}, "vector or a matrix"),
        (np.ones(3), {"dtype": None}, "pass dtype="),
    ],
)
def test_bad_input(source, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sparse.array(source, **{"dtype": nf.bf16} | options)


def test_mismatched_operands():
    x = sparse.array([1, 0], dtype=nf.bf16)
    with pytest.raises(ValueError, match="2 rows"):
        x @ np.ones(3)
    with pytest.raises(ValueError, match="shapes differ"):
        sparse.union(np.add, x, sparse.array([1], dtype=nf.bf16))
