"""Our dtypes equal ml_dtypes' and np.float16, and yet each side keeps its own."""

import ml_dtypes
import pytest

import narrowfloat as nf
import numpy as np

THEIRS = {"float16": np.float16} | {
    name: value
    for name in ml_dtypes.__all__
    if isinstance(value := getattr(ml_dtypes, name), type) and issubclass(value, np.generic)
}
PAIRS = {name: (getattr(nf, name), THEIRS[name]) for name in THEIRS if hasattr(nf, name)}
FLOATS = [name for name in PAIRS if name in nf.formats]

each_pair = pytest.mark.parametrize(("ours", "theirs"), PAIRS.values(), ids=PAIRS)


@each_pair
def test_twins_are_equal_and_hash_alike(ours, theirs):
    a, b = np.dtype(ours), np.dtype(theirs)
    assert a.type is ours and b.type is theirs
    assert a == b and b == a and not a != b and not b != a
    assert a == theirs and b == ours and a == ours.__name__
    assert hash(a) == hash(b) == hash(np.dtype(ours, metadata={"unit": "m"}))


def test_nothing_else_is_equal():
    every = {*nf.formats.values(), *(ours for ours, _ in PAIRS.values())}
    for ours in every:
        for other in [*every, *THEIRS.values(), np.int8, np.uint8, np.uint16, np.complex64]:
            same = ours.__name__ == other.__name__
            assert (np.dtype(ours) == other) == (np.dtype(other) == ours) == same


@pytest.mark.parametrize("name", [name for name in PAIRS if np.dtype(THEIRS[name]).itemsize > 1])
def test_byte_order_still_counts(name):
    ours, theirs = map(np.dtype, PAIRS[name])
    assert ours.newbyteorder() == theirs.newbyteorder()
    assert hash(ours.newbyteorder()) == hash(theirs.newbyteorder())
    assert ours.newbyteorder() != theirs and ours != theirs.newbyteorder()


@pytest.mark.parametrize("first", "<>")
@pytest.mark.parametrize("second", "<>")
def test_values_survive_every_pair_of_byte_orders(first, second):
    ours, theirs = np.dtype(nf.f16).newbyteorder(first), np.dtype("f2").newbyteorder(second)
    values = [1.5, -2, 1000, 0.25]
    assert np.array(values, ours)[::-1].astype(theirs).tolist() == values[::-1]
    assert np.array(values, theirs).astype(ours).tolist() == values
