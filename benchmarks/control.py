"""Rounding modes, defined formats and threads, each against a plainer case as the reference."""

import importlib.util
from collections.abc import Iterator
from functools import partial

import gfloat
import gfloat.formats
from gfloat.types import Domain

import narrowfloat as nf
import numpy as np

from .operands import Operand
from .timing import Call, Row

_GFLOAT_MODES = {
    "nearest_even": gfloat.RoundMode.TiesToEven,
    "nearest_away": gfloat.RoundMode.TiesToAway,
    "toward_zero": gfloat.RoundMode.TowardZero,
    "up": gfloat.RoundMode.TowardPositive,
    "down": gfloat.RoundMode.TowardNegative,
}


def _rounded_in_gfloat(
    info: gfloat.FormatInfo, x: np.ndarray, rounding: str, saturate: bool
) -> np.ndarray:
    if rounding == "stochastic":
        bits = np.random.default_rng(0).integers(1 << 16, size=x.shape)
        return gfloat.round_ndarray(info, x, gfloat.RoundMode.Stochastic, saturate, bits, 16)
    return gfloat.round_ndarray(info, x, _GFLOAT_MODES[rounding], saturate)


def _in_gfloat(info: gfloat.FormatInfo, x: np.ndarray, rounding: str, saturate: bool) -> np.ndarray:
    return gfloat.encode_ndarray(info, _rounded_in_gfloat(info, x, rounding, saturate))


def rounding(size: int) -> Iterator[Row]:
    x = Operand.normal(size, "float32").ours
    for dtype, info in [
        (nf.bf16, gfloat.formats.format_info_bfloat16),
        (nf.float8_e4m3fn, gfloat.formats.format_info_ocp_e4m3),
    ]:
        for mode in [*_GFLOAT_MODES, "odd", "stochastic"]:
            saturate = mode == "nearest_even"
            calls = {
                "ours": partial(nf.cast, x, dtype, rounding=mode, saturate=saturate),
                "gfloat": partial(_in_gfloat, info, x, mode, saturate),
                "reference": partial(nf.cast, x, dtype),
            }
            group = "stochastic rounding" if mode == "stochastic" else "rounding mode"
            yield Row(group, f"{mode}{', saturating' * saturate} to {dtype.__name__}", size, calls)

        given = np.random.default_rng(0).integers(256, size=size, dtype=np.uint8)
        for label, bits in [("8 random bits", 8), ("given random bits", given)]:
            calls = {
                "ours": partial(nf.cast, x, dtype, rounding="stochastic", random_bits=bits),
                "gfloat": partial(_in_gfloat, info, x, "stochastic", False),
                "reference": partial(nf.cast, x, dtype),
            }
            yield Row("chosen random bits", f"{label} to {dtype.__name__}", size, calls)

    def add(operand: np.ndarray, **options: int) -> np.ndarray:
        with nf.rounding("stochastic", rng=0, **options):
            return operand + operand

    narrow = x.astype(nf.bf16)
    calls = {"ours": partial(add, narrow, random_bits=8), "reference": partial(add, narrow)}
    yield Row("chosen random bits", "8 random bits in a bfloat16 add", size, calls)


def _ieee_like(exponent_bits: int, mantissa_bits: int) -> gfloat.FormatInfo:
    return gfloat.FormatInfo(
        f"e{exponent_bits}m{mantissa_bits}",
        k=1 + exponent_bits + mantissa_bits,
        precision=mantissa_bits + 1,
        bias=2 ** (exponent_bits - 1) - 1,
        is_signed=True,
        domain=Domain.Extended,
        has_nz=True,
        num_high_nans=2**mantissa_bits - 1,
        has_subnormals=True,
        is_twos_complement=False,
    )


def _in_pychop(widths: tuple[int, int], x: np.ndarray, rounding: str) -> dict[str, Call]:
    if importlib.util.find_spec("pychop") is None:
        return {}
    pychop = importlib.import_module("pychop")
    pychop.backend("numpy")
    mode = {"nearest_even": 1, "up": 2, "stochastic": 5}[rounding]
    return {"pychop": partial(pychop.Chop(*widths, rmode=mode), x)}


def any_precision(size: int) -> Iterator[Row]:
    single = Operand.normal(size, "float32").ours
    double = np.random.default_rng(0).standard_normal(size)
    for x, widths in [
        *((single, widths) for widths in [(8, 10), (5, 10), (4, 3)]),
        *((double, widths) for widths in [(11, 4), (8, 15), (4, 3)]),
    ]:
        info = _ieee_like(*widths)
        for mode in ("nearest_even", "up", "stochastic"):
            calls = {
                "ours": partial(nf.round_to, x, *widths, rounding=mode),
                "gfloat": partial(_rounded_in_gfloat, info, x, mode, False),
                **_in_pychop(widths, x, mode),
                "memory": x.copy,
            }
            yield Row("any precision", f"round_to {info.name} in {x.dtype}, {mode}", size, calls)

    calls = {
        "ours": partial(nf.cast, double, np.float32, rounding="up"),
        "gfloat": partial(_rounded_in_gfloat, _ieee_like(8, 23), double, "up", False),
        "reference": partial(double.astype, np.float32),
    }
    yield Row("any precision", "cast float64 to float32, up", size, calls)


def defined_formats(size: int) -> Iterator[Row]:
    x = Operand.normal(size, "float32").ours

    def calls_on(dtype: type) -> dict[str, Call]:
        narrow = x.astype(dtype)
        return {
            "from float32": partial(x.astype, dtype),
            "to float32": partial(narrow.astype, np.float32),
            "add": partial(np.add, narrow, narrow),
            "exp": partial(np.exp, narrow),
        }

    for defined, builtin in [
        (nf.define_format("binary8p4se", 4, 3, bias=8, nan="negative_zero"), nf.float8_e4m3fn),
        (nf.define_format("binary8p2se", 6, 1, bias=32, nan="negative_zero"), nf.float8_e5m2),
        (nf.define_format("e6m9", 6, 9), nf.float16_ahp),
    ]:
        for (job, ours), reference in zip(
            calls_on(defined).items(), calls_on(builtin).values(), strict=True
        ):
            yield Row(
                "defined format",
                f"{job} {defined.__name__}",
                size,
                {"ours": ours, "reference": reference},
            )

    y, e6m9 = Operand.normal(size, "float32", seed=1).ours, nf.define_format("e6m9", 6, 9)
    for ufunc in (np.add, np.multiply):
        calls = {
            "ours": partial(ufunc, x.astype(e6m9), y.astype(e6m9)),
            "reference": partial(ufunc, x, y),
        }
        yield Row("defined, over float32", f"{ufunc.__name__} e6m9, over float32", size, calls)


def threads() -> Iterator[Row]:
    def on(count: int, call: Call) -> Call:
        return lambda: (nf.set_num_threads(count), call())

    before = nf.get_num_threads()
    for side in (32, 100, 300, 576, 1000, 3000):
        x, fp8 = (Operand.normal((side, side), name).ours for name in ("bfloat16", "float8_e4m3fn"))
        for group, jobs in {
            "2 threads, compute": {
                "tanh": partial(np.tanh, x),
                "arctan2": partial(np.arctan2, x, x),
                "fp8 multiply": partial(np.multiply, fp8, fp8),
                "x @ x.T": partial(np.matmul, x, x.T),
            },
            "2 threads, memory": {
                "add": partial(np.add, x, x),
                "to float32": partial(x.astype, np.float32),
                "sum": x.sum,
                "x @ vector": partial(np.matmul, x, x[0]),
            },
        }.items():
            for job, call in jobs.items():
                yield Row(
                    group,
                    f"two threads: {job}",
                    x.size,
                    {"ours": on(2, call), "reference": on(1, call)},
                )
    nf.set_num_threads(before)


def ulps(size: int) -> Iterator[Row]:
    for name in ("bfloat16", "float8_e4m3fn", "float4_e2m1fn", "float32"):
        reference = Operand.normal(size, "float32").ours.astype(np.float64)
        result = reference.astype(getattr(nf, name, name))
        for function in (nf.testing.ulp_distance, nf.testing.assert_max_ulp):
            calls = {"ours": partial(function, result, reference)}
            yield Row("ulps", f"{function.__name__} {name}", size, calls)
