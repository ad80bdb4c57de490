"""Gives a GGUF file's tensors as transformers has them, undoing what llama.cpp's converter did."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._files.safetensors_reader import Tensor
from .._scaled.block_array import BlockArray
from .._types.formats import Array
from ._pieces import PIECE, elements

Stored = Tensor | BlockArray

# These sets hold values of "general.architecture".
# transformers rotates a head's row i with its row i + half; llama.cpp puts the two side by side.
_PAIRS_ROWS = {
    *("llama", "llama-embed", "arcee", "arctic", "deci", "deepseek", "granite", "granitemoe"),
    *("minicpm", "mistral3", "olmo", "smollm3", "xverse"),
}
_ADDS_ONE_TO_NORMS = {"gemma", "gemma2", "gemma3", "gemma-embedding", "nemotron"}
_TRANSPOSES_EXPERTS = {"gpt-oss", "llama4", "qwen3vlmoe"}
_REORDERS_INPUTS_OF_SSM_OUT = {"qwen35", "qwen35moe"}
# For these, the converter changes no values in any way that is not undone here.
_KNOWN = {
    *_PAIRS_ROWS,
    *_ADDS_ONE_TO_NORMS,
    *_TRANSPOSES_EXPERTS,
    *("deepseek2", "gpt2", "mamba", "olmo2", "olmoe", "phi2", "phi3", "starcoder2"),
    *("qwen2", "qwen2moe", "qwen2vl", "qwen3", "qwen3moe", "qwen3vl"),
}

_ONE_EXPERT = re.compile(r"(.*\.experts)\.(\d+)\.(.*)")
_ALL_EXPERTS = re.compile(r"(.*\.experts)\.(gate_up|down)_proj(?:\.weight|[._](bias))?")
# Neither side learns these: each computes them from the configuration.
COMPUTED = re.compile(
    r"rope_(freqs|factors_long|factors_short)\.weight"
    r"|.*\.(rotary_emb\.inv_freq|attn\.bias|attn\.masked_bias)"
)
_LARGEST_BLOCK = 256  # every ggml type's block divides this


class Restored(NamedTuple):
    """A tensor in transformers' arrangement, which is read only when asked for."""

    shape: tuple[int, ...]
    pieces: Callable[[], Iterator[Array]]  # runs of its values, in C order
    sources: tuple[str, ...]  # its names in the GGUF file
    undone: str = ""  # what the converter had done to it

    def array(self) -> Array:
        return np.concatenate(list(self.pieces()) or [np.empty(0)]).reshape(self.shape)

    def mapped(self, function: Callable[[Array], Array], undone: str) -> "Restored":
        return self._replace(pieces=lambda: map(function, self.pieces()), undone=undone)


def _runs(tensor: Stored, index: int | None = None, unit: int = 1) -> Iterator[Array]:
    """The values of the tensor, or of `tensor[index]`, in runs of whole units."""
    size = math.prod(tensor.shape if index is None else tensor.shape[1:])
    step = max(PIECE // unit, 1) * unit
    for start in range(0, size, step):
        yield elements(tensor, (index or 0) * size + start, min(step, size - start))


def _column_bands(tensor: Stored, indices: Iterable[int] | None = None) -> Iterator[Array]:
    """Bands of rows of the transpose of a matrix, or of each matrix of a stack."""
    whole: Any = tensor.array() if isinstance(tensor, Tensor) else tensor
    rows, columns = tensor.shape[-2:]
    width = max(PIECE // (max(rows, 1) * _LARGEST_BLOCK), 1) * _LARGEST_BLOCK
    for index in np.ndindex(tensor.shape[:-2]) if indices is None else zip(indices):
        for left in range(0, columns, width):
            band = whole[*index, :, left : left + width]
            yield (band.dequantize() if isinstance(band, BlockArray) else band).T


def _swapped(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (*shape[:-2], shape[-1], shape[-2])


def _name_map(architecture: str, layers: int) -> Any:
    try:
        import gguf
    except ImportError as error:
        raise ImportError(
            "matching a GGUF file's names to transformers' needs the gguf package: pip install gguf"
        ) from error
    numbers = {name: number for number, name in gguf.MODEL_ARCH_NAMES.items()}
    if architecture not in numbers:
        raise ValueError(
            f"the gguf package has no names for the architecture {architecture!r}; "
            "a newer release of it may"
        )

    class NameMap(gguf.TensorNameMap):
        # The package writes one architecture's exceptions into this table, which all share.
        block_mappings_cfg = gguf.TensorNameMap.block_mappings_cfg.copy()

    return NameMap(numbers[architecture], layers)


class GgufNames:
    """Finds transformers' tensors among those of a GGUF file."""

    def __init__(self, tensors: Mapping[str, Stored], metadata: Mapping[str, Any]) -> None:
        self._tensors, self._metadata = tensors, metadata
        self.architecture = str(metadata.get("general.architecture"))
        self.is_known = self.architecture in _KNOWN
        layers = min(self._count("block_count"), len(tensors))
        self._map = _name_map(self.architecture, layers)

    def _count(self, key: str, layer: int = 0) -> int:
        """0 if the metadata lacks it. Some models give a count for each layer."""
        counts = np.ravel(self._metadata.get(f"{self.architecture}.{key}", 0))
        if counts.dtype.kind not in "iu" or not counts.size:
            raise ValueError(f"{self.architecture}.{key} must be an integer; got {counts}")
        return int(counts[min(layer, counts.size - 1)])

    def gguf_name(self, name: str) -> str | None:
        """The name that the converter gives a tensor, whether or not this file has it."""
        name = re.sub(r"(language|text)_model\.", "", name)
        name = re.sub(r"(?<=e_score_correction)_bias$", ".bias", name)
        name = re.sub(r"(?<=\.sinks)$", ".weight", name)
        # The map has Mixtral's experts only under the names that Mistral's own code gives them.
        name = re.sub(r"^model\.(.*)block_sparse_moe(?=\.experts\.w\d)", r"\1feed_forward", name)
        # A model that was saved without its head lacks the prefix.
        found = (self._map.get_name(p + name, (".weight", ".bias")) for p in ("", "model."))
        return next(filter(None, found), None)

    def _source(self, name: str, dimensions: int | None = None) -> str | None:
        source = self.gguf_name(name)
        if source is None or source not in self._tensors:
            return None
        return source if dimensions in (None, len(self._tensors[source].shape)) else None

    def as_stored(self, source: str) -> Restored:
        tensor = self._tensors[source]
        return Restored(tensor.shape, lambda: _runs(tensor), (source,))

    def find(self, name: str) -> Restored | None:
        """The tensor that transformers calls `name`; None if the file does not hold it."""
        if match := _ONE_EXPERT.fullmatch(name):
            return self._one_expert(f"{match[1]}.{match[3]}", int(match[2]))
        if match := _ALL_EXPERTS.fullmatch(name):
            return self._all_experts(match[1], match[2], match[3] or "weight")
        if source := self._source(name):
            return self._one_tensor(name, source)
        if name.endswith("kv_b_proj.weight"):
            return self._latent_keys_and_values(name)
        if self.gguf_name(name) == "output.weight" and "token_embd.weight" in self._tensors:
            return self.as_stored("token_embd.weight")._replace(undone="head tied to the embedding")
        return None

    def _one_tensor(self, name: str, source: str) -> Restored:
        stored, tensor = self.as_stored(source), self._tensors[source]
        if self.architecture in _PAIRS_ROWS and re.search(r"[qk]_proj\.(weight|bias)$", name):
            return self._with_rows_unpaired(source)
        if self.architecture in _ADDS_ONE_TO_NORMS and name.endswith("norm.weight"):
            return stored.mapped(lambda x: x.astype(np.float32) - 1, "1 added to a norm")
        if name.endswith(".A_log"):
            return stored.mapped(lambda x: np.log(-x.astype(np.float32)), "stored as -exp(A_log)")
        is_conv1d = re.search(r"\.c_(attn|proj|fc)\.weight$", name) and len(tensor.shape) == 2
        if self.architecture == "gpt2" and is_conv1d:
            return self._transposed(source)
        return stored

    def _transposed(self, source: str) -> Restored:
        tensor = self._tensors[source]
        return Restored(
            _swapped(tensor.shape),
            lambda: (band.ravel() for band in _column_bands(tensor)),
            (source,),
            "transposed",
        )

    def _with_rows_unpaired(self, source: str) -> Restored:
        tensor, layer = self._tensors[source], int(source.split(".")[1])
        heads = self._count("attention.head_count", layer)
        if ".attn_k." in source:
            heads = self._count("attention.head_count_kv", layer) or heads
        if heads < 1 or not tensor.shape or 0 in tensor.shape or tensor.shape[0] % (2 * heads):
            raise ValueError(f"{source!r}, of shape {tensor.shape}, cannot have {heads} heads")
        pairs, length = tensor.shape[0] // heads // 2, math.prod(tensor.shape[1:])

        def pieces() -> Iterator[Array]:
            for run in _runs(tensor, unit=2 * pairs * length):
                yield run.reshape(-1, pairs, 2, length).swapaxes(1, 2).ravel()

        return Restored(tensor.shape, pieces, (source,), "query or key rows reordered")

    def _one_expert(self, stack: str, index: int) -> Restored | None:
        if not (source := self._source(stack, 3)) or index >= self._tensors[source].shape[0]:
            return None
        tensor = self._tensors[source]
        part = f"{source}[{index}]"
        return Restored(tensor.shape[1:], lambda: _runs(tensor, index), (part,), "experts stacked")

    def _all_experts(self, module: str, projection: str, kind: str) -> Restored | None:
        """transformers may hold a layer's experts in two tensors: gate_up_proj and down_proj."""
        transposes = kind == "weight" and self.architecture in _TRANSPOSES_EXPERTS
        dimensions = 3 if kind == "weight" else 2
        if source := self._source(f"{module}.{projection}_proj.{kind}", dimensions):
            return self._transposed(source) if transposes else self.as_stored(source)
        first, second = (
            self._source(f"{module}.{half}_proj.{kind}", dimensions) for half in ("gate", "up")
        )
        if projection == "down" or not first or not second:
            return None
        gate, up = self._tensors[first], self._tensors[second]
        if gate.shape != up.shape:
            return None

        def pieces() -> Iterator[Array]:
            if not transposes and self.architecture != "gpt-oss":
                for index in range(gate.shape[0]):
                    yield from _runs(gate, index)
                    yield from _runs(up, index)
                return
            read = _column_bands if transposes else _runs
            axis = -1 if self.architecture == "gpt-oss" else -2  # gpt-oss alternates the two
            for halves in zip(read(gate), read(up), strict=True):
                yield np.stack(halves, axis, dtype=np.float32).ravel()

        shape = (gate.shape[0], 2 * gate.shape[1], *gate.shape[2:])
        shape = _swapped(shape) if transposes else shape
        return Restored(shape, pieces, (first, second), "experts split into gate and up")

    def _latent_keys_and_values(self, name: str) -> Restored | None:
        """DeepSeek's kv_b_proj holds each head's keys and then its values."""
        first, second = (self._source(name.replace("kv_b", half), 3) for half in ("k_b", "v_b"))
        if not first or not second:
            return None
        keys, values = self._tensors[first], self._tensors[second]
        heads, rank, key_length = keys.shape
        if values.shape[::2] != (heads, rank):
            return None

        def pieces() -> Iterator[Array]:
            for head in range(heads):
                yield from (band.ravel() for band in _column_bands(keys, [head]))
                yield from _runs(values, head)

        shape = (heads * (key_length + values.shape[1]), rank)
        return Restored(shape, pieces, (first, second), "split into keys and values")

    def unclaimed(self, found: Iterable[Restored]) -> list[str]:
        """The file's other tensors. Of a stack that was found in part, the other experts."""
        claimed = {source for restored in found for source in restored.sources}
        stacks = {source.partition("[")[0] for source in claimed if "[" in source}
        parts = []
        for name, tensor in self._tensors.items():
            parts += [f"{name}[{i}]" for i in range(tensor.shape[0])] if name in stacks else [name]
        return [part for part in parts if part not in claimed]


def hessians_by_gguf_name(
    hessians: Mapping[str, Any], tensors: Mapping[str, Stored], metadata: Mapping[str, Any]
) -> dict[str, Any]:
    """Takes GGUF's names, transformers' names, or the tensors of llama.cpp's importance matrix.

    The converter moves a weight's rows, but a Hessian describes only its columns. A key that
    matches no tensor stays as it is.
    """
    if sums := [key for key in hessians if key.endswith(".in_sum2")]:
        # A stack of experts has a row of sums for each expert.
        return {k.removesuffix(".in_sum2"): np.atleast_2d(hessians[k]).sum(0) for k in sums}
    if hessians.keys() <= tensors.keys():
        return dict(hessians)
    names, renamed = GgufNames(tensors, metadata), {}
    for key, hessian in hessians.items():
        name = key if key in tensors else names._source(key) or key
        is_reordered = names.architecture in _REORDERS_INPUTS_OF_SSM_OUT and ".ssm_out." in name
        renamed[key if is_reordered else name] = hessian
    return renamed
