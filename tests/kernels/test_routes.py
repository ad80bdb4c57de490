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
