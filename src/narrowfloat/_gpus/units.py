"""What a GPU's matrix unit multiplies, and how it adds: one record for each GPU."""

import operator
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .._rounding.cast import require_choice
from .._rounding.suspension import ignores_rounding
from .._types.formats import as_dtype, layout_of

_FP8 = ("float8_e4m3fn", "float8_e5m2")
_FP8_FNUZ = ("float8_e4m3fnuz", "float8_e5m2fnuz")
_FP8_TO_FP4 = (*_FP8, "float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn")
_MX = ("mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e2m3", "mxfp6_e3m2", "mxfp4")
_BOTH_TOTALS = ("float32", "float16")
_BYTES = ("int8", "uint8")

_WHOLE_TOTAL: dict[str, Any] = {"totals": ("float32",), "kept_bits": 23}
# Each method, in the kernel's order, with the fields of a mode that it fixes.
METHODS: dict[str, dict[str, Any]] = {
    "nvidia": {},
    "cdna3": _WHOLE_TOTAL | {"fraction_bits": 24},
    "cdna3_fp8": _WHOLE_TOTAL | {"fraction_bits": 24},
    "cdna2": _WHOLE_TOTAL | {"fraction_bits": 23, "group": 4},
    "fma": _WHOLE_TOTAL | {"fraction_bits": 23, "group": 1},
}

# Within these, float64 holds every sum exactly, and a group fits the kernel's buffers.
_LIMITS = {
    "group": (1, 128),
    "fraction_bits": (0, 36),
    "kept_bits": (0, 23),
    "products_per_term": (1, 128),
    "least_exponent": (-300, -126),
    "least_float16_exponent": (-300, -14),
}


def _input_name(format: Any) -> str:
    if isinstance(format, str) and format in (*_MX, "nvfp4"):
        return str(format)
    return "float32" if as_dtype(format) == np.float32 else layout_of(format).name


def _listed(formats: Any) -> Sequence[Any]:
    return formats if isinstance(formats, list | tuple) else [formats]


@ignores_rounding
@dataclass(frozen=True)
class MatrixUnit:
    """A GPU's matrix unit, for `nf.emulate_matmul`.

    Parameters
    ----------
    name : str
        What error messages call it.
    modes : sequence of MatrixUnit.Mode
        How it multiplies each family of formats. A product takes the first mode that has the
        formats of both factors and of the total.
    integers : dtype or a sequence of them, optional
        Which of int8 and uint8 it multiplies, into an int32 total.

    Raises
    ------
    TypeError
        If `modes` is empty, or if it or `integers` holds anything else.

    Examples
    --------
    >>> coarse = nf.MatrixUnit("coarse", [nf.MatrixUnit.Mode(nf.bf16, group=4, fraction_bits=3)])
    >>> x = np.array([1, 0.25], nf.bf16)
    >>> float(nf.emulate_matmul(x, x, coarse))  # 1/16 is cut off
    1.0
    """

    @dataclass(frozen=True)
    class Mode:
        """How a matrix unit multiplies one family of formats.

        Parameters
        ----------
        inputs : dtype, str or a sequence of them
            Float formats, or the names of MX and NVFP4 schemes. Any two of them can be multiplied.
            float32 stands for tf32, unless the method is "fma".
        group : int
            How many products are added to the total at once: 1 to 128.
        fraction_bits : int
            How many bits each term keeps below the group's greatest exponent: 0 to 36.
        kept_bits : int, default 23
            How many bits of fraction a float32 total keeps: 0 to 23.
        totals : dtype or a sequence of them, default float32
            The formats that the total may have: float32, float16 or both.
        products_per_term : int, default 1
            For "mxfp4" and "nvfp4": how many products are added exactly to make one term, whose
            exponent is then that of its scales. It divides 16 and `group`.
        least_exponent, least_float16_exponent : int, default -133 and -21
            The least that the group's greatest exponent counts as, with a float32 total and with a
            float16 one. They lie between -300 and the total's least normal exponent. Only the
            method "nvidia" has such a limit.
        method : {"nvidia", "cdna3", "cdna3_fp8", "cdna2", "fma"}, default "nvidia"
            Whose steps it adds by; the manual describes each. All but the first take no schemes,
            and keep a whole float32 total. `fraction_bits` is 24 for CDNA3's, and 23 for the last
            two. `group` is 4 for "cdna2", and 1 for "fma".

        Raises
        ------
        TypeError
            If a format is not one of these.
        ValueError
            If a number is out of range, or the method is unknown or does not allow a value.

        Examples
        --------
        >>> nf.MatrixUnit.Mode([nf.float8_e4m3fn, nf.float8_e5m2], 32, 13, kept_bits=13).inputs
        ('float8_e4m3fn', 'float8_e5m2')
        """

        inputs: Any
        group: int
        fraction_bits: int
        kept_bits: int = 23
        _: KW_ONLY
        totals: Any = "float32"
        products_per_term: int = 1
        least_exponent: int = -133
        least_float16_exponent: int = -21
        method: str = "nvidia"

        def __post_init__(self) -> None:
            inputs = tuple(map(_input_name, _listed(self.inputs)))
            totals = tuple(np.dtype(total).name for total in _listed(self.totals))
            if not totals or not set(totals) <= set(_BOTH_TOTALS):
                raise TypeError(f"totals must be float32, float16 or both; got {totals}")
            object.__setattr__(self, "inputs", inputs)
            object.__setattr__(self, "totals", totals)
            for name, (least, most) in _LIMITS.items():
                if not least <= (value := operator.index(getattr(self, name))) <= most:
                    raise ValueError(f"{name} must be from {least} to {most}; got {value}")
            if (per_term := self.products_per_term) > 1 and (
                16 % per_term or self.group % per_term or not set(inputs) <= {"mxfp4", "nvfp4"}
            ):
                raise ValueError(
                    "products_per_term is for 'mxfp4' and 'nvfp4', and must divide 16 and the "
                    f"group; got {per_term} for {inputs} in groups of {self.group}"
                )
            self._check_method()

        def _check_method(self) -> None:
            require_choice("method", self.method, METHODS)
            for name, fixed in METHODS[self.method].items():
                if (value := getattr(self, name)) != fixed:
                    raise ValueError(f"{name} must be {fixed} for {self.method!r}; got {value}")
            if self.method != "nvidia" and set(self.inputs) & {*_MX, "nvfp4"}:
                raise ValueError(f"{self.method!r} takes no schemes; got {self.inputs}")

    name: str
    modes: Sequence[Mode]
    integers: Any = ()

    def __post_init__(self) -> None:
        modes = tuple(self.modes)
        if not modes or not all(isinstance(mode, self.Mode) for mode in modes):
            raise TypeError(f"modes must be one or more of MatrixUnit.Mode; got {modes}")
        object.__setattr__(self, "modes", modes)
        integers = tuple(as_dtype(each).name for each in _listed(self.integers))
        if not set(integers) <= set(_BYTES):
            raise TypeError(f"integers must be int8, uint8 or both; got {integers}")
        object.__setattr__(self, "integers", integers)

    @staticmethod
    def named(name: str) -> "MatrixUnit":
        """Return the record of a GPU that narrowfloat knows.

        Parameters
        ----------
        name : {"v100", "a100", "l40s", "h100", "h200", "b200", "mi250x", "mi300x"}
            The GPU, in either case.

        Returns
        -------
        MatrixUnit
            Its record.

        Raises
        ------
        ValueError
            If the GPU is not one of these.

        Examples
        --------
        >>> nf.MatrixUnit.named("v100").modes[0].group
        4
        """
        if not isinstance(name, str) or name.lower() not in GPUS:
            raise ValueError(
                f"the GPU must be one of {', '.join(map(repr, GPUS))} or a MatrixUnit; got {name!r}"
            )
        return GPUS[name.lower()]


def mode_for(unit: MatrixUnit, left: str, right: str, total: str) -> MatrixUnit.Mode:
    for mode in unit.modes:
        if left in mode.inputs and right in mode.inputs and total in mode.totals:
            return mode
    families = [(mode.inputs, mode.totals) for mode in unit.modes] + [(unit.integers, ["int32"])]
    offers = "".join(
        f"\n  {'any two of ' * (len(inputs) > 1)}{', '.join(inputs)} into {' or '.join(totals)}"
        for inputs, totals in families
        if inputs
    )
    raise TypeError(
        f"{unit.name} does not multiply {left} by {right} into {total}. It has:{offers}"
    )


_Mode = MatrixUnit.Mode


def _wide_modes(group: int, fraction_bits: int, **floors: Any) -> list[_Mode]:
    return [
        _Mode("float16", group, fraction_bits, totals=_BOTH_TOTALS, **floors),
        _Mode("bfloat16", group, fraction_bits, **floors),
        _Mode("float32", group // 2, fraction_bits, **floors),
    ]


_VOLTA: dict[str, Any] = {"least_exponent": -131, "least_float16_exponent": -19}
_AMPERE: dict[str, Any] = {"least_exponent": -132, "least_float16_exponent": -20}
_HOPPER = [*_wide_modes(16, 25), _Mode(_FP8, 32, 13, 13, totals=_BOTH_TOTALS)]
_INTEGERS = {"v100": (), "mi250x": "int8", "mi300x": "int8"}  # the others have both

GPUS = {
    name: MatrixUnit(name, modes, _INTEGERS.get(name, _BYTES))
    for name, modes in {
        "v100": [_Mode("float16", 4, 23, totals=_BOTH_TOTALS, **_VOLTA)],
        "a100": _wide_modes(8, 24, **_AMPERE),
        "l40s": [
            *_wide_modes(8, 24, **_AMPERE),
            _Mode(_FP8, 16, 13, 13, totals=_BOTH_TOTALS, **_AMPERE),
        ],
        "h100": _HOPPER,
        "h200": _HOPPER,
        "b200": [
            *_wide_modes(16, 25),
            _Mode(_FP8_TO_FP4, 32, 25, totals=_BOTH_TOTALS),
            _Mode("mxfp4", 64, 35, products_per_term=16, least_exponent=-139),
            _Mode("nvfp4", 64, 35, products_per_term=16, least_exponent=-139),
            _Mode(_MX, 32, 25),
        ],
        "mi250x": [
            _Mode("float16", 4, 23, method="cdna2"),
            _Mode("bfloat16", 4, 23, method="cdna2"),
            _Mode("float32", 1, 23, method="fma"),
        ],
        "mi300x": [
            _Mode("float16", 8, 24, method="cdna3"),
            _Mode("bfloat16", 8, 24, method="cdna3"),
            _Mode("float32", 4, 24, method="cdna3"),
            _Mode(_FP8_FNUZ, 16, 24, method="cdna3_fp8"),
        ],
    }.items()
}
