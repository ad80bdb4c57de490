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
    assert (back.dtype.type, back.tobytes()) == (x.dtype.type, x.tobytes())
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
        assert theirs.dtype.type is np.dtype("bfloat16").type is ml_dtypes.bfloat16
        print((np.asarray(theirs).astype(narrowfloat.bf16) * narrowfloat.asarray(theirs)).tolist())
    """
    assert python(code) == "[4.0, 4.0, 4.0]"


@pytest.mark.parametrize("order", ["narrowfloat as nf, jax", "jax, narrowfloat as nf"])
def test_jax_takes_our_arrays_dtypes_and_scalars(python, order):
    code = f"""
        import {order}, jax.numpy as jnp, numpy as np
        for ours in (nf.bf16, nf.f16, nf.float8_e4m3fn, nf.float8_e5m2):
            x, square = np.array([0.5, -2], ours), jax.jit(lambda v: v * v)
            results = [square(x), jnp.zeros(2, ours), jax.device_put(x) * ours(2), square(x[0])]
            assert [each.tolist() for each in results] == [[0.25, 4], [0, 0], [1, -4], 0.25]
            assert all(each.dtype == ours for each in results)
        print("done")
    """
    assert python(code) == "done"


def test_functions_that_make_scalars_of_our_dtype_give_what_they_did(python):
    code = """
        import {0}, jax, jax.numpy as jnp, numpy as np
        x, key = np.array([1.5, -2], {0}.bfloat16), jax.random.key(0)
        for call in (
            jax.nn.gelu,
            jnp.spacing,
            lambda v: jax.random.gumbel(key, (2,), v.dtype),
            lambda v: jnp.where(v > 0, v, jnp.finfo(v.dtype).min),
        ):
            print(call(x).tolist(), call(jnp.array([1.5, -2], "bfloat16")).tolist())
    """
    assert python(code.format("narrowfloat")) == python(code.format("ml_dtypes"))


def test_a_jax_with_other_private_parts_still_imports(python):
    code = """
        import jax, warnings
        del jax._src.dtypes.canonicalize_value_handlers
        with warnings.catch_warnings(record=True, action="always") as caught:
            import narrowfloat
        print(*(each.message for each in caught))
    """
    assert "nf.to_ml_dtypes" in python(code)
