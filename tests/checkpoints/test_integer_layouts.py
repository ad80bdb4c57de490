"""GPTQ, AWQ, bitsandbytes, MLX and compressed-tensors' rarer forms, packed by hand."""

import gc
import json
import pickle
import tracemalloc
from pathlib import Path

import pytest

import narrowfloat as nf
import numpy as np
from narrowfloat._cli import main
from narrowfloat._scaled import parts
from narrowfloat._scaled.runs import dequantize_run

E2M1 = np.float32([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
STATE = "a.weight.quant_state.bitsandbytes__nf4"


def words(codes, bits, dtype=np.int32):
    """Each row as a stream of bits, low ones first."""
    stream = (np.uint8(codes)[..., None] >> np.arange(bits, dtype=np.uint8)) & 1
    stream = stream.reshape(*stream.shape[:-2], -1)
    stream = np.pad(stream, [(0, 0)] * (stream.ndim - 1) + [(0, -stream.shape[-1] % 32)])
    return np.ascontiguousarray(np.packbits(stream, -1, "little")).view(dtype)


def draw(rng, bits, shape, size, reordered=False):
    """Codes, zero points, scales and groups; and their values, which float32 holds exactly."""
    blocks = (*shape[:-1], -(-shape[-1] // size))
    codes, zeros = rng.integers(1 << bits, size=shape), rng.integers(1 << bits, size=blocks)
    scales = np.float16(rng.integers(1, 64, blocks) / 64)
    groups = np.arange(shape[-1], dtype=np.int32) // size
    groups = rng.permutation(groups) if reordered else groups
    return codes, zeros, scales, groups, (codes - zeros[..., groups]) * scales[..., groups]


def gptq(rng, bits=4, stored_as="gptq", reordered=False, size=32, shape=(32, 96)):
    codes, zeros, scales, groups, values = draw(
        rng, bits, shape, max(size, 0) or shape[1], reordered
    )
    stored = words(zeros.T, bits)
    if stored_as == "gptq":
        stored = words(zeros.T - 1, 3) if bits == 3 else stored - words([1] * (32 // bits), bits)
    tensors = {"qweight": words(codes, bits).T, "qzeros": stored, "scales": scales.T}
    settings = {"bits": bits, "group_size": size, "checkpoint_format": stored_as}
    return named(tensors | {"g_idx": groups}), config("gptq", **settings), values


def awq(rng, shape=(24, 96)):
    codes, zeros, scales, _, values = draw(rng, 4, shape, 32)
    order = np.arange(shape[0]).reshape(-1, 8)[:, [0, 2, 4, 6, 1, 3, 5, 7]].ravel()
    tensors = {"qweight": words(codes[order].T, 4), "qzeros": words(zeros[order].T, 4)}
    return named(tensors | {"scales": scales.T}), config("awq", bits=4, group_size=32), values


def state(**fields):
    return np.frombuffer(json.dumps(fields).encode(), np.uint8)


def bitsandbytes(rng, shape=(10, 96), nested=False):
    size, fields = np.prod(shape), {"blocksize": 64, "shape": shape}
    codes, count = rng.integers(16, size=size + size % 2), -(-size // 64)
    codebook, absmax = np.float32(rng.permutation(16) / 8 - 1), np.float32(rng.random(count))
    tensors = {"weight.absmax": absmax, "weight.quant_map": codebook}
    if nested:
        fields |= {"nested_blocksize": 4, "nested_offset": 0.25}
        inner, table = rng.integers(256, size=count, dtype="u1"), np.float32(rng.random(256))
        outer = np.float32(rng.random(-(-count // 4)))
        tensors |= {"weight.absmax": inner, "weight.nested_absmax": outer}
        tensors["weight.nested_quant_map"] = table
        absmax = table[inner] * outer.repeat(4)[:count] + np.float32(0.25)
    tensors["weight"] = np.uint8(codes[::2] * 16 + codes[1::2])[:, None]
    values = (codebook[codes[:size]] * absmax.repeat(64)[:size]).reshape(shape)
    return named(tensors) | {STATE: state(**fields)}, config("bitsandbytes"), values


def bitsandbytes_int8(rng):
    codes, scales = rng.integers(-127, 128, (8, 96), np.int8), np.float32(rng.integers(1, 9, 8))
    tensors = {"weight": codes, "SCB": scales * 127, "weight_format": np.uint8(0)}
    return named(tensors), config("bitsandbytes"), codes * scales[:, None]


def mlx(rng, bits=4, shape=(12, 96)):
    codes, zeros, scales, groups, _ = draw(rng, bits, shape, 32)
    biases = np.float16(-zeros / 4)
    tensors = {"weight": words(codes, bits, np.uint32), "scales": scales, "biases": biases}
    settings = {"group_size": 64, "bits": 4, "mode": "mxfp4", "a": {"group_size": 32, "bits": bits}}
    values = codes * scales[..., groups] + biases[..., groups]
    return named(tensors), {"quantization": settings, "quantization_config": settings}, values


def mlx_mxfp4(rng):
    codes, powers = rng.integers(16, size=(8, 96)), rng.integers(-3, 3, (8, 3))
    tensors = {"weight": words(codes, 4, np.uint32), "scales": np.uint8(powers + 127)}
    values = E2M1[codes] * 2.0 ** powers.repeat(32, 1)
    return named(tensors), {"quantization": {"mode": "mxfp4"}}, values


def compressed(rng, bits=4, reordered=False, shape=(12, 96), name="weight"):
    codes, zeros, scales, groups, values = draw(rng, bits, shape, 32, reordered)
    tensors = {"packed": words(codes, bits), "scale": scales}
    tensors["zero_point"] = words(zeros.mT, bits).mT
    tensors |= {"shape": np.array(shape)} if len(shape) == 2 else {}
    tensors |= {"g_idx": groups} if reordered else {}
    weights = {"num_bits": bits, "group_size": 32, "symmetric": False, "actorder": reordered}
    settings = config("compressed-tensors", config_groups={"g": {"targets": ["Linear"]}})
    settings["quantization_config"]["config_groups"]["g"]["weights"] = weights
    return {f"a.{name}_{part}": each for part, each in tensors.items()}, settings, values


def named(tensors):
    return {f"a.{name}": tensor for name, tensor in tensors.items()}


def config(method, **settings):
    return {"quantization_config": {"quant_method": method, **settings}}


@pytest.fixture
def save(tmp_path):
    def write(tensors, settings, file="config.json"):
        folder = tmp_path / "model"
        folder.mkdir(exist_ok=True)
        nf.safetensors.save_file(tensors, folder / "model.safetensors")
        (folder / file).write_text(json.dumps(settings))
        return folder

    return write


CASES = [
    *((gptq, {"bits": b, "stored_as": s}) for b in (2, 3, 4, 8) for s in ("gptq", "gptq_v2")),
    *((gptq, {"bits": bits, "reordered": True}) for bits in (3, 4)),
    (gptq, {"size": -1}),
    (gptq, {"stored_as": "gptq_v2", "shape": (13, 77)}),
    (awq, {}),
    *((bitsandbytes, {"shape": shape}) for shape in [(10, 96), (8, 128), (9, 67)]),
    (bitsandbytes, {"nested": True}),
    (bitsandbytes_int8, {}),
    *((mlx, {"bits": bits}) for bits in (2, 3, 4, 5, 6, 8)),
    (mlx_mxfp4, {}),
    *((compressed, {"bits": bits}) for bits in (1, 2, 3, 5, 6, 7)),
    *((compressed, {"bits": bits, "reordered": True}) for bits in (3, 4, 8)),
]


@pytest.fixture(params=CASES, ids=lambda case: f"{case[0].__name__}{case[1]}")
def case(request, save, rng, monkeypatch):
    """A folder, its one weight and the true values. Bands are of a few rows."""
    monkeypatch.setattr(parts, "_BAND", 500)
    make, options = request.param
    tensors, settings, values = make(rng, **options)
    loaded = nf.checkpoint.load(folder := save(tensors, settings))
    assert list(loaded) == ["a.weight"]
    return folder, loaded["a.weight"], np.float32(values)


def assert_holds(q, values):
    assert isinstance(q, nf.BlockArray)
    np.testing.assert_array_equal(q.dequantize(), values, strict=True)


def test_values_and_indexing(case):
    _, q, values = case
    assert_holds(q, values)
    assert_holds(q.T.T, values)
    np.testing.assert_array_equal(q.dequantize(nf.bf16), values.astype(nf.bf16))
    np.testing.assert_allclose(q.dequantize(np.float64), values, 1e-7)
    mask = np.arange(len(q)) % 3 == 0
    for rows in (-1, slice(None, None, -3), slice(0), [5, 0, 5], np.array([[1], [2]]), mask):
        assert_holds(q[rows], values[rows])
        assert_holds(q.T[:, rows], values.T[:, rows])
    start = 0 if q.scheme.block == (64,) else 32
    assert_holds(q[2:7, start:61], values[2:7, start:61])
    assert_holds(np.concatenate([q[:3], q]), np.concatenate([values[:3], values]))
    for start, count in (0, q.size), (37, 300), (101, 3):
        for each, flat in (q, values.ravel()), (q.T, values.T.ravel()):
            np.testing.assert_array_equal(dequantize_run(each, start, count), flat[start:][:count])
    with pytest.raises(IndexError):
        q[len(q)]


def test_single_values_and_elements(case):
    _, q, values = case
    for row, column in (0, 0), (3, 5), (-1, -1), (2, 43):
        assert q[row, column] == q.T[column, row] == values[row, column]
    assert np.array_equal(q.T.elements.T, q[:].elements)
    if q.scheme == "mxfp4":
        assert np.array_equal(q.swizzled_scales()[:2], q.scales[0, :2])
    else:
        with pytest.raises(TypeError, match="only scales of 8 bits"):
            q.swizzled_scales()


def test_products(case, rng):
    _, q, _ = case
    x, y = (np.float32(rng.integers(-2, 3, (3, size))) for size in q.shape[::-1])
    pairs = [(x, q.T), (q, x.T), (q, x[0]), (y, q), (q.T, y[0]), (x[None], q.T), (q, x.T[None])]
    for left, right in [*pairs, (q, q.T), (q.T, q), (q[0], x.T), (q, q[1])]:
        a, b = np.asarray(left, np.float64), np.asarray(right, np.float64)
        assert (abs(left @ right - a @ b) <= 1e-5 * (abs(a) @ abs(b))).all()
    assert (y.astype(nf.bf16) @ q).dtype == (x.astype(nf.bf16) @ q.T).dtype == nf.bf16


def test_pickles_and_saves(case, tmp_path):
    _, q, values = case
    for each, expected in (q, values), (q.T, values.T), (q[1:3, :40], values[1:3, :40]):
        nf.safetensors.save_file({"q": each}, path := tmp_path / "q.safetensors")
        for copy in pickle.loads(pickle.dumps(each)), nf.safetensors.load_file(path)["q"]:
            assert copy.scheme == q.scheme
            assert_holds(copy, expected)


def test_inspects_and_converts(case, tmp_path, capsys):
    folder, _, values = case
    assert main(["inspect", str(folder)]) == 0
    assert "a.weight" in capsys.readouterr().out
    nf.checkpoint.convert(folder, tmp_path / "plain", "float32")
    np.testing.assert_array_equal(nf.checkpoint.load(tmp_path / "plain")["a.weight"], values)
    nf.checkpoint.convert(folder, tmp_path / "fp8", "fp8_channel")
    again = nf.checkpoint.load(tmp_path / "fp8")["a.weight"].dequantize()
    assert np.linalg.norm(again - values) < 0.04 * np.linalg.norm(values)


@pytest.mark.parametrize("make", [mlx, bitsandbytes, compressed])
def test_stacked_experts(save, rng, tmp_path, make):
    options = {"name": "up_proj", "bits": 3} if make is compressed else {}
    tensors, settings, values = make(rng, shape=(3, 4, 64), **options)
    ((name, q),) = nf.checkpoint.load(folder := save(tensors, settings)).items()
    assert name == f"a.{options.get('name', 'weight')}"
    assert_holds(q, np.float32(values))
    np.testing.assert_allclose(np.ones(64, "f4") @ q.mT, values.sum(-1), atol=1e-4)
    nf.checkpoint.convert(folder, tmp_path / "plain", "float32")
    np.testing.assert_array_equal(nf.checkpoint.load(tmp_path / "plain")[name], values)


def full(code, shape, dtype=np.int32):
    return np.full(shape, code * 0x11111111, np.uint32).view(dtype)


HALVES = np.full((1, 8), 0.5, np.float16)


@pytest.mark.parametrize(
    ("tensors", "settings", "expected"),
    [
        (
            {"qweight": full(11, (1, 8)), "qzeros": full(7, (1, 1)), "scales": HALVES},
            config("gptq", bits=4, group_size=8),
            [1.5, 1.5],
        ),
        (
            {"qweight": full(11, (8, 1)), "qzeros": full(5, (1, 1)), "scales": HALVES},
            config("awq", bits=4, group_size=8),
            [3, 3],
        ),
        (
            {"weight": full(11, (8, 4), np.uint32), "scales": HALVES.T, "biases": HALVES.T * -6.5},
            {"quantization": {"bits": 4, "group_size": 32}},
            [2.25, 2.25],
        ),
        (
            {
                "weight": np.uint8([[0xF0]]),
                "weight.absmax": np.float32([2]),
                "weight.quant_map": np.linspace(-1, 1, 16, dtype=np.float32),
                STATE[2:]: state(blocksize=64, shape=[1, 2]),
            },
            {},
            [2, -2],
        ),
    ],
)
def test_worked_examples(save, tensors, settings, expected):
    q = nf.checkpoint.load(save(named(tensors), settings))["a.weight"]
    assert q.dequantize()[0, :2].tolist() == expected


@pytest.mark.parametrize(
    ("make", "file", "settings"),
    [
        (gptq, "quantize_config.json", {"bits": 4, "group_size": 32}),
        (
            gptq,
            "config.json",
            config("gptq", bits=8, dynamic={"+:a": {"bits": 4, "group_size": 32}}),
        ),
        (awq, "quantize_config.json", {"method": "awq", "group_size": 32}),
        (awq, "quant_config.json", {"w_bit": 4, "q_group_size": 32, "version": "GEMM"}),
    ],
)
def test_settings_elsewhere(save, rng, make, file, settings):
    tensors, _, values = make(rng)
    assert_holds(nf.checkpoint.load(save(tensors, settings, file))["a.weight"], np.float32(values))


@pytest.mark.parametrize(
    ("make", "changes", "message"),
    [
        (gptq, {"bits": 5}, "bits must be"),
        (gptq, {"bits": 8}, r"'a.scales' must have shape \(2, 32\)"),
        (gptq, {"group_size": 0}, "group_size"),
        (gptq, {"checkpoint_format": "marlin"}, "marlin"),
        (gptq, {"a.qzeros": None}, "'a.qzeros' is missing"),
        (gptq, {"a.qweight": np.int32([1])}, "'a.qweight' must be a matrix"),
        (gptq, {"a.g_idx": None, "desc_act": True}, "'a.g_idx' is missing"),
        (gptq, {"a.g_idx": np.arange(96)}, "'a.g_idx' must lie between 0 and 2"),
        (gptq, {"a.g_idx": np.zeros(5, np.int32)}, r"'a.g_idx' must have shape \(96,\)"),
        (awq, {"version": "gemv"}, "gemv"),
        (awq, {"bits": 8}, "bits must be 4"),
        (awq, {"a.qzeros": np.ones((3, 4), np.int32)}, "'a.qzeros' must have shape"),
        (bitsandbytes, {STATE: np.uint8([255])}, "not valid JSON"),
        (bitsandbytes, {STATE: state(blocksize=64, shape=[-1])}, "positive integers"),
        (bitsandbytes, {STATE: state(blocksize=64, shape=[10**30, 2])}, "bytes; got 480"),
        (bitsandbytes, {STATE: state(shape=[10, 96])}, "blocksize"),
        (bitsandbytes, {STATE: None}, "bitsandbytes"),
        (bitsandbytes, {"a.weight.absmax": np.ones(3, "f4")}, "absmax' must have shape"),
        (bitsandbytes_int8, {"a.weight_format": np.uint8(2)}, "tiles"),
        (bitsandbytes_int8, {"a.SCB": None}, "'a.SCB' is missing"),
        (mlx, {"a": {"bits": 7}}, "bits of 'a.weight'"),
        (mlx, {"a": {"mode": "other"}}, "mode 'other'"),
        (mlx, {"a": {"group_size": 64}}, "'a.scales' must have shape"),
        (mlx, {"a.biases": None}, "'a.biases' is missing"),
        (compressed, {"a.weight_g_idx": np.arange(96)}, "g_idx' must lie between"),
    ],
)
def test_inconsistent_files(save, rng, make, changes, message):
    tensors, settings, _ = make(rng)
    for key, value in changes.items():
        (tensors if "." in key else settings["quantization_config"])[key] = value
    tensors = {name: tensor for name, tensor in tensors.items() if tensor is not None}
    with pytest.raises(ValueError, match=message):
        nf.checkpoint.load(save(tensors, settings))


@pytest.mark.parametrize("make", [gptq, awq, bitsandbytes, mlx])
def test_memory_does_not_grow_with_the_weight(save, rng, make, monkeypatch):
    monkeypatch.setattr(parts, "_BAND", 1 << 13)
    peaks = []
    for rows in (64, 64, 640):  # the first run imports modules
        folder = save(*make(rng, shape=(rows, 1024))[:2])
        tracemalloc.start()
        q = nf.checkpoint.load(folder)["a.weight"]
        q @ np.ones(1024, np.float32), np.ones(rows, np.float32) @ q, q[3], q.T, repr(q)
        dequantize_run(q, 5, 5000)
        stored_bytes = q.nbytes
        del q
        # Python keeps freed tuples for reuse, more or fewer as earlier tests have left it.
        held, peak = tracemalloc.get_traced_memory()
        gc.collect()
        spare = held - tracemalloc.get_traced_memory()[0]
        peaks.append(peak - spare)
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < stored_bytes / 10


def test_stored_scheme_options():
    stored = Path(__file__).parents[1] / "stored"
    saved = nf.safetensors.load_file(stored / "scheme_options.safetensors")
    for arrays in saved, pickle.loads((stored / "scheme_options.pickle").read_bytes()):
        values = {name: q.dequantize().tolist() for name, q in arrays.items()}
        assert values == {"biases": [-2, 0.5], "tables": [-4, 0, 1, 4]}


def test_schemes_and_tensors_are_checked():
    scheme = nf.Scheme(nf.uint2, 2, codebook=True, reordered=True)
    tables = {"codebook": [-1, 0, 0.5, 1], "groups": [1, 0, 0, 1]}
    data, scales = np.uint8([0b11100100]), np.float32([2, 4])
    q = nf.BlockArray(data, scales, scheme, **tables)
    assert np.concatenate([q, q]).dequantize().tolist() == [-4, 0, 1, 4] * 2
    with pytest.raises(ValueError, match="differ in their codebook"):
        np.concatenate([q, nf.BlockArray(data, scales, scheme, **tables | {"codebook": [0] * 4})])
    with pytest.raises(ValueError, match="between 0 and 1"):
        nf.BlockArray(data, scales, scheme, **tables | {"groups": [0, 1, 2, 0]})
    with pytest.raises(TypeError, match="needs codebook"):
        nf.BlockArray(data, scales, scheme)
    with pytest.raises(ValueError, match="cannot quantise"):
        nf.quantize([1.0], nf.Scheme(np.int8, 32, bits=3))
    with pytest.raises(ValueError, match="bits must be"):
        nf.Scheme(nf.int4, 32, bits=3)
    with pytest.raises(ValueError, match="bias needs"):
        nf.Scheme(nf.uint4, 32, nf.float8_e8m0fnu, bias=True)
