import copy
import pickle
from pathlib import Path

import pytest
from oracle import BUILTIN, assert_same

import narrowfloat as nf
import numpy as np

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(params="<>")
def x(request, any_model):
    return any_model.everything[:256].astype(np.dtype(any_model.type).newbyteorder(request.param))


def assert_identical(a, b):
    assert a.dtype.type is b.dtype.type
    assert np.array_equal(nf.to_bits(a), nf.to_bits(b))


def test_npy_npz_and_memmap(x, tmp_path):
    np.save(tmp_path / "x.npy", x, allow_pickle=False)
    np.savez_compressed(tmp_path / "x.npz", x=x)
    with np.load(tmp_path / "x.npz") as archive:
        for loaded in (np.load(tmp_path / "x.npy"), np.load(tmp_path / "x.npy", "r"), archive["x"]):
            assert loaded.dtype == x.dtype
            assert_identical(loaded, x)


def test_structured_fields(x, tmp_path):
    records = np.zeros(len(x), [("pad", "u1"), ("one", x.dtype), ("two", x.dtype, 2)])
    records["one"], records["two"] = x, x[:, None]
    np.save(tmp_path / "records.npy", records)
    for loaded in (np.load(tmp_path / "records.npy"), pickle.loads(pickle.dumps(records))):
        assert_identical(loaded["one"], x)
        assert_identical(loaded["two"][:, 1], x)
        assert loaded[1]["one"] == x[1]
        assert loaded[1].item()[1] == float(x[1])


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickle(x, protocol):
    array, scalar, dtype, scalar_type = pickle.loads(
        pickle.dumps((x, x[3], x.dtype, x.dtype.type), protocol)
    )
    assert_identical(array, x)
    assert_identical(scalar, x[3])
    assert (dtype, dtype.type, scalar_type) == (x.dtype, x.dtype.type, x.dtype.type)


def test_a_swapped_dtype_leaves_the_shared_one_alone():
    native = np.array([1.5], nf.bf16)
    swapped = native.astype(native.dtype.newbyteorder())
    assert swapped.tobytes() == native.byteswap().tobytes() == native.tobytes()[::-1]
    assert copy.deepcopy(swapped.dtype) == swapped.dtype != native.dtype
    assert pickle.loads(pickle.dumps(swapped))[0] == 1.5
    assert np.dtype(nf.bf16).isnative
    assert native[0] == 1.5


def test_dtype_metadata_and_our_ufuncs_pickle():
    assert pickle.loads(pickle.dumps(np.dtype(nf.bf16, metadata={"unit": "V"}))).metadata == {
        "unit": "V"
    }
    assert pickle.loads(pickle.dumps(nf.gelu)) is nf.gelu


def test_without_the_import_loading_fails_loudly(python):
    error = python(
        "import numpy, sys; numpy.load(sys.argv[1])", STORED / "big_endian.npy", fails=True
    )
    assert "narrowfloat.bfloat16.big_endian" in error


# The files in stored/ were written by released versions, and must never be rewritten.


def test_stored_npy_and_npz():
    assert np.load(STORED / "big_endian.npy").tolist() == [1.5, -2.25]
    assert np.load(STORED / "structured.npy").tolist() == [(1.5, 448.0)]
    with np.load(STORED / "formats.npz") as archive:
        assert len(archive) == 17  # the formats there were when it was stored
        for name, array in archive.items():
            assert_same(BUILTIN[name].decode(array), BUILTIN[name].values[:16])


def test_stored_pickles_open_in_a_new_process(python):
    printed = python(
        """
        import pickle, sys
        with open(sys.argv[1], "rb") as file:
            for _ in range(2):
                array, scalar, swapped, defined, blocks, sparse = pickle.load(file)
                print(array.dtype, array.tolist(), float(scalar), swapped.tolist(), defined.dtype,
                      defined.tolist(), blocks.dequantize().tolist(), sparse.toarray().tolist())
        import numpy
        print(numpy.load(sys.argv[2]).tolist())
        """,
        STORED / "objects.pickle",
        STORED / "defined.npy",
    )
    line = (
        "bfloat16 [1.5, -2.25] 448.0 [1.5, -2.25] stored_e3m2 [0.5, 7.0] [1.0, -6.0, "
        "0.5] [0.0, 1.5]"
    )
    assert printed.splitlines() == [line, line, "[0.5, 7.0]"]


def test_stored_formats_whose_names_are_now_those_of_other_types(python):
    printed = python(
        """
        import pickle, sys, pathlib, numpy, narrowfloat
        narrowfloat.define_format("int4", 2, 1)
        for x in numpy.load(sys.argv[1]), pickle.loads(pathlib.Path(sys.argv[2]).read_bytes()):
            print(x.dtype.type.__name__, pickle.loads(pickle.dumps(x)).tolist())
        """,
        STORED / "named_int4.npy",
        STORED / "named_complex32.pickle",
    )
    assert printed.splitlines() == ["int4_float [0.5, -3.0]", "complex32_float [1.5, -3.0]"]


def test_stored_safetensors():
    tensors = nf.safetensors.load_file(STORED / "tensors.safetensors")
    assert tensors["bf16"].tolist() == [1.5, -2.25]
    assert tensors["fp6"].tolist() == [0.5, 1, -2, 7.5]
    assert tensors["nvfp4"].dequantize().tolist() == [2688, -1344, 0]


def test_stored_schemes():
    saved = nf.safetensors.load_file(STORED / "schemes.safetensors")
    for arrays in saved, pickle.loads((STORED / "schemes.pickle").read_bytes()):
        assert {name: (q.scheme, q.dequantize().tolist()) for name, q in arrays.items()} == {
            "preset": ("fp8_channel", [[448, 1], [3, -896]]),
            "zero_points": (nf.Scheme(nf.uint4, 4, nf.bf16, zero_point=True), [-2, 0, 10, 28]),
            "offset": ("int4_group", [-16, 14]),
        }
