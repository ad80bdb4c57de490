"""Converts a model: gives each tensor that its target can hold a new form, and saves the result."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from numpy.typing import DTypeLike

from .._files.safetensors_reader import StrPath
from .._rounding.cast import require_choice
from .._rounding.suspension import ignores_rounding
from .._scaled.schemes import NAMED, Scheme, as_scheme
from .._types.formats import as_dtype
from . import _layers
from ._choice import FLOATS, Request, holds_floats
from ._containers import Content, Form
from ._load import open_model
from ._matched_hessians import Calibrations, match_hessians
from ._metadata import stored_weights
from ._pieces import Loss
from ._quantizing import Quantizer
from ._save import open_target, what_needs_gguf
from ._to_compressed_tensors import WRITABLE_PRESETS
from ._to_plain import rounded_to


class Conversion(NamedTuple):
    """What `convert` did, as a named tuple.

    Parameters
    ----------
    source_bytes : int
        The size of the source's tensors.
    target_bytes : int
        The size of the target's tensors.
    errors : dict of str to float
        For each converted tensor, worst first, the norm of its error over its own norm. For a
        weight that has a Hessian, the same ratio for the layer's output.
    left : dict of str to str
        Why each other matrix was not converted, and likewise any other tensor that was spared or
        dropped, and any file that was not copied.

    Raises
    ------
    TypeError
        If a field is missing.

    Examples
    --------
    >>> nf.safetensors.save_file({"w": np.ones(4, np.float32)}, "ones.safetensors")
    >>> nf.checkpoint.convert("ones.safetensors", "halved", "bfloat16")
    Conversion(source_bytes=16, target_bytes=8, errors={'w': 0.0}, left={})
    """

    source_bytes: int
    target_bytes: int
    errors: dict[str, float]
    left: dict[str, str]


def _form_named(to: str | DTypeLike) -> Form:
    if isinstance(to, Scheme) or (isinstance(to, str) and to in NAMED):
        return as_scheme(to)
    try:
        name = to if isinstance(to, str) else as_dtype(to).name
    except TypeError:
        name = ""
    short_names = {"bf16": "bfloat16", "f16": "float16"} | {n.split("_")[-1]: n for n in FLOATS}
    if to is None or (dtype := FLOATS.get(short_names.get(name, name))) is None:
        raise ValueError(
            f"a checkpoint can be converted to {', '.join([*FLOATS, *WRITABLE_PRESETS])}, and a "
            f"GGUF file to ggml's types, such as q4_k; got {to!r}"
        )
    return dtype


def _matching(patterns: str | Iterable[str], names: Collection[str]) -> set[str]:
    return _layers.matching([patterns] if isinstance(patterns, str) else list(patterns), names)


@ignores_rounding
def convert(
    source: StrPath,
    target: StrPath,
    to: str | DTypeLike | Mapping[str, str | DTypeLike],
    *,
    hessians: Mapping[str, Any] | StrPath | None = None,
    scales: Literal["auto", "search", "largest"] = "auto",
    keep: str | Iterable[str] = (),
    only: str | Iterable[str] | None = None,
    shard_size: int = 5_000_000_000,
    progress: bool = False,
) -> Conversion:
    """Write a copy of a model in another format or scheme, a piece at a time.

    A format of 16 bits or more is given to all the floats. A narrower format, or a scheme, is given
    only to the linear layers: embeddings, norms, routers and the output head are left as they are.
    Schemes are stored in compressed-tensors' layout, or in a GGUF file if they are ggml's.

    Parameters
    ----------
    source : str or path-like
        Anything that `load` takes. It may be quantised itself, and is never changed.
    target : str or path-like
        A new or empty folder. It gets the weights and a copy of the source's other files, or
        nothing if the conversion fails or is interrupted. For a GGUF source, it is a new GGUF file
        if it ends in .gguf or `to` has one of ggml's types.
    to : str, dtype, Scheme or mapping
        A float format that safetensors has, or a scheme. Or a mapping to these from patterns, as
        in `keep`; the first pattern that matches a tensor counts.
    hessians : mapping, str or path-like, optional
        For each weight's name, what `nf.quantize` takes as `hessian`; or the path of a folder that
        `collect_hessians` wrote, a safetensors file, or llama.cpp's importance matrix.
    scales : {"auto", "search", "largest"}, default "auto"
        Whether each block's scale is searched for, or is taken from its largest magnitude. "auto"
        searches if there is a Hessian, or if that makes models better in the scheme.
    keep : str or iterable of str, optional
        Shell patterns for more tensors to leave. One may match any whole parts of a name, as
        ``down_proj``, ``layers.0`` and ``*_proj`` do.
    only : str or iterable of str, optional
        Such patterns for the only tensors that may be converted. A scheme needs them if narrowfloat
        does not know the model's architecture.
    shard_size : int, default 5_000_000_000
        The most bytes of tensors in one file. A larger tensor gets a file of its own.
    progress : bool, default False
        Show a progress bar on standard error, if that is a terminal.

    Returns
    -------
    Conversion
        The sizes, each tensor's error, and why others were left.

    Raises
    ------
    OSError
        If the source cannot be read, or the target is not empty or cannot be written.
    ValueError
        If `load` refuses the source, `to` cannot be stored or cannot hold a value, a pattern
        matches nothing, there is nothing to convert, transformers would misread the result, the
        target is inside the source, or the Hessians do not fit the weights.

    Examples
    --------
    >>> nf.safetensors.save_file({"fc.weight": np.ones((8, 64), nf.bf16)}, "fc.safetensors")
    >>> nf.checkpoint.convert("fc.safetensors", "quantized", "mxfp4").target_bytes
    272
    >>> nf.checkpoint.load("quantized")["fc.weight"].shape
    (8, 64)
    """
    by_pattern: Mapping[str, Any] = to if isinstance(to, Mapping) else {"*": to}
    forms = {pattern: _form_named(each) for pattern, each in by_pattern.items()}
    if not forms:
        raise ValueError("to must have at least one pattern, as in {'*_proj': 'nvfp4'}")
    require_choice("scales", scales, ["auto", "search", "largest"])
    if hessians is not None and scales == "largest":
        raise ValueError("with Hessians the scales are searched for; leave out scales='largest'")
    model = open_model(source)
    gguf_for = what_needs_gguf(target, forms.values())
    container = open_target(Path(source), model, Path(target), gguf_for, shard_size)

    tensors = {n: t for n, t in model.tensors.items() if n not in model.activation_scales}
    floats = {name: tensor for name, tensor in tensors.items() if holds_floats(tensor)}
    asked_for = None if only is None else _matching(only, tensors)
    named = _matching([pattern for pattern in forms if pattern != "*"], tensors)
    request = Request(model.config.get("model_type"), _matching(keep, tensors), asked_for, named)
    matched = {n: f for pattern, f in reversed(forms.items()) for n in _matching(pattern, tensors)}
    plan = container.plan({name: matched[name] for name in floats if name in matched}, request)
    unmatched = [n for n, tensor in floats.items() if n not in matched and len(tensor.shape) > 1]

    schemes = {name: form for name, form in plan.forms.items() if isinstance(form, Scheme)}
    weights = {name: floats[name] for name in schemes}
    if hessians is not None:
        hessians = match_hessians(hessians, weights, Path(source), model, request.architecture)
    quantizer = Quantizer(weights, schemes, scales, Calibrations(hessians or {}))
    losses = {name: Loss() for name in plan.forms}
    changed: dict[str, Content] = {
        name: quantizer.quantized(name, losses[name])
        if isinstance(form, Scheme)
        else rounded_to(name, floats[name], form, losses[name])
        for name, form in plan.forms.items()
    }
    _, source_bytes = stored_weights(Path(source))
    written = container.write(changed, request, progress=progress)

    errors = {name: loss.relative for name, loss in losses.items()}
    worst_first = dict(sorted(errors.items(), key=lambda item: -item[1]))
    left = dict.fromkeys(unmatched, "not asked for") | plan.left | written.left
    return Conversion(source_bytes, written.size, worst_first, left)
