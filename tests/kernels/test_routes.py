"""Each route of a ufunc and of a cast, forced, against the route that is the definition."""

import itertools

import pytest
from oracle import BUILTIN, raised_flags

import narrowfloat as nf
import numpy as np
from narrowfloat import _narrowfloat

routes = _narrowfloat.routes()
UNARY = ["sqrt", "floor", "negative", "exp", "log", "sin", "rsqrt", "tanh", "isnan"]
BINARY = ["add", "subtract", "multiply", "divide", "maximum", "copysign", "power", "less"]
ESTIMATED = ["power", "arctan2", "logaddexp", "logaddexp2"]
POLYNOMIALS = ["exp", "exp2", "log", "log2", "log10", "sin", "cos", "tanh", "rsqrt"]
POLYNOMIALS += ["cbrt", "degrees", "radians"]


def outcome(run, route, out):
    """The bits and the flags, or None if the route does not serve."""
    flags, served = raised_flags(lambda: run(route, out))
    return (out.tobytes(), flags) if served else None


def routes_taken(name, *inputs):
    def run(route, out):
        return routes.apply_by(route, name, [*inputs, out])

    def outcome_by(route):
        out = np.zeros(len(inputs[0]), bool if name in ("isnan", "less") else inputs[0].dtype)
        return outcome(run, route, out)

    expected = outcome_by(routes.Route.definition)
    # The table comes before the polynomial, which needs it.
    served = {route: result for route in routes.Route if (result := outcome_by(route))}
    assert [route for route, result in served.items() if result != expected] == [], name
    return set(served)


def test_every_route_of_a_ufunc_gives_the_definition(rng):
    taken = set()
    for model in BUILTIN.values():
        # Operations that select keep a NaN's bits, which the definition does not.
        numbers = model.everything[~np.isnan(model.values)]
        for name in UNARY + BINARY:
            x = numbers if name in ("negative", "maximum", "copysign") else model.everything
            if name in UNARY:
                taken |= routes_taken(name, x)
                continue
            y = rng.permutation(x)
            fixed = np.broadcast_to(y[0], len(x))
            for inputs in [(x, y), (x, fixed), (fixed, x), (y[1:2], y[2:3])]:
                taken |= routes_taken(name, *inputs)
            if name not in ("maximum", "copysign"):
                taken |= routes_taken(name, x, np.broadcast_to(0.3, len(x)))
    has_polynomials = _narrowfloat.active_isa().startswith("avx512")
    assert taken == {r for r in routes.Route if r.name != "polynomial" or has_polynomials}


@pytest.mark.parametrize("dtype", [nf.formats["bfloat16"], nf.formats["float16"]], ids=str)
class TestSixteenBits:
    @pytest.mark.parametrize("name", ["add", "multiply", "divide", *ESTIMATED])
    def test_one_pair_among_quiet_nans_raises_its_own_flags(self, dtype, name):
        info = np.finfo(dtype)
        sizes = [0, float(info.smallest_subnormal), 1, 2.5, float(info.max), np.inf, np.nan]
        for a, b in itertools.product(sizes + [-size for size in sizes], repeat=2):
            x, y = np.full((2, 300), np.nan, dtype)
            x[200], y[200] = a, b
            for inputs in [(x, y), (x, np.broadcast_to(y[200], 300))]:
                routes_taken(name, *inputs)

    @pytest.mark.parametrize("name", ESTIMATED)
    @pytest.mark.parametrize("scales", [(1, 1), (0.01, 1), (1, 30), (300, 300)], ids=str)
    def test_estimates_round_as_the_definition_does(self, dtype, name, scales, rng):
        x, y = ((rng.normal(size=200_000) * scale).astype(dtype) for scale in scales)
        routes_taken(name, abs(x), y)
        routes_taken(name, x, np.rint(y))

    @pytest.mark.parametrize("name", POLYNOMIALS)
    def test_no_polynomial_is_lost_by_missing_the_table(self, dtype, name):
        taken = routes_taken(name, np.arange(2**16, dtype=np.uint16).view(dtype))
        assert (routes.Route.polynomial in taken) == _narrowfloat.active_isa().startswith("avx512")

    @pytest.mark.parametrize("name", ["exp", "log", "sin", "sinh", "arctanh"])
    def test_an_input_at_the_edge_of_a_flag_raises_it_alone(self, dtype, name):
        everything = np.arange(2**16, dtype=np.uint16).view(dtype)
        with np.errstate(all="ignore"):
            results = getattr(np, name)(everything)
        kinds = np.isinf(results) + 2 * np.isnan(results) + 4 * np.isfinite(everything)
        edges = np.flatnonzero(kinds != np.roll(kinds, 1))
        for code in [*edges, *edges - 1]:
            x = np.full(300, 0.5, dtype)
            x[201] = everything[code]
            assert routes.Route.table in routes_taken(name, x)

    @pytest.mark.parametrize("lead", [-2040, -1, 0, 2 * 2048 + 8, 3 * 2048 - 8])
    def test_a_table_serves_an_output_anywhere_in_its_page(self, dtype, lead, rng):
        memory = rng.integers(0, 2**16, 12_000, np.uint16).view(dtype)
        memory[3000:5000] = rng.normal(size=2000)
        x, out = memory[2048:][:3001], memory[2048 + lead :][:3001]
        expected = outcome(
            lambda route, to: routes.apply_by(route, "sinh", [x, to]),
            routes.Route.definition,
            np.empty_like(x),
        )
        flags, _ = raised_flags(lambda: routes.apply_by(routes.Route.table, "sinh", [x, out]))
        assert (out.tobytes(), flags) == expected

    def test_short_calls_that_earn_a_table_keep_to_their_own_scalar(self, dtype, rng):
        x = rng.normal(size=30_000).astype(dtype)
        for exponent in (3, 5, 3):
            expected = np.empty_like(x)
            operands = [x, np.broadcast_to(float(exponent), len(x)), expected]
            assert routes.apply_by(routes.Route.definition, "power", operands)
            for _ in range(40):
                assert (x**exponent).tobytes() == expected.tobytes()

    @pytest.mark.parametrize("name", ["exp", "sqrt"])
    def test_masked_stretches_of_any_length(self, dtype, name, rng):
        lengths = 2 ** rng.integers(0, 15, 60) + rng.integers(0, 9, 60)
        x = np.repeat(np.resize([1.5, -np.inf, 0.3, np.nan], 60), lengths).astype(dtype)
        assert len(routes_taken(name, x)) > 1


@pytest.mark.usefixtures("quietly")
def test_every_route_of_a_cast_gives_the_definition(rng):
    sources = [model.everything for model in BUILTIN.values()]
    integers = rng.integers(-(2**62), 2**62, 999) >> rng.integers(0, 63, 999)
    sources += [integers.astype(dtype) for dtype in ("?", "i1", "u2", "i8", "f4", "g")]
    taken = set()
    for everything, target in itertools.product(sources, [*nf.formats.values(), *"?bId"]):
        # A copy of the codes keeps a NaN's bits, and float32 on the way quiets a signalling one.
        keeps_nan = target == "d" or everything.itemsize == np.dtype(target).itemsize
        source = everything[everything == everything] if keeps_nan else everything

        def run(route, out, source=source):
            return routes.convert_by(route, source, out)

        served = {
            route: result
            for route in routes.CastRoute
            if (result := outcome(run, route, np.zeros(len(source), target)))
        }
        definition = served.get(routes.CastRoute.through_float64)
        if definition is None:  # to an integer, from more bits than float64 has
            rounded, limits = np.rint(source.astype(np.longdouble)), np.iinfo(target)
            fits = (rounded >= limits.min) & (rounded <= limits.max)
            definition = np.where(fits, rounded, 0).astype(target).tobytes(), {"invalid"}
        for route, result in served.items():
            assert result == definition, (route, source.dtype, target)
        taken |= set(served)
    assert taken == set(routes.CastRoute)


@pytest.mark.usefixtures("quietly")
@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2", "float8_e8m0fnu"])
class TestOneByteAmongOnes:
    @pytest.mark.parametrize("function", ["exp", "log"])
    def test_a_table_raises_its_flags_after_those_of_another(self, name, function):
        everything = BUILTIN[name].everything
        for earlier, value in itertools.product(everything[[0, 200]], everything):
            x = np.ones(200, everything.dtype)
            x[5], x[150] = earlier, value
            assert routes.Route.table in routes_taken(function, x)

    @pytest.mark.parametrize("integer", ["i4", "u4", "i8", "u8"])
    def test_a_cast_to_wide_integers_gives_what_it_does_alone(self, name, integer):
        for value in BUILTIN[name].everything:
            x = np.ones(200, value.dtype)
            x[70] = value
            flags, result = raised_flags(lambda x=x: x.astype(integer)[70])
            assert (flags, result) == raised_flags(lambda x=x: x[70:71].astype(integer)[0])
