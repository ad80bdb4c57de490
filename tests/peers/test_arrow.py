import importlib.util
import io
import pickle
from pathlib import Path

import ml_dtypes
import pytest

import narrowfloat as nf
import numpy as np

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

STORED = Path(__file__).parents[1] / "stored" / "columns.parquet"
E4, E5 = nf.float8_e4m3fn, nf.float8_e5m2
DEFINED = nf.define_format("in_arrow", 5, 6)
TYPES = [*nf.formats.values(), nf.int4, nf.uint2, nf.complex32, nf.bcomplex32]
each_storage = pytest.mark.parametrize("dtype", [nf.bf16, nf.f16, E4])


def assert_same(actual, expected):
    assert actual.dtype.type is expected.dtype.type
    np.testing.assert_array_equal(nf.to_bits(actual), nf.to_bits(expected), strict=True)


def through_parquet(array):
    file = io.BytesIO()
    pq.write_table(pa.table({"x": array}), file)
    return pq.read_table(file)["x"]


@pytest.mark.parametrize("dtype", TYPES, ids=lambda dtype: dtype.__name__)
def test_codes_survive_parquet(dtype, rng):
    x = nf.from_bits(nf.to_bits(np.frombuffer(rng.bytes(1024), dtype)), dtype)
    for each in x, x.reshape(-1, 4):
        assert_same(nf.asarray(through_parquet(nf.to_arrow(each))), each)


@each_storage
@pytest.mark.parametrize("shape", [(12,), (6, 2), (3, 2, 2)])
def test_memory_is_shared_slices_included(dtype, shape):
    x = np.arange(12).astype(dtype).reshape(shape)
    array = nf.to_arrow(x)
    array.validate(full=True)
    assert array.to_pylist() == x.tolist()
    for part in array[1:3], pa.chunked_array([array])[1:3]:
        back = nf.asarray(part)
        assert_same(back, x[1:3])
        assert np.shares_memory(back, x) and not back.flags.writeable
    assert_same(nf.asarray(pa.chunked_array([array[2:], array[:0], array[:2]])), np.roll(x, -2, 0))
    assert_same(nf.asarray(pa.chunked_array([], array.type)), x[:0])


@each_storage
def test_any_layout(dtype):
    x = np.arange(12).astype(dtype).reshape(3, 4)
    for each in x.T, x[::-1, ::2], x[0, ::2], x[:0], x[:, :0]:
        assert_same(nf.asarray(nf.to_arrow(each)), each)
    assert_same(nf.asarray(nf.to_arrow(x.astype(x.dtype.newbyteorder()))), x)
    with pytest.raises(ValueError, match="at least one axis"):
        nf.to_arrow(x[0, 0])


def test_other_dtypes():
    assert nf.to_arrow(np.ones(2, nf.f16)).type == pa.float16()
    assert nf.asarray(nf.to_arrow(np.ones(2, ml_dtypes.bfloat16))).dtype.type is nf.bf16
    x = np.eye(2, dtype=np.float32)
    np.testing.assert_array_equal(nf.asarray(nf.to_arrow(x)), x, strict=True)


@each_storage
@pytest.mark.parametrize("shape", [(4,), (4, 2)])
def test_nulls_become_nan(dtype, shape):
    array = nf.to_arrow(np.full(shape, 2, dtype)).take(pa.array([None, 0, None, 1]))
    expected = np.full(shape, 2.0)
    expected[::2] = np.nan
    np.testing.assert_array_equal(nf.asarray(array[1:]).astype(float), expected[1:])


@pytest.mark.parametrize("dtype", [nf.float4_e2m1fn, nf.int4])
def test_nulls_are_refused_where_there_is_no_nan(dtype):
    array = nf.to_arrow(np.ones(2, dtype)).take(pa.array([0, None]))
    with pytest.raises(ValueError, match=r"nulls.*no NaN.*drop_null"):
        nf.asarray(array)
    assert nf.asarray(array.drop_null()).tolist() == [1]


@pytest.mark.parametrize("storage", [pa.binary(), pa.large_binary(), pa.binary_view()], ids=str)
def test_bytes_of_varying_length_as_polars_writes_them(storage):
    schema = pa.schema(
        [pa.field("x", storage, metadata={"ARROW:extension:name": "lance.bfloat16"})]
    )
    labelled = pa.ipc.read_schema(schema.serialize()).types[0]
    array = labelled.wrap_array(pa.array([b"?", b"\x80?", None], storage))
    np.testing.assert_array_equal(nf.asarray(array[1:]).astype(float), [1, np.nan])
    with pytest.raises(pa.ArrowInvalid, match="width"):
        nf.asarray(array)


def test_formats_of_one_size_are_different_types():
    a, b = nf.to_arrow(np.ones(1, E4)), nf.to_arrow(np.ones(1, E5))
    assert a.type != b.type and a.type == pickle.loads(pickle.dumps(a)).type
    with pytest.raises(pa.ArrowInvalid):
        pa.concat_arrays([a, b])
    with pytest.raises(TypeError):
        a.cast(b.type)


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("narrowfloat.cast", 1, "lacks"), ("os.name", 1, "lacks"), ("narrowfloat.int4", 2, "stored")],
)
def test_a_wrong_label_is_refused(name, size, message):
    labels = {"ARROW:extension:name": "narrowfloat", "ARROW:extension:metadata": name}
    schema = pa.schema([pa.field("x", pa.binary(size), metadata=labels)])
    with pytest.raises(TypeError, match=message):
        pa.ipc.read_schema(schema.serialize())


@pytest.mark.parametrize("length", [0, 3])
@pytest.mark.parametrize("half", [nf.f16, np.float16])
def test_frames_keep_their_dtypes(length, half, tmp_path):
    pd = pytest.importorskip("pandas")
    dtypes = [nf.bf16, half, E4, E5, DEFINED, nf.int4, np.float32]
    frame = pd.DataFrame({f"c{k}": np.arange(length).astype(t) for k, t in enumerate(dtypes)})
    frame.index = frame.index.astype(str)
    frame.to_parquet(tmp_path / "a")
    frame.to_feather(tmp_path / "b")
    schema = pa.Schema.from_pandas(frame)
    for back in (
        pd.read_parquet(tmp_path / "a"),
        pd.read_feather(tmp_path / "b"),
        pa.Table.from_pandas(frame, schema).to_pandas(),
    ):
        assert [dtype.type for dtype in back.dtypes] == dtypes
        assert back.astype(float).equals(frame.astype(float))
        back.iloc[:, 0] = nf.bf16(1)  # it is writable


def test_a_schema_converts_values_and_not_codes():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"x": np.array([0.5625], E4)})  # its code is the character 1
    for data_type in pa.float32(), nf.to_arrow(np.ones(1, nf.bf16)).type:
        table = pa.Table.from_pandas(frame, pa.schema({"x": data_type}))
        assert table.schema.types == [data_type]
        assert nf.asarray(table["x"]).tolist() == [0.5625]


def test_stored_file():
    table = pq.read_table(STORED)
    dtypes = [nf.bf16, nf.f16, E4, nf.int4, nf.complex32, DEFINED]
    for dtype in dtypes:
        assert_same(nf.asarray(table[dtype.__name__]), np.array([1, -2, 3]).astype(dtype))
    assert_same(nf.asarray(table["rows"]), np.arange(6).astype(nf.bf16).reshape(3, 2))
    pd = pytest.importorskip("pandas")
    frame = pd.read_parquet(STORED)
    assert [dtype.type for dtype in frame.dtypes[:6]] == dtypes
    assert_same(frame["rows"][1], np.array([2, 3], nf.bf16))


def test_a_reader_without_narrowfloat_sees_named_bytes(python):
    pytest.importorskip("pandas")
    code = """
        import sys, pandas as pd, pyarrow.parquet as pq
        row = pd.read_parquet(sys.argv[1], columns=sys.argv[2:]).iloc[0]
        print(row["bfloat16"], row["float8_e4m3fn"], row["float16"], "narrowfloat" in sys.modules)
        print(pq.read_schema(sys.argv[1]).field(2).metadata[b"ARROW:extension:metadata"])
    """
    assert python(code, STORED, "bfloat16", "float8_e4m3fn", "float16").splitlines() == [
        r"b'\x80?' b'8' 1.0 False",
        "b'narrowfloat.float8_e4m3fn'",
    ]


@pytest.mark.parametrize("imports", ["narrowfloat, pyarrow, lance.arrow", "lance.arrow"])
def test_lance_reads_our_bfloat16(imports, python, tmp_path):
    pytest.importorskip("pandas")
    if not importlib.util.find_spec("lance"):
        pytest.skip("needs pylance")
    code = f"""
        import sys, {imports}
        import narrowfloat as nf, numpy as np, pandas as pd, pyarrow as pa
        x = np.arange(6).astype(nf.bf16).reshape(3, 2)
        table = pa.table({{"rows": nf.to_arrow(x), "x": nf.to_arrow(x[:, 1])}})
        back = lance.write_dataset(table, sys.argv[1]).to_table()
        assert isinstance(back["x"].type, lance.arrow.BFloat16Type)
        assert back["x"].chunk(0).to_numpy().tolist() == [1, 3, 5]
        assert nf.asarray(back["rows"]).tolist() == x.tolist()
        assert pd.read_parquet(sys.argv[2])["bfloat16"].dtype.type is nf.bf16
    """
    python(code, tmp_path / "data.lance", STORED)
