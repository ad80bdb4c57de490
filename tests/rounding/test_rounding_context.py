"""Where `nf.rounding` reaches, and where it does not."""

import asyncio
import inspect
import itertools
import operator
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import FunctionType

import pytest
from oracle import DETERMINISTIC, raised_flags

import narrowfloat as nf
import numpy as np
from narrowfloat._libraries import gate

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
    "BlockArray.astype": lambda: nf.quantize(X, "nvfp4").astype(nf.bf16),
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


# These never see an array's values.
WITHOUT_ARITHMETIC = """
    Comparison
    Conversion get_cmake_dir get_include get_num_threads rounding set_num_threads show_config
"""


def public_functions():
    """The package's functions, methods and properties that are written in Python, by name."""
    finder = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "public_names.py"))
    for module in finder["public_modules"]():
        for name in set(module.__all__) - set(WITHOUT_ARITHMETIC.split()):
            value = getattr(module, name)
            yield name, value
            for owner in getattr(value, "__mro__", ()):
                for key, member in vars(owner).items():
                    is_public = key[0] != "_" or (key.endswith("__") and key != "__replace__")
                    if is_public and owner.__module__.startswith("narrowfloat"):
                        held = (
                            getattr(member, each, None) for each in ("fget", "func", "__func__")
                        )
                        yield f"{name}.{key}", next(filter(None, held), member)


def test_every_public_function_ignores_the_mode():
    """If this fails, write `@ignores_rounding` above the function or its class."""
    marked = type(nf.cast)
    assert marked is not FunctionType
    functions = {k: f for k, f in public_functions() if inspect.isfunction(inspect.unwrap(f))}
    assert {"quantize", "BlockArray.__matmul__", "SparseArray.T", "loads"} <= functions.keys()
    assert [name for name, function in functions.items() if type(function) is not marked] == []
    # A generator's body would run after the call has returned.
    assert not any(map(inspect.isgeneratorfunction, functions.values()))


def test_the_mode_returns_after_our_function_fails():
    with nf.rounding("up"):
        with pytest.raises(ValueError, match="rounding must be"):
            nf.cast(X, nf.bf16, rounding="nearest")
        assert nudged() == ABOVE_ONE


def test_a_block_that_opens_inside_our_function_takes_effect():
    class Lazy:
        @nf.rounding("up")
        def __array__(self, dtype=None, copy=None):
            return np.array([nudged()])

    with nf.rounding("down"):
        assert nf.cast(Lazy(), nf.bf16).tolist() == [ABOVE_ONE]


def test_a_library_follows_the_mode_and_its_gate_does_not():
    def library(x):
        return nudged()

    gate.redirect(library, lambda original, x: (nudged(), original(x), nudged()))
    with nf.rounding("up"):
        assert library(NARROW) == (1, ABOVE_ONE, 1)


def test_limits_first_asked_for_inside_a_block(python):
    code = """
        import contextlib, sys, narrowfloat as nf, numpy as np
        with nf.rounding("up", flush_subnormals=True) if sys.argv[1:] else contextlib.nullcontext():
            for info in map(np.finfo, nf.formats.values()):
                print(info.resolution, info.epsneg, info.eps, info.smallest_subnormal)
    """
    assert python(code, "inside") == python(code)


def steps(mode):
    with nf.rounding(mode):
        yield nudged()
        yield nudged()


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_blocks_may_end_in_any_order(order):
    modes = ["up", "down", "up"]
    running = dict(enumerate(map(steps, modes)))
    for each in running.values():
        next(each)
    for index in order:
        running.pop(index).close()
        assert nudged() == (ABOVE_ONE if running and modes[max(running)] == "up" else 1)


def test_no_mode_is_left_by_generators_that_took_turns():
    assert len(list(zip(steps("up"), steps("down"), strict=False))) == 2
    assert nudged() == 1


def test_a_block_may_end_in_another_thread():
    running = steps("up")
    next(running)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(running.close).result()
    assert nudged() == 1


def test_a_decorated_generator_has_the_mode_only_while_it_runs():
    @nf.rounding("up")
    def generator():
        sent = yield nudged()
        with nf.rounding("down"), pytest.raises(KeyError):
            yield sent, nudged()
            yield nudged()
        yield nudged()
        return "done"

    running = generator()
    assert (next(running), nudged()) == (ABOVE_ONE, 1)
    assert running.send("sent") == ("sent", 1)
    with nf.rounding("up"):
        assert (next(running), nudged()) == (1, ABOVE_ONE)
    assert (running.throw(KeyError()), nudged()) == (ABOVE_ONE, 1)
    with pytest.raises(StopIteration, match="done"):
        next(running)


def test_decorated_functions_coroutines_and_asynchronous_generators():
    @nf.rounding("up")
    def function(depth):
        return function(depth - 1) if depth else nudged()

    @nf.rounding("up")
    async def coroutine():
        await asyncio.sleep(0)
        return nudged()

    @nf.rounding("up")
    async def generator():
        for _ in range(2):
            await asyncio.sleep(0)
            yield nudged()

    async def main():
        return [(await coroutine(), nudged())] + [(each, nudged()) async for each in generator()]

    assert [(function(2), nudged()), *asyncio.run(main())] == [(ABOVE_ONE, 1)] * 4


EVERYWHERE = np.ones((60, 70), bool)
FILLS = {
    "slice": lambda z, v: z.__setitem__(slice(None), v),
    "rows": lambda z, v: z.__setitem__(np.arange(60), v),
    "a list for each row": lambda z, v: z.__setitem__(..., [v] * 70),
    "mask": lambda z, v: z.__setitem__(EVERYWHERE, v),
    "flat": lambda z, v: z.flat.__setitem__(slice(None), v),
    "fill": lambda z, v: z.fill(v),
    "copyto": lambda z, v: np.copyto(z, v, where=EVERYWHERE),
    "put": lambda z, v: np.put(z, np.arange(z.size), v),
    "putmask": lambda z, v: np.putmask(z, EVERYWHERE, v),
    "place": lambda z, v: np.place(z, EVERYWHERE, v),
    "full": lambda z, v: np.copyto(z, np.full(z.shape, v, z.dtype)),
    "full_like": lambda z, v: np.copyto(z, np.full_like(z, v)),
    "where": lambda z, v: np.copyto(z, np.where(EVERYWHERE, float(v), z)),
}


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("kind", [float, np.float32, np.array, nf.float16])
def test_a_repeated_value_is_rounded_for_each_element(fill, kind):
    value, z = kind(1 + 2.0**-9), np.zeros(EVERYWHERE.shape, nf.bf16)
    with nf.rounding("up"):
        FILLS[fill](z, value)
    assert np.all(z == ABOVE_ONE)
    with nf.rounding("stochastic", rng=0):
        FILLS[fill](z, value)
    assert np.unique(z).tolist() == [1, ABOVE_ONE]
    assert np.mean(z == ABOVE_ONE) == pytest.approx(0.25, abs=0.03)
    assert len(np.unique(z, axis=0)) == len(z)
