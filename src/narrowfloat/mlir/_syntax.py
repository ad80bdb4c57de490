"""The syntax of a constant, up to but not including what its literals mean."""

import re
from typing import NamedTuple

MAX_RANK = 32

# Possessive, so that no text makes a match backtrack.
_SPACE = re.compile(r"(?:[\s\ufeff]++|//[^\r\n]*+)*+")
_OPERATION = re.compile(r"\w++\.const(?:ant)?\b")
_RESULT = re.compile(r"%[\w$.-]++")
_WORD = re.compile(r"[A-Za-z]\w*+")
_LITERAL = re.compile(r"(?:-\s*+)?+[\w.]++(?:(?<=[eE])[+-]\w++)?+")
_SIZE = re.compile(r"[0-9]{1,18}+")
_STRING = re.compile(r'"[^"]*+"')
_LOCATION_PART = re.compile(r'"(?:[^"\\]++|\\.)*+"|[^"()/]++|[()/]')


class Token(NamedTuple):
    text: str
    position: int


class Elements(NamedTuple):
    """A list; or, with no shape, one literal or a string of hex digits."""

    position: int
    tokens: list[Token]
    shape: tuple[int, ...] | None


class Constant(NamedTuple):
    kind: Token
    parts: list[Elements]  # the coordinates, if it is sparse, and the values
    shape: tuple[int, ...]
    element: Token


class Parser:
    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0

    def error(self, message: str, position: int) -> ValueError:
        lines = re.split(r"\r\n?|\n", self.text[:position])
        return ValueError(f"line {len(lines)}, column {len(lines[-1]) + 1}: {message}")

    def _skip_space(self) -> int:
        space = _SPACE.match(self.text, self.position)
        assert space is not None
        self.position = space.end()
        return self.position

    def _unexpected(self, wanted: str) -> ValueError:
        found = self.text[self.position : self.position + 16]
        return self.error(
            f"expected {wanted}; got {repr(found) if found else 'the end'}", self.position
        )

    def _accept(self, symbol: str) -> bool:
        found = self.text.startswith(symbol, self._skip_space())
        self.position += found * len(symbol)
        return found

    def _expect(self, symbol: str) -> None:
        if not self._accept(symbol):
            raise self._unexpected(repr(symbol))

    def _match(self, pattern: re.Pattern[str]) -> Token | None:
        match = pattern.match(self.text, self._skip_space())
        if match is None:
            return None
        self.position = match.end()
        return Token(match[0], match.start())

    def _require(self, pattern: re.Pattern[str], wanted: str) -> Token:
        token = self._match(pattern)
        if token is None:
            raise self._unexpected(wanted)
        return token

    def _keyword(self, *choices: str) -> Token:
        start = self._skip_space()
        token = self._match(_WORD)
        if token is None or token.text not in choices:
            self.position = start
            raise self._unexpected(" or ".join(map(repr, choices)))
        return token

    def _nested(self, tokens: list[Token], depth: int) -> tuple[int, ...]:
        start = self._skip_space()
        if not self._accept("["):
            tokens.append(self._require(_LITERAL, "a number or '['"))
            return ()
        if depth == MAX_RANK:
            raise self.error(f"lists may be nested at most {MAX_RANK} deep", start)
        if self._accept("]"):
            return (0,)
        count, shape = 1, self._nested(tokens, depth + 1)
        while self._accept(","):
            start = self._skip_space()
            if (other := self._nested(tokens, depth + 1)) != shape:
                raise self.error(f"this item has shape {other}, and the first has {shape}", start)
            count += 1
        if not self._accept("]"):
            raise self._unexpected("',' or ']'")
        return (count, *shape)

    def _elements(self) -> Elements:
        start = self._skip_space()
        if string := self._match(_STRING):
            return Elements(start, [string], None)
        tokens: list[Token] = []
        return Elements(start, tokens, self._nested(tokens, 0) or None)

    def _type(self) -> tuple[tuple[int, ...], Token]:
        container = self._keyword("tensor", "vector")
        self._expect("<")
        shape: list[int] = []
        while size := self._match(_SIZE):
            if len(shape) == MAX_RANK:
                raise self.error(f"a type may have at most {MAX_RANK} dimensions", size.position)
            if container.text == "vector" and int(size.text) == 0:
                raise self.error("a vector cannot be empty", size.position)
            shape.append(int(size.text))
            self._expect("x")
        element = self._require(_WORD, "a fixed size or an element type")
        self._expect(">")
        return tuple(shape), element

    def _skip_location(self) -> None:
        """Where the constant came from, in a dump with debug information."""
        if not self._accept("loc"):
            return
        self._expect("(")
        depth = 1
        while depth:
            part = self._require(_LOCATION_PART, "')' to close the location").text
            depth += (part == "(") - (part == ")")

    def constant(self) -> Constant:
        if self._match(_RESULT):
            self._expect("=")
        self._match(_OPERATION)
        kind = self._keyword("dense", "sparse")
        self._expect("<")
        parts = []
        if not self._accept(">"):
            parts.append(self._elements())
            if kind.text == "sparse":
                self._expect(",")
                parts.append(self._elements())
            self._expect(">")
        self._expect(":")
        shape, element = self._type()
        self._skip_location()
        if self._skip_space() != len(self.text):
            raise self._unexpected("the end")
        return Constant(kind, parts, shape, element)
