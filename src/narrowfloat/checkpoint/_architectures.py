"""What transformers makes of each architecture's tensors, as tests/peers/architectures.py found.

A checkpoint does not say what kind each layer is, and converting must not need torch. So the
answers are kept in architectures.json.
"""

import functools
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._files.json_reader import read_json_object

TABLE_PATH = Path(__file__).with_name("architectures.json")
_INDEX = re.compile(r"(?<![^.])\d+(?![^.])")


def template_of(layer: str) -> str:
    """The name with # in the place of each index, as in layers.#.mlp."""
    return _INDEX.sub("#", layer)


def endings_of(layer: str) -> Iterator[str]:
    """Its last part, then its last two, and so on."""
    parts = layer.split(".")
    return (".".join(parts[start:]) for start in reversed(range(len(parts))))


def pattern_of(template: str) -> str:
    return r"\d+".join(map(re.escape, template.split("#")))


def _ends_in(layer: str, endings: Collection[str]) -> bool:
    return any(ending in endings for ending in endings_of(template_of(layer)))


@dataclass(frozen=True)
class Architecture:
    """Layers are named by the ends of their templates, since a head adds a prefix to the rest."""

    # The linear layers that may be quantised, by their names in the checkpoint.
    linear: Collection[str] = ()
    # Those among them that the loader joins into one tensor for all of a layer's experts.
    experts: Collection[str] = ()
    # The loader's other linear layers, by its own names. Some are tied, and have no tensor.
    others: Collection[str] = ()
    # From a piece of a name in the checkpoint to the piece that the loader puts in its place.
    renamed: Mapping[str, str] = field(default_factory=dict)
    # The families of schemes that it misreads or refuses; and those for which it does so only if
    # some experts are not quantised.
    misread: Collection[str] = ()
    needs_all_experts: Collection[str] = ()
    # Whether it must be told to dequantise while loading. By default it waits for the first call of
    # the whole model, which fails if a part is called first, as `generate` calls an encoder.
    dequantize: bool = False
    # Pieces of the names of the tensors that stay float32: always, and in a float16 model.
    float32: Collection[str] = ()
    float32_for_float16: Collection[str] = ()

    def is_linear(self, layer: str) -> bool:
        return _ends_in(layer, self.linear) and not _ends_in(self.loader_name(layer), self.others)

    def is_joined_expert(self, layer: str) -> bool:
        return _ends_in(layer, self.experts)

    def loader_name(self, layer: str) -> str:
        for old in sorted(self.renamed, key=len, reverse=True):
            if found := re.search(rf"(?<![^.]){pattern_of(old)}(?![^.])", layer):
                new = self.renamed[old].replace("#", "{}").format(*_INDEX.findall(found[0]))
                return layer[: found.start()] + new + layer[found.end() :]
        return layer

    def keeps_float32(self, name: str, target: str) -> bool:
        pieces = [*self.float32, *(self.float32_for_float16 if target == "float16" else ())]
        names = (f".{template_of(each)}." for each in (name, self.loader_name(name)))
        return any(f"{piece}." in each for each in names for piece in pieces)


@functools.cache
def table() -> dict[str, Architecture]:
    """By `model_type`. In the file, those that have the same record share a line."""

    def unpacked(record: dict[str, Any]) -> Architecture:
        fields: dict[str, Any] = {k: v.split() if type(v) is str else v for k, v in record.items()}
        return Architecture(**fields)

    records = read_json_object(TABLE_PATH)
    return {name: unpacked(record) for names, record in records.items() for name in names.split()}
