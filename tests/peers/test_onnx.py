"""The options that the docs give for ONNX's Cast, from opset 24 on."""

import pytest
from oracle import BUILTIN, assert_same

import narrowfloat as nf
import numpy as np

onnx = pytest.importorskip("onnx")
reference = pytest.importorskip("onnx.reference")

pytestmark = pytest.mark.usefixtures("quietly")


def assert_reproduces(name, x, attributes, **options):
    model = BUILTIN[name]
    to = getattr(
        onnx.TensorProto,
        name.replace("_", "").upper().replace("E8M0FNU", "E8M0").replace("E2M1FN", "E2M1"),
    )
    node = onnx.helper.make_node("Cast", ["x"], ["y"], to=to, **attributes)
    (theirs,) = reference.ReferenceEvaluator(node).run(None, {"x": x})
    assert_same(
        model.decode(nf.cast(x, model.type, **options)), model.decode(nf.asarray(theirs)), [x]
    )


@pytest.mark.parametrize(
    "name", ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"]
)
def test_fp8_saturates_by_default(name):
    x = BUILTIN[name].boundaries(np.float32)
    assert_reproduces(name, x, {}, saturate=True)
    assert_reproduces(name, x, {"saturate": 0})


@pytest.mark.parametrize("name", ["bfloat16", "float16", "float4_e2m1fn"])
def test_other_formats_need_no_options(name):
    assert_reproduces(name, BUILTIN[name].boundaries(np.float32), {})


@pytest.mark.parametrize(
    ("attributes", "rounding"),
    [({}, "up"), ({"round_mode": "down"}, "down"), ({"round_mode": "nearest"}, "nearest_away")],
)
def test_e8m0_rounds_up_by_default(attributes, rounding):
    x = BUILTIN["float8_e8m0fnu"].boundaries(np.float32)
    x = x[(x == 0) | ((x >= 2.0**-126) & np.isfinite(x))]
    assert_reproduces("float8_e8m0fnu", x, attributes, rounding=rounding, saturate=True)


@pytest.mark.parametrize("order", ["narrowfloat as nf, onnx", "onnx, narrowfloat as nf"])
def test_from_array_takes_our_arrays(python, order):
    code = f"""
        import {order}, numpy as np
        for ours in (nf.bf16, nf.f16, nf.float8_e4m3fn, nf.float8_e8m0fnu, nf.float4_e2m1fn):
            x = np.array([[0.5, 1, 4]], ours)
            tensor = onnx.numpy_helper.from_array(x)
            back = nf.asarray(onnx.numpy_helper.to_array(tensor))
            assert (back.dtype.type, back.tolist()) == (ours, [[0.5, 1, 4]])
            print(onnx.TensorProto.DataType.Name(tensor.data_type))
    """
    assert python(code).split() == [
        "BFLOAT16",
        "FLOAT16",
        "FLOAT8E4M3FN",
        "FLOAT8E8M0",
        "FLOAT4E2M1",
    ]
