"""What the commands share: tables, and formats by name."""

import sys
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from .._types.formats import ALIASES, formats
from .._types.integers import integers


def printable(text: str) -> str:
    """One line that cannot steer the terminal, though it may quote a file."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"  # on Windows, a pipe's lacks most characters
    return line.encode(encoding, "backslashreplace").decode(encoding)


def print_table(rows: Sequence[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns are aligned left, and the rest right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (
            cell.ljust(widths[i]) if i < left else cell.rjust(widths[i])
            for i, cell in enumerate(row)
        )
        print("  ".join(padded).rstrip())


def print_groups(heading: str, remarks: Mapping[str, str]) -> None:
    """One row for all the tensors that have the same remark, and then a blank line."""
    names_by_remark = defaultdict(list)
    for name, remark in remarks.items():
        names_by_remark[remark].append(name)
    if names_by_remark:
        rows = [[remark, names[0], len(names)] for remark, names in names_by_remark.items()]
        print_table([[heading, "such as", "tensors"], *rows], left=2)
        print()


def format_named(name: str, others: Collection[str] = ()) -> type[Any]:
    """By its full name, its alias, or what follows the underscore (e4m3fn)."""
    known: dict[str, type] = {**formats, **integers}
    for full_name, scalar_type in known.items():
        if ALIASES.get(name.lower(), name.lower()) in (
            full_name,
            full_name.partition("_")[2] or full_name,
        ):
            return scalar_type
    raise ValueError(f"the format must be one of {', '.join([*known, *others])}; got {name!r}")
