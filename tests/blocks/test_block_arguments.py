"""No public function dequantises a whole BlockArray unasked."""

import inspect
import sys
import types

import pytest

import narrowfloat as nf
import numpy as np

VALUES = np.ones((32, 32), nf.bf16)
SPARSE = nf.sparse.array(VALUES)
FP8 = VALUES.astype(nf.float8_e4m3fn)

# Each call passes a BlockArray in a place that takes an array.
REFUSING = {
    "asarray": [nf.asarray],
    "BlockArray": [
        lambda q: nf.BlockArray(q, q.scales, q.scheme),
        lambda q: nf.BlockArray(q.data, q, q.scheme),
    ],
    "cast": [lambda q: nf.cast(q, nf.bf16)],
    "emulate": [lambda q: nf.emulate(q, nf.float8_e4m3fn, "onednn")],
    "emulate_matmul": [lambda q: nf.emulate_matmul(FP8, FP8, "h100", c=q)],
    "from_bits": [lambda q: nf.from_bits(q, nf.bf16)],
    "imag": [nf.imag],
    "pack": [nf.pack],
    "quantize": [lambda q: nf.quantize(q, "nvfp4")],
    "real": [nf.real],
    "round_to": [lambda q: nf.round_to(q, 8, 10)],
    "to_arrow": [nf.to_arrow],
    "to_bits": [nf.to_bits],
    "to_ml_dtypes": [nf.to_ml_dtypes],
    "to_torch": [nf.to_torch],
    "unpack": [lambda q: nf.unpack(q, nf.int4, 2)],
    "mlir.dumps": [nf.mlir.dumps],
    "sparse.array": [
        lambda q: nf.sparse.array(q, dtype=nf.bf16),
        lambda q: nf.sparse.array((q[0], np.arange(32)), dtype=nf.bf16),
    ],
    "sparse.SparseArray": [lambda q: SPARSE @ q, SPARSE.__rmatmul__],
    "testing.assert_matmul_close": [lambda q: nf.testing.assert_matmul_close(q, FP8, FP8)],
    "testing.assert_max_ulp": [lambda q: nf.testing.assert_max_ulp(VALUES, q)],
    "testing.ulp_distance": [lambda q: nf.testing.ulp_distance(q, VALUES)],
}


def save_like_plain(q):
    nf.safetensors.save_file({"fc.weight": VALUES}, "plain.safetensors")
    nf.checkpoint.save({"fc.weight": q}, "saved", like="plain.safetensors")


ACCEPTING = {
    "checkpoint.save": save_like_plain,
    "emulate_matmul": lambda q: nf.emulate_matmul(q, q.T, "b200"),
    "safetensors.save_file": lambda q: nf.safetensors.save_file({"q": q}, "q.safetensors"),
    "testing.assert_matmul_close": lambda q: nf.testing.assert_matmul_close(q @ q.T, q, q.T),
}
TAKING_NO_DENSE_ARRAY = {
    *("MatrixUnit", "Scheme", "define_format", "finfo", "iinfo", "rounding", "show_config"),
    *("get_cmake_dir", "get_include", "get_num_threads", "set_num_threads"),
    *("checkpoint.Comparison", "checkpoint.compare", "checkpoint.load_metadata"),
    *("checkpoint.Conversion", "checkpoint.convert", "checkpoint.load", "mlir.loads"),
    *("checkpoint.collect_hessians", "checkpoint.load_hessians"),
    *("safetensors.load_file", "safetensors.load_metadata"),
    *("sparse.intersection", "sparse.union"),
}


def public_callables(module=nf, prefix=""):
    for name in dir(module) if module is nf else module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from public_callables(value, f"{name}.")
        # A scalar type converts when it is called, as np.float32 does.
        elif callable(value) and not (isinstance(value, type) and issubclass(value, np.generic)):
            yield prefix + name, value


UFUNCS = {name: value for name, value in public_callables() if isinstance(value, np.ufunc)}


@pytest.fixture
def q(monkeypatch):
    """A BlockArray that fails the test if NumPy converts it."""
    monkeypatch.setattr(nf.BlockArray, "__array__", lambda *_, **__: pytest.fail("dequantised"))
    return nf.quantize(VALUES, "mxfp4")


def test_every_public_function_is_listed():
    listed = {*REFUSING, *ACCEPTING, *UFUNCS, *TAKING_NO_DENSE_ARRAY}
    assert listed == dict(public_callables()).keys()


@pytest.mark.parametrize("name", REFUSING)
def test_a_function_of_plain_arrays_names_the_values_and_the_codes(q, name, monkeypatch):
    if name == "to_torch":  # the refusal needs nothing from torch, which is optional
        monkeypatch.setitem(sys.modules, "torch", types.ModuleType("torch"))
    for call in REFUSING[name]:
        with pytest.raises(TypeError, match=r"dequantize\(\).* values.* data and scales.* codes"):
            call(q)


@pytest.mark.parametrize("name", UFUNCS)
def test_a_ufunc_refuses(q, name):
    with pytest.raises(TypeError, match=r"dequantize\(\)"):
        UFUNCS[name](*[q] * UFUNCS[name].nin)


@pytest.mark.parametrize("name", ACCEPTING)
def test_a_function_of_block_arrays_takes_one(q, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ACCEPTING[name](q)
