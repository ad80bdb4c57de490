"""An independent model of the formats: a sorted list of values, and rounding by searching it.

It shares no logic with the codec. The formats are written out again here from their
specifications, so that a slip in the package's table cannot hide.
"""

from dataclasses import dataclass
from functools import cached_property

import narrowfloat as nf
import numpy as np

DETERMINISTIC = ["nearest_even", "nearest_away", "toward_zero", "up", "down", "odd"]
# The values of each narrow integer.
RANGES = {
    "int1": range(-1, 1),
    "int2": range(-2, 2),
    "int4": range(-8, 8),
    "uint1": range(2),
    "uint2": range(4),
    "uint4": range(16),
}


@dataclass(frozen=True)
class Model:
    name: str
    exponent_bits: int
    mantissa_bits: int
    bias: int
    infinity: bool = False
    nan: str = "none"
    signed: bool = True
    subnormals: str = "gradual"
    ties_up: bool = False
    nan_flips_sign: bool = False

    def __repr__(self):
        return self.name

    @cached_property
    def type(self):
        if self.name in BUILTIN:
            return nf.formats[self.name]
        rules = {
            rule: getattr(self, rule)
            for rule in ("bias", "signed", "infinity", "nan", "subnormals")
        }
        return nf.define_format(self.name, self.exponent_bits, self.mantissa_bits, **rules)

    @property
    def bits(self):
        return self.signed + self.exponent_bits + self.mantissa_bits

    @property
    def code_dtype(self):
        return np.uint8 if self.bits <= 8 else np.uint16

    @property
    def codes(self):
        return np.arange(1 << self.bits).astype(self.code_dtype)

    @property
    def everything(self):
        return self.codes.view(self.type)

    @cached_property
    def ladder(self):
        """The finite magnitudes in order, then the one that would come next."""
        count = 1 << self.exponent_bits + self.mantissa_bits
        finite = (
            count
            - self.infinity
            - {"ieee": 2**self.mantissa_bits - 1, "all_ones": 1}.get(self.nan, 0)
        )
        field, fraction = np.divmod(np.arange(finite + 1), 1 << self.mantissa_bits)
        fraction = fraction / 2**self.mantissa_bits
        normal = np.ldexp(1 + fraction, field - self.bias)
        if self.subnormals == "none":
            return normal
        return np.where(field == 0, np.ldexp(fraction, 1 - self.bias), normal)

    @property
    def max(self):
        return float(self.ladder[-2])

    @cached_property
    def values(self):
        """The value of every code."""
        sizes = np.full(1 << self.exponent_bits + self.mantissa_bits, np.nan)
        sizes[: len(self.ladder) - 1] = self.ladder[:-1]
        if self.infinity:
            sizes[len(self.ladder) - 1] = np.inf
        values = np.concatenate([sizes, -sizes]) if self.signed else sizes
        if self.nan == "negative_zero":
            values[len(sizes)] = np.nan
        return values

    def decode(self, array):
        array = np.asarray(array)
        assert array.dtype.type is self.type
        return self.values[
            array.view(np.dtype(self.code_dtype).newbyteorder(array.dtype.byteorder))
        ]

    def boundaries(self, dtype=np.float64):
        """Each value and tie, with its neighbours in `dtype`, in both signs; and the extremes."""
        ladder = self.ladder
        points = np.concatenate(
            [ladder, (ladder[:-1] + ladder[1:]) / 2, ladder[:2] / 2, [0, np.inf]]
        )
        info = np.finfo(dtype)
        with np.errstate(all="ignore"):
            points = np.append(points.astype(dtype), [info.max, info.tiny, dtype(np.nan)])
            points = np.concatenate(
                [points, np.nextafter(points, dtype(0)), np.nextafter(points, dtype(np.inf))]
            )
        return np.concatenate([points, -points])

    def round(self, x, rounding="nearest_even", saturate=False, flush_subnormals=False):
        """The values, as float64, that exact `x` round to. `x` may be long double."""
        x = np.asarray(x)
        with np.errstate(invalid="ignore"):
            x = x.astype(np.promote_types(x.dtype, np.float64))
        ladder, size, negative = self.ladder, np.abs(x), np.signbit(x)
        last = len(ladder) - 2
        below = np.clip(np.searchsorted(ladder, size, "right") - 1, 0, last)
        inexact, tie = size > ladder[below], (ladder[below] + ladder[below + 1]) / 2
        outward = {
            "nearest_even": (size > tie) | ((size == tie) & (self.ties_up | (below % 2 == 1))),
            "nearest_away": size >= tie,
            "toward_zero": False,
            "up": inexact & ~negative,
            "down": inexact & negative,
            "odd": inexact & (below % 2 == 0) & (below < last),
        }[rounding]
        index = below + outward
        beyond = (
            self.max
            if saturate
            else np.inf
            if self.infinity
            else self.max
            if self.nan == "none"
            else np.nan
        )
        result = np.where((index > last) | np.isinf(size), beyond, ladder[index])
        if self.subnormals != "none" and (flush_subnormals or self.subnormals == "flushed"):
            result = np.where(size < 2.0 ** (1 - self.bias), 0, result)

        unencodable = np.isnan(x) | ((x < 0) & (not self.signed))
        unencodable |= (size == 0) & (self.subnormals == "none") & (not saturate)
        result = np.where(unencodable, ladder[0] if self.nan == "none" else np.nan, result)
        negative = negative ^ (np.isnan(x) & self.nan_flips_sign)
        if self.nan == "negative_zero":
            negative = negative & (result != 0)
        if self.subnormals == "none" and not saturate:
            negative = negative & (size != 0)
        return np.where(negative & self.signed, -result, result)

    def round_result(self, x):
        """As `round`, for a computed value, whose NaN has no sign to speak of."""
        return np.where(
            np.isnan(x), self.ladder[0] if self.nan == "none" else np.nan, self.round(x)
        )


_SMALL = {"nan_flips_sign": True}
BUILTIN = {
    model.name: model
    for model in [
        Model("bfloat16", 8, 7, 127, True, "ieee"),
        Model("float16", 5, 10, 15, True, "ieee"),
        Model("float16_ftz", 5, 10, 15, True, "ieee", subnormals="flushed"),
        Model("float16_ahp", 5, 10, 15),
        Model("float8_e3m4", 3, 4, 3, True, "ieee"),
        Model("float8_e4m3", 4, 3, 7, True, "ieee"),
        Model("float8_e5m2", 5, 2, 15, True, "ieee"),
        Model("float8_e4m3fn", 4, 3, 7, nan="all_ones"),
        Model("float8_e4m3fnuz", 4, 3, 8, nan="negative_zero"),
        Model("float8_e4m3b11fnuz", 4, 3, 11, nan="negative_zero"),
        Model("float8_e5m2fnuz", 5, 2, 16, nan="negative_zero"),
        Model("float8_e5m3fnu", 5, 3, 15, nan="all_ones", signed=False),
        Model(
            "float8_e8m0fnu",
            8,
            0,
            127,
            nan="all_ones",
            signed=False,
            subnormals="none",
            ties_up=True,
        ),
        Model("float6_e2m3fn", 2, 3, 1, **_SMALL),
        Model("float6_e3m2fn", 3, 2, 3, **_SMALL),
        Model("float4_e2m1fn", 2, 1, 1, **_SMALL),
        Model("float4_e3m0fn", 3, 0, 3, **_SMALL),
    ]
}

P3109 = [
    Model(f"binary8p{p}se", 8 - p, p - 1, 2 ** (7 - p), True, "negative_zero") for p in range(1, 8)
]


def _random_model(seed):
    rng = np.random.default_rng(seed)
    signed, infinity = (bool(flip) for flip in rng.integers(2, size=2))
    exponent_bits = int(rng.integers(2, 8))
    mantissa_bits = int(rng.integers(0, 17 - signed - exponent_bits))
    subnormals = str(rng.choice(["gradual", "gradual", "flushed", "none"]))
    nans = ["all_ones", "none"] + ["ieee"] * (infinity and mantissa_bits > 0)
    nans += ["negative_zero"] * (signed and subnormals != "none")
    # Half of them sit at one end of float32's range.
    lowest, highest = 2**exponent_bits - 128, 149 - mantissa_bits
    bias = rng.choice([lowest, highest, rng.integers(lowest, highest), 2 ** (exponent_bits - 1)])
    rules = infinity, str(rng.choice(nans)), signed, subnormals
    return Model(f"random{seed}", exponent_bits, mantissa_bits, int(bias), *rules)


DEFINED = [
    *P3109,
    Model("wide_mantissa", 2, 13, 1, True, "ieee"),
    Model("unsigned_sixteen", 5, 11, 15, signed=False),
    Model("flushed_one_zero", 4, 3, 7, True, "negative_zero", subnormals="flushed"),
    Model("short_bfloat", 8, 3, 127, True, "ieee"),
    Model("six_and_nine", 6, 9, 31, True, "ieee"),
    *map(_random_model, range(16)),
]


def sticky(exact):
    """The double that rounds to any narrow format as `exact` does, by rounding to odd."""
    nearest = float(exact)
    if nearest == exact or np.float64(nearest).view(np.uint64) & 1:
        return nearest
    return np.nextafter(nearest, np.inf if exact > nearest else -np.inf)


def assert_same(actual, expected, inputs=()):
    """Equal as values: NaN equals NaN, and the zeros differ."""
    actual, expected = np.broadcast_arrays(actual, expected)
    same = (actual == expected) & (np.signbit(actual) == np.signbit(expected))
    wrong = np.flatnonzero(~(same | (np.isnan(actual) & np.isnan(expected))))
    shown = [
        (
            [np.broadcast_to(x, actual.shape).flat[i] for x in inputs],
            actual.flat[i],
            expected.flat[i],
        )
        for i in wrong[:5]
    ]
    assert wrong.size == 0, f"{wrong.size} differ; (inputs, actual, expected): {shown}"


def raised_flags(call):
    """The floating-point errors that `call` reports, and its result."""
    seen = set()
    with np.errstate(all="call", call=lambda kind, _: seen.add(kind.split()[0])):
        result = call()
    return seen, result
