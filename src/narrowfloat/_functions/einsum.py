"""einsum: each pair of operands is one product, and only the last result is rounded."""

import functools
import itertools
import math
import re
from collections.abc import Callable
from string import ascii_lowercase, ascii_uppercase
from typing import Any, TypeAlias

import numpy as np

from .._narrowfloat import try_dot, try_row_dots
from .._numpy.redirect import originals
from .._types.formats import Array
from .products import DType, accumulator, dtype_of_product

Shape: TypeAlias = tuple[int, ...]
# Takes the dtype of the result, and the operands. It may return None, to leave them to NumPy.
Plan: TypeAlias = Callable[..., Any]
Step: TypeAlias = Callable[[Any, DType], Any]

_LETTERS = ascii_uppercase + ascii_lowercase
_TERM = r"[a-zA-Z]*(?:\.\.\.)?[a-zA-Z]*"


def _spell(sublist: Any) -> str:
    labels = dict(enumerate(_LETTERS)) | {...: "..."}
    return "".join(labels[label] for label in sublist)


def _parse(subscripts: str, shapes: tuple[Shape, ...]) -> tuple[list[str], str] | None:
    """A letter for each axis of each operand, and of the result; None if they do not fit."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(shapes) or not all(re.fullmatch(_TERM, t) for t in (*terms, output)):
        return None
    spare = "".join(letter for letter in _LETTERS if letter not in subscripts)
    extras = [len(s) - len(t.replace("...", "")) for t, s in zip(terms, shapes, strict=True)]
    if not arrow:
        output = "..." + "".join(letter for letter in _LETTERS if inputs.count(letter) == 1)
    if max(extras) > 0 and "..." not in output:
        return None
    terms = [t.replace("...", spare[:n][::-1]) for t, n in zip(terms, extras, strict=True)]
    output = output.replace("...", spare[: max(extras)][::-1])
    fits = all(len(term) == len(shape) for term, shape in zip(terms, shapes, strict=True))
    is_known = len(set(output) & set("".join(terms))) == len(output)
    return (terms, output) if fits and is_known else None


def _measure(terms: list[str], shapes: tuple[Shape, ...]) -> dict[str, int] | None:
    """The length for each letter; None if axes disagree, other than by broadcasting."""
    lengths: dict[str, int] = {}
    for term, shape in zip(terms, shapes, strict=True):
        own: dict[str, int] = {}
        for letter, length in zip(term, shape, strict=True):
            known = lengths.get(letter, 1)
            if own.setdefault(letter, length) != length or (
                1 not in (known, length) and known != length
            ):
                return None
            lengths[letter] = length if known == 1 else known
    return lengths


def _prepare(term: str, groups: list[str], lengths: dict[str, int]) -> Step:
    """Gives an operand an axis for each group of letters, and sums over the other letters."""
    kept = "".join(letter for letter in "".join(groups) if letter in term)
    summed = "".join(letter for letter in dict.fromkeys(term) if letter not in kept)
    shape = tuple(math.prod(lengths[c] for c in group if c in term) for group in groups)
    diagonal = f"{term}->{kept}{summed}" if len(set(term)) < len(term) else None
    order = None if kept + summed == term else tuple(map(term.index, kept + summed))
    axes = tuple(range(len(kept), len(kept + summed)))

    def step(array: Any, dtype: DType) -> Any:
        if diagonal:
            array = originals["einsum"](diagonal, array)
        elif order:
            array = array.transpose(order)
        if axes:
            array = np.add.reduce(array, axes, accumulator(dtype), out=...)
        return array if array.shape == shape else array.reshape(shape)

    return step


def _plan_pair(a: str, b: str, output: str, lengths: dict[str, int]) -> Plan:
    summed = "".join(c for c in dict.fromkeys(a) if c in b and c not in output)
    if summed:
        batch = [c for c in output if c in a and c in b]
        rows = "".join(c for c in output if c not in b)
        columns = "".join(c for c in output if c not in a)
        groups = [*batch, rows, summed], [*batch, summed, columns]
        made = "".join(batch) + rows + columns
    else:
        groups, made = (list(output), list(output)), output
    left, right = _prepare(a, groups[0], lengths), _prepare(b, groups[1], lengths)
    product: np.ufunc = np.matmul if summed else np.multiply
    are_row_dots = summed and len(output) == 1 and output in a and output in b
    shape = tuple(lengths[c] for c in made)
    order = None if made == output else tuple(map(made.index, output))

    def run(dtype: DType, x: Any, y: Any) -> Any:
        x, y = left(x, dtype), right(y, dtype)
        if are_row_dots and x.dtype is dtype:
            dots = try_row_dots(x[:, 0], y[..., 0])
            if dots is not NotImplemented:
                return dots
        # Naming a narrow dtype would round the operands to it.
        to = dtype if x.itemsize <= dtype.itemsize >= y.itemsize else accumulator(dtype)
        result = product(x, y, dtype=to.type, out=...)
        if result.shape != shape:
            result = result.reshape(shape)
        return result.transpose(order) if order else result

    return run


def _plan_chain(terms: list[str], output: str, lengths: dict[str, int], how: Any) -> Plan | None:
    stand_ins = [np.broadcast_to(0.0, [lengths[c] for c in term]) for term in terms]
    path = np.einsum_path(f"{','.join(terms)}->{output}", *stand_ins, optimize=how)[0][1:]
    steps: list[tuple[list[int], Plan]] = []
    for chosen in path:
        if len(chosen) != 2:
            return None  # any pair would take more memory than the operands do
        places = sorted(chosen, reverse=True)
        b, a = (terms.pop(place) for place in places)
        needed = output + "".join(terms)
        made = "".join(c for c in dict.fromkeys(a + b) if c in needed) if terms else output
        steps.append((places, _plan_pair(a, b, made, lengths)))
        terms.append(made)

    def run(dtype: DType, *operands: Any) -> Any:
        left = list(operands)
        for places, pair in steps:
            y, x = (left.pop(place) for place in places)
            left.append(pair(accumulator(dtype), x, y))
        return left[0]

    return run


@functools.lru_cache(maxsize=256)
def _plan(subscripts: str, shapes: tuple[Shape, ...], how: Any) -> Plan | None:
    """None leaves the work, or the complaint, to NumPy."""
    if (
        not (parsed := _parse(subscripts, shapes))
        or (lengths := _measure(parsed[0], shapes)) is None
    ):
        return None
    given, output = parsed
    if 0 in lengths.values() and len(given) > 1:
        return None  # the sum of an empty operand would still be multiplied by the others
    # An axis that is broadcast has no part in the product.
    terms = [
        "".join(c for c, length in zip(term, shape, strict=True) if length == lengths[c])
        for term, shape in zip(given, shapes, strict=True)
    ]
    squeezed = [tuple(lengths[c] for c in term) for term in terms]
    is_broadcast = terms != given
    plan: Plan | None
    if len(terms) == 1:
        step = _prepare(terms[0], list(output), lengths)
        return (lambda dtype, x: step(x, dtype)) if set(terms[0]) != set(output) else None
    sums_first = len(terms) > 2 or bool((set(terms[0]) ^ set(terms[1])) - set(output))
    if len(terms) == 2:
        plan = _plan_pair(terms[0], terms[1], output, lengths)
    else:
        plan = _plan_chain(terms, output, lengths, list(how) if _is_path(how) else how)
    if plan is None or not (is_broadcast or sums_first):
        return plan

    def run(dtype: DType, *operands: Any) -> Any:
        # (1 + 0) * inf is inf, where the sum of the products is NaN.
        if sums_first and any(np.count_nonzero(np.isinf(x)) for x in operands):
            return None
        return plan(dtype, *(map(np.reshape, operands, squeezed) if is_broadcast else operands))

    return run


def _is_path(optimize: Any) -> bool:
    return isinstance(optimize, list | tuple) and "einsum_path" in optimize[:1]


def _strategy(optimize: Any) -> Any:
    """What `optimize` asks of np.einsum_path, in a form that can be a key."""
    if _is_path(optimize):
        return ("einsum_path", *map(tuple, optimize[1:]))
    return optimize if isinstance(optimize, str | tuple) else "greedy"


def _split(arguments: tuple[Any, ...]) -> tuple[str, tuple[Any, ...]]:
    """The subscripts and the operands, from either form of the call."""
    if isinstance(arguments[0], str):
        return arguments[0], arguments[1:]
    if isinstance(arguments[0], bytes):
        return arguments[0].decode(), arguments[1:]
    try:
        subscripts = ",".join(map(_spell, arguments[1::2]))
        if len(arguments) % 2:
            subscripts += "->" + _spell(arguments[-1])
    except (KeyError, TypeError):
        raise ValueError("each subscript must be an ellipsis or an integer from 0 to 51") from None
    return subscripts, arguments[:-1:2]


def _cast(operands: list[Array], dtype: DType, casting: Any) -> list[Array]:
    """What `dtype=` does to the operands. Those that it holds exactly stay as they lie."""
    return [
        x if casting == "safe" and np.can_cast(x.dtype, dtype) else x.astype(dtype, casting=casting)
        for x in operands
    ]


@functools.lru_cache(maxsize=256)
def _spell_as_dot(subscripts: str, a_axes: int, b_axes: int) -> tuple[bool, bool] | None:
    """If it is np.dot of vectors or matrices, whether each of them is to be transposed."""
    if parsed := _parse(subscripts, ((2,) * a_axes, (2,) * b_axes)):
        (a, b), output = parsed
        for turn_a, turn_b in itertools.product((False, True), repeat=2):
            x, y = a[::-1] if turn_a else a, b[::-1] if turn_b else b
            is_one_shared = len(set(x + y)) == len(x + y) - 1
            if x and y and x[-1] == y[0] and is_one_shared and x[:-1] + y[1:] == output:
                return turn_a, turn_b
    return None


def einsum_as_dot(*arguments: Any, out: Any = None, optimize: Any = False, **options: Any) -> Any:
    """The commonest calls, which when small cannot afford the checks of the general route."""
    if len(arguments) == 3 and out is None and not options:
        subscripts, a, b = arguments
        is_plain = type(subscripts) is str and type(a) is type(b) is np.ndarray
        if is_plain and (turns := _spell_as_dot(subscripts, a.ndim, b.ndim)):
            return try_dot(a.T if turns[0] else a, b.T if turns[1] else b)
    return NotImplemented


def einsum(
    *arguments: Any,
    out: Any = None,
    optimize: Any = False,
    dtype: Any = None,
    order: Any = "K",
    casting: Any = "safe",
) -> Any:
    if not arguments or not (out is None or isinstance(out, np.ndarray)):
        return NotImplemented
    subscripts, given = _split(arguments)
    operands = [np.asarray(operand) for operand in given]
    if dtype is not None:
        operands = _cast(operands, np.dtype(dtype), casting)
    if (usual := dtype_of_product(operands)) is None:
        return NotImplemented
    final = usual if dtype is None else np.dtype(dtype)
    if not issubclass(final.type, np.number):
        return NotImplemented

    how = _strategy(optimize) if optimize and len(operands) > 2 else "greedy"
    result = None
    if plan := _plan(subscripts, tuple([operand.shape for operand in operands]), how):
        is_rounded_later = final.itemsize == 1 or out is not None or dtype is not None
        result = plan(accumulator(final) if is_rounded_later else final, *operands)
    elif len(operands) == 1:
        result = originals["einsum"](subscripts, operands[0])  # a view
        final = result.dtype if dtype is None else final
    if result is None:
        is_whole = issubclass(final.type, np.integer)
        wide = accumulator(final) if is_whole else np.promote_types(final, np.float64)
        result = originals["einsum"](subscripts, *operands, dtype=wide, optimize=optimize)

    if out is not None:
        return _store(result, out, final, operands, casting)
    if order == "A":
        order = "F" if all(operand.flags.f_contiguous for operand in operands) else "C"
    result = result.astype(final, order, copy=False)
    return result if result.ndim else result[()]


def _store(result: Any, out: Array, dtype: DType, operands: list[Array], casting: Any) -> Array:
    if out.shape != result.shape:
        raise ValueError(f"'out' must have shape {result.shape}; got {out.shape}")
    # A product of 8-bit floats may go back to their own format, as that of any other dtype may.
    if not any(
        np.can_cast(each, out.dtype, casting) for each in (dtype, np.result_type(*operands))
    ):
        raise TypeError(f"cannot cast einsum's {dtype} to {out.dtype} by the rule {casting!r}")
    np.copyto(out, result, "unsafe")
    return out
