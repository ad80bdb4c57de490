import json

import ml_dtypes
import pytest

import narrowfloat as nf
import numpy as np

zarr = pytest.importorskip("zarr")
ts = pytest.importorskip("tensorstore")
xr = pytest.importorskip("xarray")

IN_TENSORSTORE = """
    bfloat16 float8_e3m4 float8_e4m3b11fnuz float8_e4m3fn float8_e4m3fnuz float8_e5m2
    float8_e5m2fnuz float8_e8m0fnu float4_e2m1fn int2 int4
""".split()  # noqa: SIM905
NAMES = [*IN_TENSORSTORE, "float8_e4m3", "float6_e2m3fn", "float6_e3m2fn", "uint2", "uint4"]
NAMES += ["complex32", "bcomplex32"]

both_formats = pytest.mark.parametrize("zarr_format", [2, 3])


def every_code(name):
    dtype = np.dtype(getattr(nf, name))
    if "complex" in name:
        return np.arange(1 << 16, dtype=np.uint16).view(dtype)
    info = ml_dtypes.iinfo if "int" in name else ml_dtypes.finfo
    codes = np.arange(1 << info(getattr(ml_dtypes, name)).bits)
    return codes.astype(f"u{dtype.itemsize}").view(dtype)


def fill_values(name):
    """The middle and the ends of the range, and what is not finite."""
    x = every_code(name)
    with np.errstate(all="ignore"):
        wide = x.astype(np.float64)
        finite = np.unique(wide[np.isfinite(wide)])
        nan = [np.nan] if np.isnan(wide).any() else []  # JSON's "NaN" has no sign
        return [*finite[[0, 1, len(finite) // 2, -1]], *wide[np.isinf(wide)], *nan]


def assert_identical(got, expected):
    assert (got.dtype.type, got.tobytes()) == (expected.dtype.type, expected.tobytes())


def in_tensorstore(path, zarr_format, **options):
    driver = "zarr3" if zarr_format == 3 else "zarr"
    spec = {"driver": driver, "kvstore": {"driver": "file", "path": str(path)}}
    return ts.open(spec, **options).result()


@both_formats
@pytest.mark.parametrize("name", NAMES)
def test_zarr_and_xarray_give_every_code_back(name, zarr_format, tmp_path):
    x = every_code(name)
    zarr.create_array(tmp_path / "z", data=x, chunks=(len(x) // 2 + 1,), zarr_format=zarr_format)
    assert_identical(zarr.open_array(tmp_path / "z")[:], x)
    dataset = xr.Dataset({"x": ("i", x)})
    dataset.to_zarr(tmp_path / "x", zarr_format=zarr_format, consolidated=False)
    assert_identical(xr.open_zarr(tmp_path / "x", consolidated=False)["x"].values, x)


@both_formats
@pytest.mark.parametrize("name", IN_TENSORSTORE)
def test_tensorstore_reads_ours_and_we_read_its(name, zarr_format, tmp_path):
    x, twin = every_code(name), getattr(ml_dtypes, name)
    for i, value in enumerate(fill_values(name)):
        fill = np.array([value]).astype(twin)
        expected = x.tobytes() + fill.tobytes()
        ours, theirs = tmp_path / f"ours{i}", tmp_path / f"theirs{i}"
        layout = {"shape": (len(x) + 1,), "chunks": x.shape, "zarr_format": zarr_format}
        zarr.create_array(ours, dtype=x.dtype, fill_value=value, **layout)[:-1] = x
        read = in_tensorstore(ours, zarr_format).read().result()
        if "int" in name:  # TensorStore may extend the sign through the byte
            read = read.astype(np.int8).astype(twin)
        assert read.tobytes() == expected

        in_tensorstore(
            theirs,
            zarr_format,
            create=True,
            dtype=ts.dtype(name),
            shape=layout["shape"],
            chunk_layout=ts.ChunkLayout(chunk_shape=x.shape),
            fill_value=fill.reshape(()),
        )[: len(x)].write(x.view(twin)).result()
        assert_identical(zarr.open_array(theirs)[:], np.frombuffer(expected, x.dtype))


def test_integers_whose_sign_tensorstore_has_extended(tmp_path):
    options = {"dtype": ts.dtype("int4"), "shape": [2], "fill_value": np.array(-3, ml_dtypes.int4)}
    in_tensorstore(tmp_path, 3, create=True, **options)
    in_tensorstore(tmp_path, 3)[0].write(np.array(5, ml_dtypes.int4)).result()
    x = zarr.open_array(tmp_path)[:]
    assert (x.tolist(), x.sum(), (x == -3).tolist()) == ([5, -3], 2, [False, True])


@pytest.mark.parametrize(
    ("dtype", "name", "chunk"),
    [
        (nf.complex32, "complex_float16", "3c004000"),
        (nf.bcomplex32, "complex_bfloat16", "3f804000"),
    ],
)
def test_complex_numbers_as_zarrs_registry_describes_them(dtype, name, chunk, tmp_path):
    layout = {"shape": 2, "chunks": (1,), "serializer": zarr.codecs.BytesCodec(endian="big")}
    fill = complex(1.5, np.inf)
    stored = zarr.create_array(tmp_path, dtype=dtype, fill_value=fill, compressors=None, **layout)
    stored[0] = 1 + 2j
    metadata = json.loads((tmp_path / "zarr.json").read_text())
    assert (metadata["data_type"], metadata["fill_value"]) == (name, [1.5, "Infinity"])
    assert (tmp_path / "c" / "0").read_bytes().hex() == chunk
    assert_identical(zarr.open_array(tmp_path)[:], np.array([1 + 2j, fill], dtype))


def test_either_byte_order(tmp_path):
    x = every_code("bfloat16")
    big = zarr.codecs.BytesCodec(endian="big")
    zarr.create_array(tmp_path / "big", data=x, serializer=big)
    assert in_tensorstore(tmp_path / "big", 3).read().result().tobytes() == x.tobytes()
    assert_identical(zarr.open_array(tmp_path / "big")[:], x)
    zarr.create_array(tmp_path / "swapped", data=x.astype(x.dtype.newbyteorder()))
    assert_identical(zarr.open_array(tmp_path / "swapped")[:], x)


def test_fill_values_as_text(tmp_path):
    assert zarr.create_array(tmp_path, shape=1, dtype=nf.bf16, fill_value="0x3fc0")[0] == 1.5
    path = tmp_path / "zarr.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"fill_value": "many"}))
    with pytest.raises(TypeError, match="many"):
        zarr.open_array(tmp_path)


@both_formats
def test_float16_is_stored_as_zarrs_own(zarr_format, tmp_path):
    stores = []
    for dtype in (np.float16, nf.f16):
        path = tmp_path / dtype.__module__
        zarr.create_array(path, data=np.array([1, 2.5], dtype), zarr_format=zarr_format)
        assert_identical(zarr.open_array(path)[:], np.array([1, 2.5], np.float16))
        stores.append(sorted(file.read_bytes() for file in path.rglob("*") if file.is_file()))
    assert stores[0] == stores[1]


@pytest.mark.parametrize("dtype", [nf.float8_e5m3fnu, nf.int1, ml_dtypes.bfloat16])
def test_other_types_are_refused(dtype):
    with pytest.raises(ValueError, match="No Zarr data type"):
        zarr.create_array({}, shape=1, dtype=dtype)


def test_zarr_imports_narrowfloat_only_for_our_types(python, tmp_path):
    zarr.create_array(tmp_path, data=np.ones(2, nf.bf16))
    code = """
        import importlib.metadata, sys, zarr
        importlib.metadata.entry_points(group="zarr.data_type")["narrowfloat"].load()
        zarr.create_array({}, shape=1, dtype="float16")[:] = 1
        print("narrowfloat" in sys.modules, zarr.open_array(sys.argv[1])[:].dtype.type.__module__)
    """
    assert python(code, tmp_path) == "False narrowfloat"


@pytest.mark.parametrize("order", ["narrowfloat, zarr", "zarr, narrowfloat"])
def test_a_programs_own_bfloat16_is_kept(python, order):
    code = f"""
        import {order}

        class Own(zarr.dtype.UInt16):
            _zarr_v3_name = "bfloat16"

        print(zarr.create_array({{}}, shape=1, dtype="bfloat16").dtype.type.__module__)
        zarr.dtype.data_type_registry.register("bfloat16", Own)
        print(type(zarr.dtype.parse_dtype("bfloat16", zarr_format=3)).__name__)
    """
    assert python(code).split() == ["narrowfloat", "Own"]
