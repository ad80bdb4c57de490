"""What a file says about a BlockArray is checked, whichever way the file is opened."""

import json

import pytest
import safetensors.numpy

import narrowfloat as nf
import numpy as np
from narrowfloat._cli import main

KEY = "narrowfloat.blocks"
LOADERS = nf.safetensors.load_file, nf.checkpoint.load
HUGE = [2**31, 2**62, 2**63, 2**64, 10**400]
NEVER_RIGHT = [
    -3,
    *(-n for n in HUGE),
    10**400,
    float("nan"),
    float("inf"),
    "1",
    "",
    None,
    {},
    [[]],
]
WRONG = {
    "axis": [*HUGE, 2, 1.0, True, [1]],
    "shape": [*HUGE, 64, [], [4.0, 64], [4, True], *([4, n] for n in (*HUGE, -64, "64", None))],
    "tensor_scale": [0, 1e39, True, [1]],
    "offset_binary": [0, 1, "false", [False]],
    "scheme": [4, True, "mxfp5"],
    "scheme.element": [4, True, "<f8", "i1,(", "a", "(99999999999,)i1", [["a", "i1"]]],
    "scheme.scale": [4, True, "<f8", "f4,("],
    "scheme.block": [[], *([2, n] for n in (*HUGE, 0, -32, 32.0, "32")), [True, 32]],
    "scheme.zero_point": [0, 1, "false", True],
    "unknown": [],
    "scheme.unknown": [],
}


def save_with(path, blocks, field, value):
    nf.safetensors.save_file({"w": blocks}, path)
    with safetensors.safe_open(path, "numpy") as file:
        described = json.loads(file.metadata()[KEY])
    *outer, last = field.split(".")
    (described["w"][outer[0]] if outer else described["w"])[last] = value
    rewrite(path, json.dumps(described))


def rewrite(path, description):
    contents = path.read_bytes()
    end = 8 + int.from_bytes(contents[:8], "little")
    header = json.dumps(json.loads(contents[8:end]) | {"__metadata__": {KEY: description}}).encode()
    path.write_bytes(len(header).to_bytes(8, "little") + header + contents[end:])


@pytest.fixture
def assert_refused(capsys):
    def check(path, message):
        for load in LOADERS:
            with pytest.raises(ValueError, match=message):
                load(path)
        assert main(["inspect", str(path)]) == 2
        printed = capsys.readouterr()
        assert (printed.out, printed.err.count("\n")) == ("", 1)
        assert path.name in printed.err

    return check


@pytest.mark.parametrize("field", WRONG)
def test_a_wrong_field_is_refused(tmp_path, assert_refused, field):
    blocks = nf.quantize(np.ones((4, 64)), nf.Scheme(nf.int4, (2, 32), nf.float8_e4m3fn))
    for number, value in enumerate([*WRONG[field], *NEVER_RIGHT]):
        save_with(path := tmp_path / f"{number}.safetensors", blocks, field, value)
        assert_refused(path, rf"'w'.*{field.split('.')[-1].replace('_', '[_ ]')}")


def test_a_scheme_of_any_format_is_read_back(tmp_path, any_model):
    scheme = nf.Scheme(any_model.type, 8, nf.f16)
    q = nf.quantize(np.zeros((2, 8)), scheme)
    nf.safetensors.save_file({"w": q}, path := tmp_path / "w.safetensors")
    assert [load(path)["w"].scheme for load in LOADERS] == [scheme, scheme]


def test_a_description_nested_too_deeply_is_refused(tmp_path, assert_refused):
    nf.safetensors.save_file({}, path := tmp_path / "w.safetensors")
    rewrite(path, "[" * 100_000)
    assert_refused(path, "inconsistent")


def test_a_name_that_two_tensors_have_is_refused(tmp_path, assert_refused):
    q = nf.quantize(np.ones(32), "mxfp4")
    tensors = {"w": np.ones(1), "w.blocks": q.data, "w.scales": q.scales}
    nf.safetensors.save_file(tensors, path := tmp_path / "w.safetensors")
    rewrite(path, '{"w": {"scheme": "mxfp4"}}')
    assert_refused(path, "'w'.* same name")


@pytest.mark.parametrize("length", [2**31, 2**32, 2**61 + 1, 2**62, 2**63 - 1])
def test_a_block_far_longer_than_its_axis_covers_the_axis(tmp_path, python, length):
    x = np.arange(256.0).reshape(4, 64)
    whole = nf.quantize(x, nf.Scheme(nf.int4, (None, None)))
    save_with(path := tmp_path / "w.safetensors", whole, "scheme.block", [length, length])
    code = """
        import sys, numpy as np, narrowfloat as nf
        from narrowfloat._cli import main
        q, x = nf.checkpoint.load(sys.argv[1])["w"], np.arange(256.0).reshape(4, 64)
        expected = nf.quantize(x, nf.Scheme(nf.int4, (None, None)))
        assert (q == expected).all() and (nf.quantize(x, q.scheme) == expected).all()
        assert (q[[1, 3]] == expected[[1, 3]]).all()
        assert np.allclose(q @ x.T, expected @ x.T) and np.allclose(x.T @ q, x.T @ expected)
        sys.exit(main(["inspect", sys.argv[1], "--as", "mxfp4"]))
        """
    assert "256 elements" in python(code, path)  # apart, since a kernel could crash


@pytest.mark.parametrize("length", [2**63, 2**64, 10**400], ids=["2**63", "2**64", "10**400"])
def test_a_configuration_with_an_impossible_block_is_refused(tmp_path, length):
    tensors = {"w": np.ones((2, 2), nf.float8_e4m3fn), "w_scale_inv": np.ones((1, 1), np.float32)}
    nf.safetensors.save_file(tensors, tmp_path / "model.safetensors")
    settings = {"quant_method": "fp8", "weight_block_size": [length, 2]}
    (tmp_path / "config.json").write_text(json.dumps({"quantization_config": settings}))
    with pytest.raises(ValueError, match="block must hold"):
        nf.checkpoint.load(tmp_path)


@pytest.mark.parametrize("axis", [2**62, -(2**70)])
def test_a_huge_axis_is_out_of_bounds(axis):
    q = nf.quantize(np.ones(32), "mxfp4")
    with pytest.raises(np.exceptions.AxisError):
        nf.BlockArray(q.data, q.scales, "mxfp4", axis=axis)
    with pytest.raises(np.exceptions.AxisError):
        nf.quantize(np.ones(32), "mxfp4", axis=axis)
