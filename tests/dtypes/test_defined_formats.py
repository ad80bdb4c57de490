"""Beyond these, most tests of the kernels run on defined formats too."""

import pickle

import pytest

import narrowfloat as nf
import numpy as np


def test_the_same_definition_gives_the_same_type():
    first = nf.define_format("twice", 4, 2)
    assert nf.define_format("twice", 4, 2, bias=7, nan="ieee") is first is nf.formats["twice"]
    assert nf.define_format("bfloat16", 8, 7) is nf.bf16


def test_equal_formats_promote_alike_in_either_order():
    a, b = nf.define_format("twin_a", 6, 6), nf.define_format("twin_b", 6, 6)
    assert np.promote_types(a, b) == np.promote_types(b, a) == a


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("bf16", 5, 10), {}, "already defined differently"),
        (("float8_e5m2", 4, 3), {}, "already defined differently"),
        (("not a name", 4, 3), {}, "identifier"),
        (("bad", 8, 8), {}, "17 bits"),
        (("bad", 0, 3), {}, "1 to 8 exponent bits"),
        (("bad", 10**9, 3), {}, "1 to 8 exponent bits"),
        (("bad", 8, 3), {"bias": 100}, "float32"),
        (("bad", 4, 3), {"bias": 150}, "float32"),
        (("bad", 1, 3), {}, "no code for a normal number"),
        (("bad", 4, 0), {"nan": "ieee"}, "mantissa bit"),
        (("bad", 4, 3), {"nan": "negative_zero", "signed": False}, "sign bit"),
        (("bad", 4, 3), {"subnormals": True}, "one of 'gradual'"),
    ],
)
def test_impossible_definitions(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        nf.define_format(*arguments, **options)
    assert "bad" not in nf.formats


def test_a_pickle_defines_its_format_in_a_new_process(python):
    dtype = nf.define_format(
        "travels", 3, 3, bias=-2, signed=False, nan="none", subnormals="flushed"
    )
    data = pickle.dumps(np.array([8, 30], dtype))
    code = (
        "import pickle, sys; x = pickle.loads(bytes.fromhex(sys.argv[1])); print(x.dtype, "
        "(x + x).tolist())"
    )
    assert python(code, data.hex()) == "travels [16.0, 60.0]"


def test_a_file_of_another_definition_is_not_misread(python, tmp_path):
    np.save(tmp_path / "x.npy", np.ones(1, nf.define_format("renamed", 4, 3)))
    code = (
        "import sys, numpy, narrowfloat as nf; nf.define_format('renamed', 3, 4); "
        "numpy.load(sys.argv[1])"
    )
    assert "renamed__e4m3" in python(code, tmp_path / "x.npy", fails=True)


@pytest.mark.exhaustive
def test_the_limit_on_formats(python):
    code = "import narrowfloat as nf\nfor i in range(600): nf.define_format(f'f_{i}', 4, 3)"
    assert "at most 512 formats" in python(code, fails=True)
