"""One rule for all the public functions and methods of a module that computes in any dtype.

Our arrays go in as float32 or int64, and what the function writes to them is copied back.
"""

import sys
from collections.abc import Callable, Collection, Iterator
from types import FunctionType
from typing import Any

import numpy as np

from .._functions.dtypes import is_ours
from .._functions.widening import names_in_turn, widen
from .gate import as_standard, redirect

# These say where the result goes, as an array or a dtype.
_DESTINATIONS = frozenset({"out", "output", "dtype", "distances"})
# The library does not compute with these. It hands them on, mostly to the caller's own function.
_HANDED_ON = frozenset({"self", "args", "extra_arguments"})


def _is_our_array(value: object) -> bool:
    return isinstance(value, np.ndarray) and is_ours(value.dtype)


def _is_our_dtype(value: Any) -> bool:
    is_dtype = isinstance(value, type) and issubclass(value, np.number)
    return (is_dtype or isinstance(value, np.dtype)) and is_ours(np.dtype(value))


def _stand_in(name: str, value: Any) -> Any:
    """A destination is float64, so that the result is rounded only once."""
    if name not in _DESTINATIONS:
        return value if name in _HANDED_ON else as_standard(value)
    if _is_our_dtype(value):
        return widen(np.empty(0, value), np.float64, np.int64).dtype
    return widen(value, np.float64, np.int64, twins=False)


def _was_changed_in_place(array: Any, copy: Any, result: Any) -> bool:
    """As by `copy=False` or `inplace=True`, after which a caller may ignore what is returned."""
    is_result = isinstance(result, np.ndarray) and np.may_share_memory(result, copy)
    return is_result and array.flags.writeable and not np.array_equal(array, copy, equal_nan=True)


def _call(original: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    count = len(arguments)
    names, given = (*names_in_turn(original, count), *options), (*arguments, *options.values())
    copies = list(map(_stand_in, names, given))
    result = original(*copies[:count], **dict(zip(options, copies[count:], strict=True)))
    for name, value, copy in zip(names, given, copies, strict=True):
        if name in _DESTINATIONS and _is_our_dtype(value):
            result = result.astype(value) if isinstance(result, np.ndarray | np.generic) else result
        elif name in _DESTINATIONS and _is_our_array(value):
            value[...] = copy
            result = value if result is copy else result
        elif _is_our_array(value) and _was_changed_in_place(value, copy, result):
            value[...] = copy
    return result


# A warning's `stacklevel` does not count frames whose file name has these two words in it. So the
# library's warnings point at its caller, and not at `_call`.
_call.__code__ = _call.__code__.replace(co_filename="<narrowfloat, hidden as importlib._bootstrap>")


def _public_members(module: Any) -> Iterator[Any]:
    listed = set(getattr(module, "__all__", ()))
    for name, member in vars(module).copy().items():
        if name in listed or (
            name[0] != "_" and getattr(member, "__module__", 0) == module.__name__
        ):
            yield member


def redirect_public(*names: str, special: Collection[str] = (), but: Collection[str] = ()) -> None:
    """Gates the Python functions of these modules, and the methods of their classes and objects.

    Methods whose names start with an underscore are left alone, unless they are `special`. So are
    the classes named in `but`, and base classes from another subpackage.
    """
    subpackage = ".".join(names[0].split(".")[:2])
    members = [member for name in names for member in _public_members(sys.modules[name])]
    classes = {member if isinstance(member, type) else type(member) for member in members}
    for owner in {base for each in classes for base in each.__mro__}:
        if owner.__module__.startswith(subpackage) and owner.__name__ not in but:
            for name, method in vars(owner).items():
                if name[0] != "_" or name in special:
                    is_wrapped = isinstance(method, classmethod | staticmethod)
                    members.append(method.__func__ if is_wrapped else method)
    for function in {member for member in members if type(member) is FunctionType}:
        # scipy.fftpack lists some of NumPy's functions, which have replacements already.
        if not function.__module__.startswith("numpy"):
            redirect(function, _call)
