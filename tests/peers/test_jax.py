import pytest
from oracle import BUILTIN

import narrowfloat as nf

jnp = pytest.importorskip("jax.numpy")


@pytest.mark.parametrize(
    "name", ["bfloat16", "float16", "float8_e4m3fn", "float8_e5m2", "float4_e2m1fn"]
)
def test_both_ways(name):
    x = BUILTIN[name].everything
    theirs = jnp.asarray(nf.to_ml_dtypes(x))
    back = nf.asarray(theirs)
    assert (back.dtype, back.tobytes()) == (x.dtype, x.tobytes())
    if BUILTIN[name].bits >= 8:  # JAX packs the smaller ones
        assert back.ctypes.data == theirs.unsafe_buffer_pointer()


@pytest.mark.parametrize(
    "order",
    ["narrowfloat, ml_dtypes, jax", "ml_dtypes, jax, narrowfloat", "ml_dtypes, narrowfloat, jax"],
)
def test_any_order_of_imports(python, order):
    code = f"""
        import {order}, numpy as np
        theirs = jax.numpy.ones(3, "bfloat16") * 2
        assert theirs.dtype == np.dtype("bfloat16") == ml_dtypes.bfloat16
        print((np.asarray(theirs).astype(narrowfloat.bf16) * narrowfloat.asarray(theirs)).tolist())
    """
    assert python(code) == "[4.0, 4.0, 4.0]"
