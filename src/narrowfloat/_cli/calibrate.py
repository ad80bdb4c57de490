"""Runs a causal language model on a text, for the Hessians of its linear layers."""

import io
from collections import UserDict
from functools import cached_property
from pathlib import Path
from typing import Any

from tqdm import tqdm

from .. import checkpoint
from .._files.gguf_reader import find_gguf

try:
    import charset_normalizer
    import torch
    import transformers
except ImportError as error:
    raise ImportError(
        f'--calibrate needs the transformers extra ({error}): pip install ".[transformers]"'
    ) from error

_WINDOW = 512  # tokens in one run of the model
_LONGEST_TOKEN = 32  # characters, on average; this spares tokenising the rest of a large text


def _read_text(path: Path) -> str:
    if (decoded := charset_normalizer.from_path(path).best()) is None:
        raise ValueError(f"{path} is not plain text; --calibrate takes a file of ordinary prose")
    # A tokenizer has other tokens for Windows' line endings, which a model seldom meets.
    if not (text := io.StringIO(str(decoded), newline=None).read().strip()):
        raise ValueError(f"{path} is empty; --calibrate takes a file of ordinary prose")
    return text


def windows(model: Any, tokenizer: Any, text: str, tokens: int) -> list[Any]:
    """The first `tokens` tokens of the text, in batches of one sequence that the model can take."""
    length = min(_WINDOW, getattr(model.config, "max_position_embeddings", None) or _WINDOW)
    ids = tokenizer(text[: _LONGEST_TOKEN * tokens], return_tensors="pt", verbose=False).input_ids
    if not ids.numel():
        raise ValueError("the tokenizer finds no tokens in the text; are the model's files whole?")
    return list(ids[:, :tokens].split(length, 1))


def _load(source: Path) -> tuple[Any, Any]:
    """The model and its tokenizer. Nothing is downloaded, and none of the model's code is run."""
    path = find_gguf(source) or source
    options: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    options |= {"gguf_file": path.name} if path.suffix.lower() == ".gguf" else {}
    folder = path if path.is_dir() else path.parent
    transformers.logging.disable_progress_bar()
    try:
        # Most processors multiply float32 much faster than bfloat16.
        model, report = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, **options
        )
        if missing := report["missing_keys"]:
            raise ValueError(f"it has no {min(missing)}")
        return model, transformers.AutoTokenizer.from_pretrained(folder, **options)
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise ValueError(
            f"--calibrate needs a causal language model and its tokenizer, and transformers cannot "
            f"load {source} as one: {cause}. For other models, use nf.checkpoint.collect_hessians"
        ) from error


class HessiansOfText(UserDict[str, Any]):
    """They are collected on first use, so that `convert` can refuse its other arguments at once."""

    def __init__(self, source: Path, text_file: Path, tokens: int, folder: Path) -> None:
        self._text = _read_text(text_file)
        self._source, self._tokens, self._folder = source, tokens, folder

    @cached_property
    def data(self) -> dict[str, Any]:  # type: ignore[override]
        model, tokenizer = _load(self._source)
        batches = windows(model, tokenizer, self._text, self._tokens)
        with tqdm(batches, "calibrating", disable=None, leave=False) as bar:
            hessians = checkpoint.collect_hessians(model, bar, folder=self._folder)
        count, widest = sum(batch.numel() for batch in batches), max(map(len, hessians.values()))
        advice = f"; more would be better, as a layer has {widest:,} inputs" * (count < widest)
        print(f"calibrated on {count:,} tokens{advice}\n")
        return hessians

    def close(self) -> None:
        """Windows cannot delete a file that is mapped."""
        vars(self).pop("data", None)
