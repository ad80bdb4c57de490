"""Opens a model: its configuration, and its tensors with each weight's parts put together."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .._files.gguf_reader import find_gguf
from .._files.json_reader import read_json_object
from .._files.safetensors_reader import StrPath, Tensor, open_checkpoint
from .._files.stored_blocks import tensors_of
from .._rounding.suspension import ignores_rounding
from .._scaled.block_array import BlockArray
from . import _gguf, _leftovers, layouts
from ._parts import Parts


@dataclass
class Model:
    folder: Path
    tensors: dict[str, Tensor | BlockArray]  # mapped, and not yet read
    # The tensors that only serve the quantisation: the scales of activations and of the KV cache.
    activation_scales: frozenset[str] = frozenset()

    @cached_property
    def config(self) -> dict[str, Any]:
        """config.json; empty if there is none."""
        path = self.folder / "config.json"
        return read_json_object(path) if path.exists() else {}


def _settings(model: Model, parts: Parts) -> dict[str, Any]:
    """How the model says that it is quantised; empty if it does not."""
    config = model.config
    settings = (
        config.get("quantization_config")
        or (config.get("text_config") or {}).get("quantization_config")
        or config.get("compression_config")
        or {}
    )
    if settings.get("quant_method"):
        return dict(settings)
    for layout in layouts.modules():
        find = getattr(layout, "find_settings", None)
        if find and (found := find(model.folder, config, parts)):
            return dict(found)
    return settings and settings | {"quant_method": settings.get("quant_library")}


def _assemble_weights(model: Model, parts: Parts, settings: dict[str, Any]) -> None:
    # gpt-oss's is the one layout that can be told from the tensors alone.
    method = settings["quant_method"] if settings else "mxfp4"
    if method not in (known := layouts.by_method()):
        raise ValueError(
            f"its quant_method is {method!r}; narrowfloat reads {', '.join(map(repr, known))}"
        )
    _leftovers.refuse_foreign(parts.tensors)
    weights = known[method].read(parts, settings)
    left = {name: tensor for name, tensor in parts.tensors.items() if name not in parts.used}
    if clashes := weights.keys() & left.keys():
        raise ValueError(f"{min(clashes)!r} is stored both quantised and not")
    _leftovers.refuse_codes(left, settings)
    model.tensors |= left | weights
    if settings:
        scales = _leftovers.activation_scales(model.tensors, settings)
        model.activation_scales = scales | _leftovers.unused_weight_scales(left)


def open_model(path: StrPath) -> Model:
    path = Path(path)
    if gguf := find_gguf(path):
        tensors = _gguf.read_tensors(gguf)
        model = Model(gguf.parent, tensors, _gguf.activation_scales(tensors))
        model.config = {}  # a config.json beside it describes tensors of other names
        return model
    shards = open_checkpoint(path).shards
    model = Model(path if path.is_dir() else path.parent, {})
    stored: dict[str, Tensor] = {}
    for shard in shards:
        for name, tensor in tensors_of(shard).items():
            if isinstance(tensor, Tensor):
                stored[name] = tensor
            else:
                model.tensors[name] = tensor

    # A file of plain floats, such as an adapter, may have nothing to do with the config beside it.
    is_one_file = [shard.path for shard in shards] == [path]
    is_plain = is_one_file and _leftovers.is_plain(stored)
    parts = Parts(stored, {key: text for shard in shards for key, text in shard.metadata.items()})
    try:
        _assemble_weights(model, parts, {} if is_plain else _settings(model, parts))
    except ValueError as error:
        is_shard = is_one_file and re.search(r"-\d+-of-\d+\.", path.name)
        advice = "; this is one shard, so name its folder" if is_shard else ""
        raise ValueError(f"cannot load {path}: {error}{advice}") from error
    except (TypeError, KeyError, AttributeError, re.error) as error:
        raise ValueError(
            f"cannot load {path}: its quantization_config is malformed: {error!r}"
        ) from error
    model.tensors = dict(sorted(model.tensors.items()))
    return model


@ignores_rounding
def load(path: StrPath) -> dict[str, Any]:
    """Load a model's tensors, with each quantised weight as one `BlockArray`.

    The files are mapped into memory, copy-on-write, and no weight is dequantised.

    Parameters
    ----------
    path : str or path-like
        A model's folder, the .json index of its shards, a .safetensors file, or a GGUF file or any
        part of a split one. For safetensors, the configuration in that folder says how the weights
        are stored, unless the file itself does.

    Returns
    -------
    dict
        Arrays and BlockArrays by name. A quantised weight has the name that it had before it was
        quantised, and its scales are not listed apart.

    Raises
    ------
    ImportError
        If a GGUF tensor needs a codebook from the gguf package, and that is not installed.
    OSError
        If a file cannot be opened.
    ValueError
        If a file is damaged, the layout is not one that narrowfloat reads, or a weight's scale is
        missing or has the wrong shape.

    Examples
    --------
    >>> nf.safetensors.save_file({"w": np.ones(2, nf.bf16)}, "model.safetensors")
    >>> nf.checkpoint.load("model.safetensors")["w"].tolist()
    [1.0, 1.0]
    """
    return {
        name: tensor.array() if isinstance(tensor, Tensor) else tensor
        for name, tensor in open_model(path).tensors.items()
    }
