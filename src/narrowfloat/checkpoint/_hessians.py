"""Gathers the Hessians of a torch module's linear layers, and keeps them in a folder."""

from collections.abc import Hashable, Iterable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

import numpy as np

from .._files.json_reader import read_json_object
from .._files.new_folder import new_folder
from .._files.safetensors_reader import StrPath
from .._files.safetensors_writer import write_json
from .._rounding.suspension import ignores_rounding

Hessian = NDArray[np.float32]
_INDEX = "hessians.json"  # names each weight's .npy file


class _Sums(dict[Hashable, Any]):
    """Running sums of matrices: each is an array, or the path of a .npy file in `folder`."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    def add(self, key: Hashable, term: Hessian) -> None:
        if key in self:
            self.array(key)[...] += term
        elif self._folder is None:
            self[key] = term.copy()
        else:
            self[key] = self._folder / f"{len(self)}.npy"
            np.save(self[key], term)

    def array(self, key: Hashable) -> Any:
        return self[key] if self._folder is None else np.load(self[key], mmap_mode="r+")


class _Recorder:
    """Sums `x.T @ x` once for each run of layers that read the same `x`, under all their names."""

    def __init__(self, sums: _Sums) -> None:
        self.mask: Any = None
        self._sums = sums
        self._rows: Any = None
        self._readers: list[str] = []

    def record(self, name: str, _layer: Any, positional: Any, named: Any) -> None:
        x = (*positional, *named.values())[0]
        rows = x.reshape(-1, x.shape[-1])
        # Some models join the axes of sequences and tokens before a linear layer.
        if self.mask is not None and x.shape[:-1] in (self.mask.shape, (self.mask.numel(),)):
            rows = rows[self.mask.to(rows.device).flatten() != 0]
        rows = rows.float()
        if name in self._readers or not self._is_held(rows):
            self.flush()
            if not rows.isfinite().all():
                raise ValueError(
                    f"the input to {name} holds a NaN or an infinity; "
                    "if the model overflows float16, run it in bfloat16 or float32"
                )
            self._rows = rows.clone()  # the model may go on to change x in place
        self._readers.append(name)

    def _is_held(self, rows: Any) -> bool:
        return bool(self._readers and rows.device == self._rows.device and rows.equal(self._rows))

    def flush(self) -> None:
        if self._readers and len(rows := self._rows):
            # Autocast leaves an operation in place at full precision.
            product = rows.new_zeros(rows.shape[1], rows.shape[1]).addmm_(rows.T, rows)
            self._sums.add(frozenset(self._readers), product.cpu().numpy())
        self._readers = []


def _run(model: Any, batches: Iterable[Any], sums: _Sums) -> None:
    import torch

    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"model must be a torch.nn.Module; got {type(model).__name__}")
    if isinstance(batches, Mapping | str | torch.Tensor):
        raise TypeError(f"batches must be a list of batches; got one {type(batches).__name__}")
    recorder = _Recorder(sums)
    with ExitStack() as restore, torch.no_grad():
        for path, layer in model.named_modules(remove_duplicate=False):
            restore.callback(setattr, layer, "training", layer.training)
            if isinstance(layer, torch.nn.Linear) or type(layer).__name__ == "Conv1D":
                hook = partial(recorder.record, f"{path}.weight".lstrip("."))
                restore.enter_context(layer.register_forward_pre_hook(hook, with_kwargs=True))
        model.eval()
        for batch in batches:
            named = batch if isinstance(batch, Mapping) else {}
            recorder.mask = named.get("attention_mask")
            if isinstance(batch, Mapping):
                model(**named)
            else:
                model(*(batch if isinstance(batch, tuple | list) else [batch]))
            recorder.flush()
    if not sums:
        raise ValueError("no linear layer got any input: there are no batches, or no such layers")


def _by_weight(sums: _Sums) -> dict[str, Any]:
    """Each weight's sum. A layer that shared only some of its inputs has several to add up."""
    runs_of: dict[str, tuple[Hashable, ...]] = {}
    readers: Any
    for readers in sums:
        for name in sorted(readers):
            runs_of[name] = (*runs_of.get(name, ()), readers)
    for runs in dict.fromkeys(runs for runs in runs_of.values() if len(runs) > 1):
        for run in runs:
            sums.add(runs, sums.array(run))
    return {name: sums[runs if len(runs) > 1 else runs[0]] for name, runs in runs_of.items()}


@ignores_rounding
def collect_hessians(
    model: Any, batches: Iterable[Any], *, folder: StrPath | None = None
) -> dict[str, Hessian]:
    """Run a torch module, and sum ``x.T @ x`` over the inputs of each of its linear layers.

    These sums are what `quantize` takes as `hessian`, and `convert` as `hessians`. Layers that read
    the same input in turn, such as ``q_proj``, ``k_proj`` and ``v_proj``, share one array.

    A layer with n inputs takes 4 * n * n bytes, however many batches there are. That makes 33 GB
    for Llama 3 with 8 billion weights, twice the size of the model; `folder` puts them on disk.

    Parameters
    ----------
    model : torch.nn.Module
        It runs in evaluation mode, with no gradients, and is left as it was. Its linear layers are
        its ``nn.Linear`` modules, and transformers' ``Conv1D`` modules, which GPT-2 has.
    batches : iterable
        Each is a tensor, a tuple of arguments or a mapping of keyword arguments, on the model's
        device. A mapping's ``attention_mask`` leaves out the padding from every input that has one
        row for each entry of the mask.
    folder : str or path-like, optional
        A new or empty folder in which to keep the sums, for `load_hessians` or `convert`. Only one
        sum at a time then has to be in memory, and the results are mapped from their files.

    Returns
    -------
    dict of str to ndarray
        A square float32 array under the name of each layer's weight. A layer that no batch reached
        is left out.

    Raises
    ------
    OSError
        If `folder` is not empty or cannot be written.
    TypeError
        If `model` is not a torch module, or `batches` is a single batch.
    ValueError
        If no linear layer got any input, or an input was not finite.

    Examples
    --------
    >>> import torch
    >>> model = torch.nn.Sequential(torch.nn.Linear(2, 5))
    >>> nf.checkpoint.collect_hessians(model, [torch.tensor([[1.0, 2.0]])])
    {'0.weight': array([[1., 2.],
           [2., 4.]], dtype=float32)}
    """
    if folder is None:
        _run(model, batches, sums := _Sums(None))
        return _by_weight(sums)
    with new_folder(Path(folder).resolve(), 0) as draft:
        _run(model, batches, sums := _Sums(draft))
        files = _by_weight(sums)
        for part in set(sums.values()) - set(files.values()):
            part.unlink()
        write_json(draft / _INDEX, {name: path.name for name, path in files.items()})
    return load_hessians(folder)


@ignores_rounding
def load_hessians(folder: StrPath) -> dict[str, Hessian]:
    """Map the Hessians that `collect_hessians` kept in a folder. This does not need torch.

    Parameters
    ----------
    folder : str or path-like
        It holds .npy files, and a hessians.json that names each weight's file.

    Returns
    -------
    dict of str to ndarray
        Read-only arrays, by the names of the weights. Weights that share a file share an array.

    Raises
    ------
    OSError
        If hessians.json, or a file that it names, cannot be read.
    ValueError
        If one of those files is damaged.

    Examples
    --------
    >>> import pathlib
    >>> pathlib.Path("kept").mkdir()
    >>> np.save("kept/0.npy", np.eye(8, dtype=np.float32))
    >>> _ = pathlib.Path("kept/hessians.json").write_text('{"fc.weight": "0.npy"}')
    >>> nf.checkpoint.load_hessians("kept")["fc.weight"].shape
    (8, 8)
    """
    index = Path(folder, _INDEX)
    if not index.is_file():
        raise FileNotFoundError(f"{folder} is not a folder of Hessians: it has no {_INDEX}")
    files = read_json_object(index, "index of Hessians")
    arrays = {}
    for name, file in files.items():
        if not isinstance(file, str) or Path(file).name != file:
            raise ValueError(f"{index} must name a file beside it for {name!r}; got {file!r}")
        if file not in arrays:
            try:
                arrays[file] = np.asarray(np.lib.format.open_memmap(Path(folder, file), "r"))
            except (ValueError, EOFError) as error:
                raise ValueError(f"{Path(folder, file)} is damaged: {error}") from None
    return {name: arrays[file] for name, file in files.items()}
