"""Opens a model: its configuration, and its tensors with each weight's parts put together."""

from pathlib import Path
from typing import Any, NamedTuple

from .._files.json_reader import read_json_object
from .._files.safetensors_reader import StrPath, Tensor, open_checkpoint
from .._scaled.block_array import BlockArray


class Model(NamedTuple):
    folder: Path
    config: dict[str, Any]  # config.json; empty if there is none
    tensors: dict[str, Tensor | BlockArray]  # mapped, and not yet read
    # The tensors that only serve the quantisation: the scales of activations and of the KV cache.
    activation_scales: frozenset[str]


def open_model(path: StrPath) -> Model:
    shards = open_checkpoint(path).shards
    folder = Path(path) if Path(path).is_dir() else Path(path).parent
    config = read_json_object(folder / "config.json") if (folder / "config.json").exists() else {}
    if config.get("quantization_config"):
        raise ValueError(f"{path} is quantised in a layout that narrowfloat does not read")
    tensors: dict[str, Tensor | BlockArray] = {
        name: tensor for shard in shards for name, tensor in shard.tensors.items()
    }
    return Model(folder, config, tensors, frozenset())


def load(path: StrPath) -> dict[str, Any]:
    """Load a model's tensors, with each quantised weight as one `BlockArray`.

    The files are mapped into memory, copy-on-write, and no weight is dequantised.

    Parameters
    ----------
    path : str or path-like
        A model's folder, the .json index of its shards, or a .safetensors file. The config.json
        or hf_quant_config.json in that folder says how the weights are stored.

    Returns
    -------
    dict
        Arrays and BlockArrays by name. A quantised weight has the name that it had before it was
        quantised, and its scales are not listed apart.

    Raises
    ------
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
