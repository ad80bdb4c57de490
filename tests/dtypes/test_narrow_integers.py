"""The narrow integers outside their kernels: limits, functions, indices, storage and commands."""

import json
import pickle
from pathlib import Path

import ml_dtypes
import pytest
from oracle import RANGES

import narrowfloat as nf
import numpy as np
from narrowfloat._cli import check_integers, main
from narrowfloat._exchange.dlpack import _head_of

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(params=RANGES)
def name(request):
    return request.param


@pytest.fixture
def x(name):
    return np.array(RANGES[name]).astype(getattr(nf, name))


def assert_identical(a, b):
    assert (a.dtype.type, a.shape, a.tobytes()) == (b.dtype.type, b.shape, b.tobytes())


def test_iinfo(name, x):
    theirs = ml_dtypes.iinfo(getattr(ml_dtypes, name))
    asked = (x.dtype.type, x.dtype, x, x[0], name, theirs.dtype)
    for info in (*map(nf.iinfo, asked), np.iinfo(x.dtype), np.iinfo(x.dtype.type)):
        assert (info.min, info.max) == (RANGES[name][0], RANGES[name][-1])
        assert all(getattr(info, key) == value for key, value in vars(theirs).items())
        assert info.dtype.type is x.dtype.type and repr(info) == repr(theirs)
    assert str(nf.iinfo(name)) == str(theirs)


def test_iinfo_of_other_types():
    assert (nf.iinfo(np.int8).min, nf.iinfo(np.ones(1, "u2")).max) == (-128, 65535)
    for other in (nf.bf16, np.float32, bool):
        for iinfo in (nf.iinfo, np.iinfo):
            with pytest.raises(ValueError, match="Invalid integer"):
                iinfo(other)


def test_totals_do_not_wrap():
    ones, sevens = np.ones(100, nf.int4), np.full((3, 100), 7, nf.int4)
    assert (ones.mean(), np.mean(ones), np.median(ones), ones.std()) == (1, 1, 1, 0)
    assert np.histogram(ones, 1, weights=sevens[0])[0].tolist() == [700]
    for result in (
        np.dot(sevens, sevens.T),
        sevens.dot(sevens.T),
        np.inner(sevens, sevens),
        np.einsum("ik,jk", sevens, sevens),
        np.tensordot(sevens, sevens.astype(np.int8), (1, 1)),
        np.dot(sevens, sevens.T, np.empty((3, 3), np.int32)),
    ):
        assert result.dtype == np.int32 and (result == 4900).all()
    assert np.dot(sevens, np.ones(100, np.float32)).dtype == np.float32
    assert np.einsum("ij->", sevens) == 2100
    assert np.shares_memory(np.einsum("ij->ji", sevens), sevens)
    out = np.zeros(3, nf.int4)
    assert np.dot(sevens, ones, out) is out and out.tolist() == [-4] * 3


def test_masked_arrays(name, x):
    masked = np.ma.array(x, mask=np.arange(len(x)) == 1)
    assert masked.fill_value == masked.filled()[1] == RANGES[name][-1]
    assert masked.tolist() == [None if i == 1 else each for i, each in enumerate(RANGES[name])]


def test_sorting_either_way(x):
    can_descend = np.lib.NumpyVersion(np.__version__) >= "2.5.0"
    for options in ({}, {"descending": True}) if can_descend else ({},):
        mixed, expected = np.roll(x, 1), x[::-1] if options else x
        assert_identical(np.sort(mixed, **options), expected)
        assert_identical(mixed[mixed.argsort(**options)], expected)


def test_printing(x):
    assert str(x) == str(x.astype(int))
    assert repr(x[:2]) == f"array({np.array2string(x[:2].astype(int), separator=', ')}, " + (
        f"dtype={x.dtype.name})"
    )


def test_arrays_are_indices(x):
    class Later(np.ndarray):
        def __getitem__(self, index):
            return super().__getitem__(index)

    plain, wide = np.arange(400).reshape(20, 20), x.astype(int)
    forms = (lambda i: i, lambda i: (..., i), lambda i: (i, i[::-1]), list, lambda i: i[0, ...])
    for table in (plain, np.ma.array(plain), plain.view(np.recarray), plain.view(Later)):
        for form in forms:
            assert np.array_equal(table[form(x)], table[form(wide)])
            ours, expected = table.copy(), table.copy()
            ours[form(x)] = expected[form(wide)] = -1
            assert np.array_equal(ours, expected)
    assert plain.flat[x].tolist() == plain.take(x).tolist() == plain.take(wide).tolist()
    assert np.array_equal(np.delete(plain, x, 0), np.delete(plain, wide, 0))
    assert np.array_equal(np.insert(plain, x, 0, 0), np.insert(plain, wide, 0, 0))
    assert np.array_equal(np.take_along_axis(plain[0], x, 0), plain[0, wide])
    ours, expected = np.zeros((2, 20))
    for target, index in ((ours, x), (expected, wide)):
        target.put(index, 5)
        np.add.at(target, index, 1)
    assert ours.tolist() == expected.tolist()


def test_functions_that_take_indices():
    i = np.array([1, 7], nf.int4)
    assert np.bincount(i).tolist() == [0, 1, 0, 0, 0, 0, 0, 1]
    assert np.array_equal(np.unravel_index(i, (4, 4)), [[0, 1], [1, 3]])
    assert np.ravel_multi_index((i, i), (8, 8)).tolist() == [9, 63]
    assert np.partition(np.arange(9)[::-1], i)[i].tolist() == [1, 7]
    assert np.packbits(np.ones(3, nf.uint1)).tolist() == [0xE0]
    assert nf.from_bits(i, nf.float4_e2m1fn).tolist() == [0.5, 6]


def test_iinfo_in_code_that_was_hot_before_the_import(python):
    printed = python(
        """
        import numpy as np
        def largest(dtype):
            return {np.iinfo(dtype).max for _ in range(200)}
        largest(np.int8)
        import narrowfloat as nf
        print(largest(nf.int4), largest(np.int8), largest(nf.uint2))
        """
    )
    assert printed.strip() == "{7} {127} {3}"


def test_bad_indices_are_still_refused():
    with pytest.raises(IndexError, match="index 7 is out of bounds"):
        np.ones(3)[np.array([7], nf.int4)]
    with pytest.raises(IndexError, match="index 5 is out of bounds"):
        np.ones(3)[[5]] = 0
    with pytest.raises(IndexError, match="integer"):
        np.ones(3)[np.ones(1, nf.bf16)]


@pytest.mark.parametrize("count", [0, 1, 7, 8, 9, 255, 256, 1027])
def test_packing(name, count, rng):
    bits, raw = int(name[-1]), rng.integers(256, size=count, dtype=np.uint8)
    digits = np.unpackbits(raw[:, None], axis=1, count=bits, bitorder="little")
    packed = nf.pack(raw.view(getattr(nf, name)))
    assert packed.tobytes() == np.packbits(digits, bitorder="little").tobytes()
    assert_identical(nf.unpack(packed, name, count), nf.from_bits(raw % (1 << bits), name))


def test_bits_and_ml_dtypes(name, x):
    assert nf.to_bits(x).tolist() == [value % len(x) for value in RANGES[name]]
    theirs = nf.to_ml_dtypes(x)
    assert theirs.dtype.type is getattr(ml_dtypes, name) and theirs.tolist() == list(RANGES[name])
    assert_identical(nf.asarray(theirs), x)
    assert np.shares_memory(nf.asarray(theirs), x)


def test_npy_and_pickle(name, x, tmp_path):
    np.save(tmp_path / "x.npy", x, allow_pickle=False)
    assert_identical(np.load(tmp_path / "x.npy"), x)
    assert_identical(pickle.loads(pickle.dumps(x)), x)
    with np.load(STORED / "integers.npz") as archive:
        assert_identical(archive[name], x)
    array, scalar = pickle.loads((STORED / "integers.pickle").read_bytes())[name]
    assert_identical(array, x)
    assert_identical(scalar, x[-1])


def test_dlpack(name, x):
    class Producer:
        __dlpack__, __dlpack_device__ = x[::-1].__dlpack__, x.__dlpack_device__

    shared = nf.asarray(Producer())
    assert_identical(shared, x[::-1])
    assert np.shares_memory(shared, x)
    head = _head_of(capsule := x.__dlpack__(max_version=(1, 1)))
    assert (head.tensor.code, head.tensor.bits) == (name[0] == "u", int(name[-1]))
    assert (list(head.version), head.flags & 4) == ([1, 1], 4)
    del capsule
    with pytest.raises(BufferError, match=r"DLPack 1\.1"):
        x.__dlpack__()


def test_mlir(x):
    for array in (x, np.tile(x, 60)):
        for signless in (True, False):
            assert_identical(nf.mlir.loads(nf.mlir.dumps(array, signless=signless)), array)
    assert nf.mlir.loads("dense<[15, -8]> : tensor<2xi4>").tolist() == [-1, -8]
    with pytest.raises(ValueError, match="outside -8 to 7, for si4"):
        nf.mlir.loads("dense<8> : tensor<2xsi4>")


def test_show(capsys):
    assert main(["show"]) == main(["show", "int4", "-2.5"]) == main(["show", "uint2", "0x3"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    for part in ("uint4 4 0 15", "value 0x0e 1110 -2", "error 0.5", "value 0x03 11 3"):
        assert part in printed
    assert main(["show", "int4", "8"]) == 2
    assert "8 is outside -8 to 7" in capsys.readouterr().err


def test_inspect(tmp_path, capsys):
    np.savez(tmp_path / "x.npz", i=np.array([-8, 7, 7], nf.int4), f=np.array([0.25, 2.75, 9]))
    assert main(["inspect", str(tmp_path / "x.npz"), "--as", "int4", "--json"]) == 0
    i, f = json.loads(capsys.readouterr().out)["tensors"]
    assert (i["dtype"], i["min"], i["max"], i["mean"]) == ("int4", -8, 7, 2)
    assert (f["max_error"], f["overflow"], f["underflow"]) == (2, 1, 1)


def test_check_catches_one_wrong_pair(monkeypatch, capsys):
    def add(a, b):
        result = np.add(a, b)
        if result.dtype.type is nf.uint2:
            nf.to_bits(result)[-1] ^= 1
        return result

    monkeypatch.setattr(check_integers, "_ARITHMETIC", (add,))
    monkeypatch.setattr("narrowfloat._cli.check.peers", {})
    assert main(["check"]) == 1
    assert "FAILED: 1 mismatches" in capsys.readouterr().out
