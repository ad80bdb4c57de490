import io
from pathlib import Path

import ml_dtypes
import pytest

import narrowfloat as nf
import numpy as np

h5py = pytest.importorskip("h5py")

STORED = Path(__file__).parents[1] / "stored" / "floats.h5"
BUILTIN = [nf.bf16, nf.f16, nf.float16_ftz, nf.float8_e3m4, nf.float8_e4m3, nf.float8_e5m2]
DEFINED = [nf.define_format("hdf5_12", 5, 6, bias=20), nf.define_format("hdf5_6", 3, 2)]
E4 = nf.float8_e4m3fn
pytestmark = pytest.mark.usefixtures("quietly")


@pytest.fixture
def file():
    with h5py.File(io.BytesIO(), "w") as opened:
        yield opened


def every_code(dtype):
    return nf.from_bits(np.arange(1 << np.finfo(dtype).bits), dtype)


def assert_values(actual, expected):
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    np.testing.assert_array_equal(actual, expected, strict=True)
    assert np.all((np.signbit(actual) == np.signbit(expected)) | np.isnan(expected))


@pytest.mark.parametrize("dtype", BUILTIN + DEFINED)
def test_hdf5_itself_reads_every_code(file, dtype):
    x = every_code(dtype)
    file["x"] = x
    assert file["x"].id.get_storage_size() == x.nbytes
    assert_values(file["x"][:], x)
    assert_values(file["x"].astype(np.float64)[:], x)
    back = file["x"].astype(dtype)[:]
    assert back.dtype.type is dtype
    if dtype is not nf.float16_ftz:  # it is stored as float16, and the cast flushes
        assert back.tobytes() == x.tobytes()


@pytest.mark.parametrize(
    "dtype", [E4, nf.float16_ahp, nf.float8_e5m2fnuz, nf.float4_e2m1fn, nf.int4, nf.complex32]
)
def test_other_types_are_refused(file, dtype):
    x = np.ones(2, dtype)
    for store in (
        lambda: file.create_dataset("x", data=x),
        lambda: file.create_dataset("x", 2, dtype),
        lambda: file.attrs.create("x", x),
    ):
        with pytest.raises(TypeError, match=r"HDF5 has no type for.*astype.*nf.to_bits"):
            store()
    assert not list(file) and not list(file.attrs)


@pytest.mark.parametrize("dtype", [nf.bf16, nf.f16, E4])
def test_nested_types_are_refused(file, dtype):
    record = np.dtype([("a", dtype), ("b", "i4")])
    for nested in record, np.dtype((dtype, 2)), h5py.vlen_dtype(dtype):
        with pytest.raises(TypeError, match="narrow type inside another"):
            file.create_dataset("x", 2, nested)
    with pytest.raises(TypeError, match="narrow type inside another"):
        file["x"] = np.ones(2, record)
    wide = file.create_dataset("wide", 2, [("a", "f4"), ("b", "i4")])
    wide["a"] = np.array([1.5, 2], dtype)
    assert wide["a"].tolist() == [1.5, 2]
    with pytest.raises(TypeError, match="narrow type inside another"):
        wide[:] = np.ones(2, record)


@pytest.mark.parametrize("dtype", [nf.bf16, nf.float8_e4m3, nf.float8_e5m2])
def test_writing_and_reading_round_as_a_cast_does(file, dtype):
    values = every_code(dtype).astype(float)
    ties = (values[1:] + values[:-1]) / 2
    x = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    file["wide"] = x
    file.create_dataset("made", data=x, dtype=dtype)
    file.create_dataset("assigned", x.shape, dtype)[:] = x
    file.create_dataset("direct", x.shape, dtype).write_direct(x)
    for dataset in file.values():
        assert_values(dataset.astype(dtype)[:], x.astype(dtype))


@pytest.mark.parametrize("source", [nf.bf16, nf.f16, E4, nf.int4])
@pytest.mark.parametrize("target", ["f2", ">f4", "f8", "i4", nf.bf16, nf.float8_e5m2])
def test_any_type_goes_into_and_out_of_any_dataset(file, source, target):
    x = np.array([1, -2, 3, 6]).astype(source)
    file.create_dataset("made", data=x, dtype=target)
    file.create_dataset("direct", 4, target).write_direct(x)
    assigned = file.create_dataset("assigned", 4, target)
    assigned[:3], assigned[3] = x[:3], x[3]
    for dataset in file.values():
        assert_values(dataset[:], x)
        assert_values(np.asarray(dataset, source), x)
        assert type(dataset.astype(source)[1]) is source
        part = np.zeros(3, source)
        dataset.read_direct(part, np.s_[2:], np.s_[:2])
        assert part.tolist() == [3, 6, 0]


def test_shapes_and_options(file):
    x = np.arange(6).astype(nf.bf16).reshape(2, 3)
    swapped = x.astype(x.dtype.newbyteorder())
    for name, value in enumerate([x.T, x[:0], x[1, 1], list(x[0]), swapped]):
        file[str(name)] = value
        assert_values(file[str(name)].astype(nf.bf16)[()], value)
    grown = file.create_dataset(
        "grown", 6, data=x, maxshape=(None,), compression="gzip", fillvalue=nf.bf16(1.5)
    )
    grown.resize((7,))
    assert grown[:].tolist() == [0, 1, 2, 3, 4, 5, 1.5]
    named = file.create_dataset("named", data=[1.5], dtype="narrowfloat.bfloat16")
    assert named[0] == 1.5 and named.id.get_storage_size() == 2
    assert file.create_dataset("empty", dtype=nf.bf16).shape is None


@pytest.mark.parametrize("dtype", [nf.bf16, nf.f16, nf.float8_e5m2])
def test_attributes(file, dtype):
    x = np.array([1.5, -3], dtype)
    file.attrs["array"], file.attrs["scalar"] = x, x[0]
    assert file.attrs["array"].tolist() == [1.5, -3] and file.attrs["scalar"] == 1.5
    file.attrs.modify("array", x[::-1])
    assert file.attrs["array"].tolist() == [-3, 1.5]


def test_twins_are_left_alone_and_their_bytes_can_be_read(file):
    file["x"] = np.array([1.5, 2], ml_dtypes.bfloat16)
    assert file["x"].dtype == "V2"
    file["x"][1:] = np.array([3], nf.bf16)
    assert file["x"].astype(nf.bf16)[:].tolist() == [1.5, 3]


def test_stored_file(python):
    with h5py.File(STORED) as file:
        for dtype in BUILTIN:
            assert file[dtype.__name__].astype(dtype)[:].tolist() == [1.5, -2, np.inf]
    code = """
        import sys, h5py
        with h5py.File(sys.argv[1]) as file:
            print({tuple(each[:].tolist()) for each in file.values()}, "narrowfloat" in sys.modules)
    """
    assert python(code, STORED) == "{(1.5, -2.0, inf)} False"
