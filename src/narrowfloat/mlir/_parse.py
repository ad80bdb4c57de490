"""From the syntax of a constant to an array."""

import bisect
import math
import re
from typing import Any

import numpy as np

from .._rounding.suspension import ignores_rounding
from .._types.formats import Array
from ._decimal import rounded_to_odd
from ._syntax import MAX_RANK as MAX_RANK
from ._syntax import Constant, Elements, Parser, Token
from ._types import DTYPES, FLOATS, has_zero, width_of

MAX_BYTES = 1 << 28

_ONE_BIT = ("i1", "si1", "ui1")
_FLOAT = re.compile(r"-?[0-9]++\.[0-9]*+(?:[eE][+-]?[0-9]++)?")
_INTEGER = re.compile(r"(-?)(?:0x([0-9a-fA-F]++)|([0-9]++))")


def _shown(token: Token) -> str:
    return repr(token.text if len(token.text) <= 40 else token.text[:40] + "...")


def _integer(parser: Parser, token: Token, name: str, allowed: range) -> int:
    text = "".join(token.text.split())
    if name in _ONE_BIT and text in ("true", "false"):
        return int(text == "true")
    match = _INTEGER.fullmatch(text)
    if match is None:
        raise parser.error(f"expected an integer for {name}; got {_shown(token)}", token.position)
    sign, hexadecimal, decimal = match.groups()
    # Any more digits than these are out of range too.
    value = int(
        sign + (hexadecimal or decimal).lstrip("0")[:24].zfill(1), 16 if hexadecimal else 10
    )
    if value not in allowed:
        raise parser.error(
            f"{_shown(token)} is outside {allowed[0]} to {allowed[-1]}, for {name}", token.position
        )
    return value


def _integers(parser: Parser, tokens: list[Token], name: str) -> Array:
    dtype = DTYPES[name]
    end = 2 if name == "i1" else 1 << width_of(dtype)
    # A signless type takes both the signed and the unsigned range.
    allowed = range(0 if name[0] == "u" else -end // 2, end // 2 if name[0] == "s" else end)
    codes = [_integer(parser, token, name, allowed) % end for token in tokens]
    return np.array(codes, f"u{dtype.itemsize}").view(dtype)


def _floats(parser: Parser, tokens: list[Token], name: str) -> Array:
    dtype = FLOATS[name]
    read = float if dtype == np.float64 else rounded_to_odd
    exact, codes = np.full(len(tokens), float(np.finfo(dtype).max)), {}
    for i, token in enumerate(tokens):
        text = "".join(token.text.split())
        if text.startswith("0x"):
            codes[i] = _integer(parser, token, f"the bits of {name}", range(1 << width_of(dtype)))
        elif _FLOAT.fullmatch(text):
            exact[i] = read(text)
        else:
            raise parser.error(
                "expected a float with a point, such as 1.0, or its bits in hex; "
                f"got {_shown(token)}",
                token.position,
            )
    if not has_zero(dtype):
        exact[exact == 0] = float(np.finfo(dtype).smallest_normal)  # as MLIR reads it

    def fits(count: int) -> bool:
        try:
            with np.errstate(all="raise", under="ignore"):
                return bool(np.isfinite(exact[:count].astype(dtype)).all())
        except FloatingPointError:
            return False

    if not fits(len(tokens)):
        token = tokens[
            bisect.bisect(range(1, len(tokens)), False, key=lambda count: not fits(count))
        ]
        raise parser.error(f"{_shown(token)} is out of range for {name}", token.position)
    with np.errstate(under="ignore"):
        values = exact.astype(dtype)
    values.view(f"u{dtype.itemsize}")[list(codes)] = list(codes.values())
    return values


def _booleans(parser: Parser, token: Token, data: Array, count: int) -> Array:
    """MLIR gives each i1 a byte, or one byte to them all. Older versions pack eight to a byte."""
    if len(data) == count or len(data) != (count + 7) // 8:
        return np.asarray(np.sign(data))
    unpacked = np.unpackbits(data, count=count, bitorder="little")
    if len(data) > 1:
        return unpacked
    if data[0] > 1 and not unpacked.all():
        raise parser.error(
            f"the byte 0x{data[0]:02X} is ambiguous for i1: MLIR reads it as all true, and older "
            "versions as a bit for each element; write a list of true and false",
            token.position,
        )
    return np.asarray(np.sign(data))


def _blob(parser: Parser, token: Token, name: str, count: int) -> Array:
    dtype = DTYPES[name]
    digits = "".join(token.text[1:-1].split())
    try:
        data = np.frombuffer(
            bytearray.fromhex(digits[2:] if digits.startswith("0x") else "?"), np.uint8
        )
    except ValueError:
        raise parser.error('expected "0x" and pairs of hex digits', token.position) from None
    if name in _ONE_BIT:
        data = _booleans(parser, token, data, count)
    if len(data) not in (dtype.itemsize, count * dtype.itemsize):
        raise parser.error(
            f"{count} elements of {name} take {count * dtype.itemsize} bytes; got {len(data)}",
            token.position,
        )
    if width_of(dtype) < 8 and (largest := int(data.max(initial=0))) >> width_of(dtype):
        raise parser.error(f"the byte 0x{largest:02X} is out of range for {name}", token.position)
    return data.view(dtype)


def _values(parser: Parser, elements: Elements, name: str, shape: tuple[int, ...]) -> Array:
    """The elements, flat: as many as `shape` has, or one that stands for them all."""
    if elements.shape is None and elements.tokens[0].text.startswith('"'):
        return _blob(parser, elements.tokens[0], name, math.prod(shape))
    if elements.shape not in (None, shape):
        raise parser.error(
            f"expected elements of shape {shape}; got {elements.shape}", elements.position
        )
    return (_floats if name in FLOATS else _integers)(parser, elements.tokens, name)


def _sparse_entries(parser: Parser, constant: Constant) -> tuple[Array, Array]:
    """The flat index and the value of each entry."""
    coordinates, values = constant.parts
    rank = len(constant.shape)
    count = coordinates.shape[0] if coordinates.shape else 1
    if coordinates.shape not in (
        None,
        (count, rank),
        (count,) if rank == 1 or count == 0 else None,
    ):
        raise parser.error(
            f"expected lists of {rank} coordinates; got shape {coordinates.shape}",
            coordinates.position,
        )
    tokens = coordinates.tokens if coordinates.shape else coordinates.tokens * rank
    keys = np.zeros(count, np.int64)
    for axis, size in enumerate(constant.shape):
        if size == 0 and count:
            raise parser.error(f"axis {axis} is empty, so it has no entries", coordinates.position)
        indices = [
            _integer(parser, token, f"axis {axis}", range(size)) for token in tokens[axis::rank]
        ]
        keys = keys * size + np.array(indices, np.int64)
    return keys, np.broadcast_to(_values(parser, values, constant.element.text, (count,)), count)


@ignores_rounding
def loads(text: str, *, max_bytes: int = MAX_BYTES) -> Array:
    """Read an MLIR constant as an array.

    Parameters
    ----------
    text : str
        A `dense<...>` or `sparse<...>` constant, with its type after a colon. Spacing, comments, a
        leading `%name = arith.constant` and a trailing `loc(...)` are ignored.
    max_bytes : int, default 2**28
        The largest array that a splat or a sparse constant may expand to.

    Returns
    -------
    ndarray
        A dense array, even for a sparse constant.

    Raises
    ------
    TypeError
        If `text` is not a str.
    ValueError
        For any fault in the text, more than 32 dimensions, or an array above `max_bytes`. The
        message gives the line and column.

    Examples
    --------
    >>> nf.mlir.loads("dense<[1.0, 2.5]> : tensor<2xbf16>").tolist()
    [1.0, 2.5]
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a str; got {type(text).__name__}")
    parser = Parser(text)
    constant = kind, parts, shape, element = parser.constant()
    if element.text not in DTYPES:
        raise parser.error(
            f"expected one of {', '.join(DTYPES)}; got {_shown(element)}", element.position
        )
    dtype: np.dtype[Any] = DTYPES[element.text]
    count = math.prod(shape)
    if math.prod(size or 1 for size in shape) * dtype.itemsize >= 2**63:
        raise parser.error(f"no array can have shape {shape}", element.position)

    def check_size() -> None:
        if count * dtype.itemsize > max_bytes:
            raise parser.error(
                f"the constant would take {count * dtype.itemsize} bytes, "
                f"and max_bytes is {max_bytes}",
                kind.position,
            )

    if kind.text == "dense":
        if not parts and count:
            raise parser.error(f"expected elements of shape {shape}; got none", kind.position)
        values = _values(parser, parts[0], element.text, shape) if parts else np.empty(0, dtype)
        if len(values) != count:
            check_size()
            values = np.repeat(values, count)
        return values.reshape(shape)

    check_size()
    if not has_zero(dtype):
        raise parser.error(f"{element.text} has no zero, so it cannot be sparse", element.position)
    flat = np.zeros(count, dtype)
    if parts:
        keys, values = _sparse_entries(parser, constant)
        keys, first = np.unique(
            keys, return_index=True
        )  # of repeated entries, MLIR reads the first
        flat[keys] = values[first]
    return flat.reshape(shape)
