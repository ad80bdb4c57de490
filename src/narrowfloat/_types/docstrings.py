"""Completes the docstrings of the scalar types and ufuncs that the extension makes.

The extension gives each a summary. The other sections are alike for all of them, so they are here.
"""

from .. import _narrowfloat
from .complex_types import COMPLEX_TYPES
from .formats import BUILTIN_NAMES, formats
from .integers import integers

_SCALAR_TYPE = """

Parameters
----------
value : number, str or array_like, optional
    It is rounded once, to nearest even. A sequence or an array gives an array.

Raises
------
TypeError
    If `value` is not a number or text.
ValueError
    If `value` is text that is not a number.

Examples
--------
>>> np.array([1, 2], dtype=nf.{name}).tolist()
[1.0, 2.0]
"""

_INTEGER_TYPE = """

Parameters
----------
value : number, str or array_like, optional
    An integer wraps around, and a float loses its fraction. A sequence or an array gives an array.

Raises
------
OverflowError
    If `value` is a float that does not fit.
ValueError
    If `value` is NaN, or text that is not a number.

Examples
--------
>>> nf.iinfo(nf.{name}).bits
{bits}
"""

_COMPLEX_TYPE = """

Parameters
----------
value : number, str or array_like, optional
    Each part is rounded once, to nearest even. A sequence or an array gives an array. Two real
    numbers are taken as the real part and the imaginary.

Raises
------
TypeError
    If `value` is not a number or text.
ValueError
    If `value` is text that is not a number.

Examples
--------
>>> nf.{name}(1, 2)
(1+2j)
"""

_UFUNC = """

Parameters
----------
{inputs} : array_like
    Values of a narrow format, float32 or float64.
out : ndarray, optional
    Where to write the result. The other keywords are those of any NumPy ufunc.

Returns
-------
ndarray or scalar
    The results. A narrow format keeps its dtype, and each result is rounded once.

Raises
------
TypeError
    If the values are not real numbers.

Examples
--------
>>> x = np.array([1, 2], nf.bf16)
>>> nf.{name}({arguments}).tolist()
{result}
"""

_EXAMPLE_RESULTS = {
    "erf": [0.84375, 0.99609375],
    "fma": [2.0, 6.0],
    "gelu": [0.83984375, 1.953125],
    "rsqrt": [1.0, 0.70703125],
    "sigmoid": [0.73046875, 0.87890625],
    "silu": [0.73046875, 1.7578125],
}


def install() -> None:
    for name in BUILTIN_NAMES:
        formats[name].__doc__ = f"{formats[name].__doc__}{_SCALAR_TYPE.format(name=name)}"
    for name, integer in integers.items():
        integer.__doc__ = f"{integer.__doc__}{_INTEGER_TYPE.format(name=name, bits=name[-1])}"
    for name, pair in COMPLEX_TYPES.items():
        pair.__doc__ = f"{pair.__doc__}{_COMPLEX_TYPE.format(name=name)}"
    for name, result in _EXAMPLE_RESULTS.items():
        ufunc = _narrowfloat.ufuncs[name]
        inputs = "x" if ufunc.nin == 1 else ", ".join(f"x{i + 1}" for i in range(ufunc.nin))
        arguments = ", ".join("x" * ufunc.nin)
        sections = _UFUNC.format(name=name, inputs=inputs, arguments=arguments, result=result)
        # NumPy allows this since 2.2, though its stubs do not say so.
        ufunc.__doc__ = f"{ufunc.__doc__}{sections}"  # type: ignore[misc]
