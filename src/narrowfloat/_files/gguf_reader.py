"""Finds a model's GGUF files, maps them, and checks them against each other."""

import fnmatch
import itertools
import math
import os
import re
import reprlib
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._scaled.schemes import NAMED
from .._types.formats import Array
from .gguf_header import MAGIC, Field, Placement, read_header
from .gguf_types import PLAIN, QUANTIZED
from .mapped_files import map_copy_on_write, open_renamable
from .safetensors_reader import DTYPES

# The end of a part's name, as in model-00002-of-00003.gguf.
_PART_NUMBER = re.compile(r"-\d{5}(?=-of-\d{5}\.gguf$)", re.IGNORECASE)


class GGUFTensor(NamedTuple):
    tensor_type: int
    shape: tuple[int, ...]
    data: Array  # its bytes; none if narrowfloat does not know the type


class GGUF(NamedTuple):
    """One file, or all the parts of a split model with the first part's metadata."""

    paths: list[Path]
    fields: dict[str, Field]
    tensors: dict[str, GGUFTensor]  # in the order in which they are listed
    alignment: int


def _gguf_in(folder: Path) -> Path | None:
    names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
    if fnmatch.filter(names, "*.safetensors") or fnmatch.filter(names, "*.safetensors.index*"):
        return None
    found = [name for name in reversed(names) if name.lower().endswith(".gguf")]
    first_parts = sorted({_PART_NUMBER.sub("", name): name for name in found}.values())
    if len(first_parts) > 1:
        raise ValueError(f"{folder} holds several models; name one of {', '.join(first_parts)}")
    return folder / first_parts[0] if first_parts else None


def find_gguf(path: Path) -> Path | None:
    """The file if it is a GGUF; or a folder's one GGUF model, unless it has safetensors too."""
    if path.is_dir():
        return _gguf_in(path)
    if path.suffix.lower() == ".gguf":
        return path
    if not path.is_file():
        return None
    with open(path, "rb", opener=open_renamable) as file:  # Ollama's files have no suffix
        return path if file.read(len(MAGIC)) == MAGIC else None


def _byte_count(name: str, placement: Placement) -> int:
    tensor_type, shape, _ = placement
    # An empty tensor fits any file, but NumPy still limits its other axes.
    if math.prod(filter(None, shape)) > sys.maxsize // 8:
        raise ValueError(f"the tensor {name!r} has the impossible shape {shape}")
    if tensor_type in PLAIN:
        return math.prod(shape) * DTYPES[PLAIN[tensor_type]].itemsize
    if tensor_type not in QUANTIZED:
        return 0
    scheme = NAMED[QUANTIZED[tensor_type]]
    if not shape or shape[-1] % (scheme.block[-1] or 1):
        raise ValueError(
            f"the tensor {name!r} has the shape {shape}, but {scheme} needs rows of whole blocks "
            f"of {scheme.block[-1]}"
        )
    return scheme._row_bytes(math.prod(shape))


def _checked_spans(placements: dict[str, Placement], file_size: int) -> dict[str, slice]:
    """Where each tensor's bytes are."""
    spans = {n: slice(p.start, p.start + _byte_count(n, p)) for n, p in placements.items()}
    filled = sorted((s.start, s.stop, name) for name, s in spans.items() if s.start < s.stop)
    for _, stop, name in filled:
        if stop > file_size:
            raise ValueError(
                f"the tensor {name!r} ends at byte {stop:,}, but the file has only {file_size:,}; "
                "it is truncated or damaged"
            )
    for (_, stop, name), (start, _, following) in itertools.pairwise(filled):
        if stop > start:
            raise ValueError(f"the tensors {name!r} and {following!r} overlap")
    return spans


def _open_file(path: Path) -> GGUF:
    with open(path, "rb", opener=open_renamable) as file:
        memory = map_copy_on_write(file.fileno()) if file.read(1) else b""
    contents = np.frombuffer(memory, np.uint8)
    try:
        fields, placements, alignment = read_header(contents.data)
        spans = _checked_spans(placements, contents.size)
    except ValueError as error:
        raise ValueError(f"cannot read {path} as GGUF: {error}") from None
    tensors = {
        name: GGUFTensor(each.tensor_type, each.shape, contents[spans[name]])
        for name, each in placements.items()
    }
    return GGUF([path], fields, tensors, alignment)


def _split_number(part: GGUF, key: str) -> int:
    number = part.fields[key].value if key in part.fields else None
    if type(number) is not int:
        raise ValueError(f"{part.paths[0]} needs an integer for {key}; got {reprlib.repr(number)}")
    return number


def _open_parts(named: GGUF, count: int) -> list[GGUF]:
    path = named.paths[0]
    ending = f"-{_split_number(named, 'split.no') + 1:05}-of-{count:05}.gguf"
    if not (path.name.lower().endswith(ending) and _PART_NUMBER.search(path.name)):
        raise ValueError(
            f"{path} is a part of a split model, and by its metadata its name must end in {ending}"
        )
    parts = []
    for index in range(count):
        sibling = path.with_name(_PART_NUMBER.sub(f"-{index + 1:05}", path.name))
        if not sibling.exists():
            raise FileNotFoundError(f"{sibling} is missing; it is part {index + 1} of {count}")
        parts.append(named if sibling == path else _open_file(sibling))
        total = _split_number(named, "split.tensors.count")
        expected = {"split.no": index, "split.count": count, "split.tensors.count": total}
        for key, number in expected.items():
            if (found := _split_number(parts[-1], key)) != number:
                raise ValueError(
                    f"{sibling} does not belong with {path.name}: its {key} is {found}, "
                    f"not {number}"
                )
    if named.paths not in (part.paths for part in parts):
        raise ValueError(f"{path} has a part number outside 1 to {count}")
    return parts


def open_gguf(path: Path) -> GGUF:
    """`path` may be any part of a split model."""
    named = _open_file(path)
    # Merging the parts leaves a count of 0.
    if "split.count" not in named.fields or (count := _split_number(named, "split.count")) <= 1:
        return named
    parts, tensors = _open_parts(named, count), dict[str, GGUFTensor]()
    for part in parts:
        if repeated := tensors.keys() & part.tensors.keys():
            raise ValueError(f"{part.paths[0]} holds {min(repeated)!r}, as an earlier part does")
        tensors |= part.tensors
    if len(tensors) != (total := _split_number(named, "split.tensors.count")):
        raise ValueError(f"the parts of {path} should hold {total} tensors; got {len(tensors)}")
    return parts[0]._replace(paths=[part.paths[0] for part in parts], tensors=tensors)
