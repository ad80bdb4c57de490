"""Parses the start of a GGUF file: its metadata, and the list of its tensors."""

import struct
from typing import Any, NamedTuple

import numpy as np

MAGIC = b"GGUF"

# The types of metadata, by their numbers in the file.
_UINT32, _STRING, _ARRAY = 4, 8, 9
_NUMBERS = {
    number: np.dtype(f"<{code}")
    for number, code in enumerate(("u1", "i1", "u2", "i2", "u4", "i4", "f4", "?"))
} | {10: np.dtype("<u8"), 11: np.dtype("<i8"), 12: np.dtype("<f8")}
_FEWEST_BYTES = {_STRING: 8, _ARRAY: 12} | {n: dtype.itemsize for n, dtype in _NUMBERS.items()}

_FEWEST_BYTES_OF_A_FIELD, _FEWEST_BYTES_OF_A_TENSOR = 13, 24
_DEFAULT_ALIGNMENT = 32
_MOST_NESTED = 16
_MOST_AXES = 16  # ggml stops at 4, but files of video models have 5


class Field(NamedTuple):
    """One entry of the metadata."""

    value_type: int
    value: Any  # an array of numbers is a NumPy array, and any other array is a list
    data: memoryview  # the value as it is stored, so that it can be copied exactly


class Placement(NamedTuple):
    """What the header says of a tensor."""

    tensor_type: int
    shape: tuple[int, ...]  # in NumPy's order
    start: int  # from the start of the file


class Header(NamedTuple):
    fields: dict[str, Field]
    placements: dict[str, Placement]
    alignment: int


class _Cursor:
    """Reads values in turn. Nothing is allocated for a count until the file is known to hold it."""

    def __init__(self, contents: memoryview) -> None:
        self.contents, self.position = contents, 0
        self.subject = "the header"  # what is being read, for errors

    def require(self, size: int, what: str) -> None:
        if size > (left := len(self.contents) - self.position):
            raise ValueError(
                f"{self.subject} needs at least {size:,} bytes for {what}, but only {left:,} are "
                "left; the file is truncated or damaged"
            )

    def take(self, size: int, what: str) -> memoryview:
        self.require(size, what)
        self.position += size
        return self.contents[self.position - size : self.position]

    def integer(self, size: int, what: str) -> int:
        return int.from_bytes(self.take(size, what), "little")

    def string(self, what: str) -> memoryview:
        return self.take(self.integer(8, f"the length of {what}"), what)

    def new_name(self, kind: str, earlier: dict[str, Any]) -> str:
        """Reads the name of the next field or tensor, and makes it the subject."""
        self.subject = f"{kind} number {len(earlier) + 1}"
        try:
            name = str(self.string("its name"), "utf-8")
        except UnicodeDecodeError:
            raise ValueError(f"the name of {self.subject} is not UTF-8") from None
        self.subject = f"the {kind} {name[:200]!r}"
        if name in earlier:
            raise ValueError(f"{self.subject} is listed twice")
        return name

    def strings(self, count: int) -> list[str]:
        # A vocabulary has hundreds of thousands of strings, so this loop calls no methods.
        contents, end, size = self.contents, self.position, len(self.contents)
        length_at, strings = struct.Struct("<Q").unpack_from, []
        for _ in range(count):
            start = end + 8
            if start > size or (end := start + length_at(contents, end)[0]) > size:
                self.position = start - 8
                self.string("a string")  # raises the error
            # A token may be only a part of a character.
            strings.append(str(contents[start:end], "utf-8", "surrogateescape"))
        self.position = end
        return strings

    def values(self, value_type: int, count: int, depth: int = 0) -> Any:
        if value_type not in _FEWEST_BYTES:
            raise ValueError(f"{self.subject} has the unknown value type {value_type}")
        size, what = count * _FEWEST_BYTES[value_type], f"{count:,} value{'s' * (count != 1)}"
        if value_type in _NUMBERS:
            return np.frombuffer(self.take(size, what), _NUMBERS[value_type])
        self.require(size, what)
        if value_type == _STRING:
            return self.strings(count)
        if depth == _MOST_NESTED:
            raise ValueError(f"{self.subject} has arrays nested more than {_MOST_NESTED} deep")
        return [
            self.values(self.integer(4, "a type"), self.integer(8, "a length"), depth + 1)
            for _ in range(count)
        ]

    def field(self) -> Field:
        value_type, start = self.integer(4, "its type"), self.position
        (value,) = self.values(value_type, 1)
        value = value.item() if value_type in _NUMBERS else value
        return Field(value_type, value, self.contents[start : self.position])

    def placement(self) -> Placement:
        """Its start still counts from the first tensor's."""
        if (axes := self.integer(4, "its shape")) > _MOST_AXES:
            raise ValueError(f"{self.subject} has {axes:,} axes; at most {_MOST_AXES} are read")
        innermost_first = [self.integer(8, "its shape") for _ in range(axes)]
        shape = tuple(reversed(innermost_first))
        return Placement(self.integer(4, "its type"), shape, self.integer(8, "its offset"))


def _check_version(cursor: _Cursor) -> None:
    if not MAGIC.startswith(start := bytes(cursor.contents[:4])):
        is_pointer = bytes(cursor.contents[:23]) == b"version https://git-lfs"
        advice = "; it is a Git LFS pointer, so run git lfs pull" if is_pointer else ""
        raise ValueError(f"it starts with {start!r}, not {MAGIC!r}{advice}")
    cursor.take(len(MAGIC), "its signature")
    version = cursor.integer(4, "its version")
    if version in (1 << 24, 2 << 24, 3 << 24):
        raise ValueError("it is big-endian; convert it with gguf-convert-endian FILE little")
    if version not in (2, 3):
        raise ValueError(f"its version is {version}; narrowfloat reads versions 2 and 3")


def _alignment(fields: dict[str, Field]) -> int:
    if (field := fields.get("general.alignment")) is None:
        return _DEFAULT_ALIGNMENT
    if field.value_type != _UINT32:
        raise ValueError(f"general.alignment must be a uint32; got value type {field.value_type}")
    if field.value.bit_count() != 1:
        raise ValueError(f"general.alignment must be a power of two; got {field.value}")
    return int(field.value)


def read_header(contents: memoryview) -> Header:
    """`contents` is the whole file. Whether the tensors fit in it is not checked here."""
    cursor = _Cursor(contents)
    _check_version(cursor)
    tensor_count, field_count = cursor.integer(8, "its counts"), cursor.integer(8, "its counts")
    cursor.require(
        tensor_count * _FEWEST_BYTES_OF_A_TENSOR + field_count * _FEWEST_BYTES_OF_A_FIELD,
        f"{tensor_count:,} tensors and {field_count:,} metadata keys",
    )
    fields: dict[str, Field] = {}
    for _ in range(field_count):
        key = cursor.new_name("metadata key", fields)
        fields[key] = cursor.field()

    alignment = _alignment(fields)
    listed: dict[str, Placement] = {}
    for _ in range(tensor_count):
        name = cursor.new_name("tensor", listed)
        listed[name] = cursor.placement()
        if listed[name].start % alignment:
            raise ValueError(
                f"{cursor.subject} has the offset {listed[name].start}, which is not a multiple "
                f"of the alignment, {alignment}"
            )
    first = cursor.position + -cursor.position % alignment
    placements = {name: each._replace(start=first + each.start) for name, each in listed.items()}
    return Header(fields, placements, alignment)
