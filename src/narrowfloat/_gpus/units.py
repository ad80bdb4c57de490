"""What a GPU's matrix unit multiplies, and how it adds: one record for each GPU."""

import operator
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .._rounding.suspension import ignores_rounding
from .._types.formats import as_dtype, layout_of

_FP8 = ("float8_e4m3fn", "float8_e5m2")
_FP8_TO_FP4 = (*_FP8, "float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn")
_MX = ("mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e2m3", "mxfp6_e3m2", "mxfp4")
_BOTH_TOTALS = ("float32", "float16")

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

    Raises
    ------
    TypeError
        If `modes` is empty, or holds anything else.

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
            float32 stands for tf32.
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
            float16 one. They lie between -300 and the total's least normal exponent.

        Raises
        ------
        TypeError
            If a format is not one of these.
        ValueError
            If a number is out of range.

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

    name: str
    modes: Sequence[Mode]

    def __post_init__(self) -> None:
        modes = tuple(self.modes)
        if not modes or not all(isinstance(mode, self.Mode) for mode in modes):
            raise TypeError(f"modes must be one or more of MatrixUnit.Mode; got {modes}")
        object.__setattr__(self, "modes", modes)

    @staticmethod
    def named(name: str) -> "MatrixUnit":
        """Return the record of a GPU that narrowfloat knows.

        Parameters
        ----------
        name : {"v100", "a100", "l40s", "h100", "b200"}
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
        if not isinstance(name, str) or name.lower() not in _UNITS:
            raise ValueError(
                f"the GPU must be one of {', '.join(map(repr, _UNITS))} or a MatrixUnit; "
                f"got {name!r}"
            )
        return _UNITS[name.lower()]


def mode_for(unit: MatrixUnit, left: str, right: str, total: str) -> MatrixUnit.Mode:
    for mode in unit.modes:
        if left in mode.inputs and right in mode.inputs and total in mode.totals:
            return mode
    offers = "".join(
        f"\n  {'any two of ' * (len(mode.inputs) > 1)}{', '.join(mode.inputs)} "
        f"into {' or '.join(mode.totals)}"
        for mode in unit.modes
    )
    raise TypeError(
        f"{unit.name} does not multiply {left} by {right} into {total}. It has:{offers}"
    )


_Mode = MatrixUnit.Mode


def _wide_modes(group: int, fraction_bits: int, **floors: int) -> list[_Mode]:
    return [
        _Mode("float16", group, fraction_bits, totals=_BOTH_TOTALS, **floors),
        _Mode("bfloat16", group, fraction_bits, **floors),
        _Mode("float32", group // 2, fraction_bits, **floors),
    ]


_VOLTA = {"least_exponent": -131, "least_float16_exponent": -19}
_AMPERE = {"least_exponent": -132, "least_float16_exponent": -20}

_UNITS = {
    name: MatrixUnit(name, modes)
    for name, modes in {
        "v100": [_Mode("float16", 4, 23, totals=_BOTH_TOTALS, **_VOLTA)],
        "a100": _wide_modes(8, 24, **_AMPERE),
        "l40s": [
            *_wide_modes(8, 24, **_AMPERE),
            _Mode(_FP8, 16, 13, 13, totals=_BOTH_TOTALS, **_AMPERE),
        ],
        "h100": [*_wide_modes(16, 25), _Mode(_FP8, 32, 13, 13, totals=_BOTH_TOTALS)],
        "b200": [
            *_wide_modes(16, 25),
            _Mode(_FP8_TO_FP4, 32, 25, totals=_BOTH_TOTALS),
            _Mode("mxfp4", 64, 35, products_per_term=16, least_exponent=-139),
            _Mode("nvfp4", 64, 35, products_per_term=16, least_exponent=-139),
            _Mode(_MX, 32, 25),
        ],
    }.items()
}
