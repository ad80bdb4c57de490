"""Where `nf.rounding` reaches, and where it does not."""

import asyncio
import operator
from concurrent.futures import ThreadPoolExecutor

import pytest
from oracle import DETERMINISTIC, raised_flags

import narrowfloat as nf
import numpy as np

TINY, ABOVE_ONE = 2.0**-60, 1 + 2.0**-7


def nudged():
    return float(nf.bf16(1) + TINY)


def test_blocks_nest_and_end_on_an_error():
    with nf.rounding("up", saturate=True):
        with pytest.raises(KeyError), nf.rounding("nearest_even"):
            assert nudged() == 1
            assert nf.bf16(np.inf) == np.inf
            raise KeyError
        assert nudged() == ABOVE_ONE
    assert nudged() == 1


def test_an_unknown_mode_is_refused():
    with (
        pytest.raises(ValueError, match=r"mode must be one of .*'nearest'"),
        nf.rounding("nearest"),
    ):
        pass


def test_other_threads_keep_their_own_mode():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(nudged).result()
        with nf.rounding("up"):
            assert (pool.submit(nudged).result(), nudged()) == (1, ABOVE_ONE)


def test_a_task_keeps_the_mode_that_it_started_with():
    async def later():
        await asyncio.sleep(0)
        return nudged()

    async def main():
        with nf.rounding("up"):
            inside = asyncio.create_task(later())
        return await asyncio.gather(inside, later())

    assert asyncio.run(main()) == [ABOVE_ONE, 1]


@pytest.mark.parametrize("mode", DETERMINISTIC)
def test_scalars_agree_with_arrays(mode, model, rng, quietly):
    a, b = rng.choice(model.everything, (2, 20))
    with nf.rounding(mode):
        for apply in (operator.add, operator.sub, operator.mul, operator.truediv):
            assert np.array(list(map(apply, a, b))).tobytes() == apply(a, b).tobytes()
            assert np.array([apply(0.1, x) for x in a]).tobytes() == apply(0.1, a).tobytes()


def test_in_place_out_where_and_at():
    x = np.ones((4, 4), nf.bf16)
    with nf.rounding("up"):
        x[0] += TINY
        np.add(x[1], TINY, out=x[1], where=[True, False, True, True])
        np.add.at(x[2], [0, 0], nf.bf16(TINY))
        np.add(x[3], np.full(4, 2.0**-9, nf.float8_e5m2), out=x[3, ::-1])
    assert ((x.astype(float) - 1) * 128).tolist() == [[1] * 4, [1, 0, 1, 1], [2, 0, 0, 0], [1] * 4]


@pytest.mark.parametrize("mode", ["up", "down"])
def test_powers_that_are_squares_and_roots(mode, rng):
    x = rng.uniform(1, 2, 50).astype(nf.bf16)
    with nf.rounding(mode):
        for exponent, same in [(2, x * x), (0.5, np.sqrt(x))]:
            assert (x**exponent).tolist() == np.power(x, exponent).tolist() == same.tolist()
            assert [each**exponent for each in x] == same.tolist()


def assigned(x, dtype):
    target = np.empty(x.shape, dtype)
    target[...] = x
    return target


@pytest.mark.parametrize(
    "convert",
    [
        lambda x, dtype: x.astype(dtype),
        lambda x, dtype: x.T.astype(dtype, order="C").T,
        lambda x, dtype: np.ascontiguousarray(x.T, dtype).T,
        lambda x, dtype: np.array(x[:2].tolist(), dtype),
        lambda x, dtype: np.array([[dtype(each) for each in x[0]]]),
        lambda x, dtype: np.full(x.shape, x, dtype),
        assigned,
    ],
)
@pytest.mark.parametrize("source", [np.float64, np.float32, np.int16, nf.bf16, nf.float8_e3m4])
def test_casts(convert, source, rng):
    x = rng.uniform(-15, 15, (200, 200)).astype(source)
    with nf.rounding("up", saturate=True):
        result = convert(x, nf.float4_e2m1fn)
    expected = nf.cast(x, nf.float4_e2m1fn, rounding="up", saturate=True)
    assert result.tobytes() == expected[: len(result)].tobytes()


def test_saturation_raises_no_overflow():
    x = np.array([448], nf.float8_e4m3fn)
    with nf.rounding("nearest_even", saturate=True):
        assert raised_flags(lambda: (x * x).tolist()) == (set(), [448])
        assert raised_flags(lambda: (x / 0).tolist()) == ({"divide"}, [448])


X = np.random.default_rng(0).uniform(0.1, 2, (8, 32))
NARROW = X.astype(nf.bf16)
INFINITIES = [np.array([np.inf], dtype) for dtype in (nf.float8_e5m2, nf.bf16)]
UNGOVERNED = {
    "sum": lambda: [NARROW.sum(), *NARROW.sum(0), *NARROW.cumsum(), *NARROW.prod(1)],
    "sum into": lambda: np.sum(NARROW, 0, out=np.empty(32, nf.bf16)),
    "differences": lambda: [*np.subtract.reduce(NARROW, 0), *np.divide.accumulate(NARROW[0])],
    "statistics": lambda: [NARROW.mean(), NARROW.std(), np.median(NARROW), np.linalg.norm(NARROW)],
    "products": lambda: [NARROW @ NARROW.T, np.einsum("ij,kj", NARROW, NARROW)],
    "functions": lambda: [np.exp(NARROW), NARROW**3, NARROW % 0.3],
    "round": lambda: [round(x, 1) for x in NARROW[0]],
    "cast": lambda: nf.cast(X, nf.bf16),
    "emulate": lambda: nf.emulate(X.astype(np.float32), nf.float4_e2m1fn, "onednn"),
    "quantize": lambda: nf.quantize(X, "nvfp4").dequantize(nf.bf16),
    "printing": lambda: repr(NARROW),
    "text": lambda: NARROW.astype(str).astype(nf.bf16),
    "mlir": lambda: nf.mlir.loads("dense<[0.1, 0.7]> : tensor<2xbf16>"),
    "ulps": lambda: nf.testing.ulp_distance(NARROW, X),
    "to other types": lambda: [NARROW.astype(np.int8), (NARROW / 2**20).astype(np.float16)],
    "promotion": lambda: INFINITIES[0] == INFINITIES[1],
}


@pytest.mark.parametrize("job", UNGOVERNED)
@pytest.mark.parametrize("mode", ["up", "down"])
def test_what_is_not_governed(job, mode):
    with nf.rounding(mode, saturate=True):
        inside = UNGOVERNED[job]()
    assert np.asarray(inside).tobytes() == np.asarray(UNGOVERNED[job]()).tobytes()


def test_limits_first_asked_for_inside_a_block(python):
    code = """
        import contextlib, sys, narrowfloat as nf, numpy as np
        with nf.rounding("up", flush_subnormals=True) if sys.argv[1:] else contextlib.nullcontext():
            for info in map(np.finfo, nf.formats.values()):
                print(info.resolution, info.epsneg, info.eps, info.smallest_subnormal)
    """
    assert python(code, "inside") == python(code)
