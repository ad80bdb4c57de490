"""What quantising a language model's projections costs: size, KL divergence, and time.

Run it as `python -m benchmarks.divergence CALIBRATION.txt HELD_OUT.txt [ROW ...]`, with two
different texts of ordinary prose. A row is SCHEME:METHOD, a SCHEME alone for all its methods, or
a folder that `narrowfloat convert` wrote. The methods are:

  nearest, search        nf.quantize, with its default scales and with scales="search"
  importance, hessian    nf.quantize, with the Hessian's diagonal and with the whole Hessian
  ggml, ggml-importance  ggml's quantiser, without and with that diagonal

The model runs in float32, with its projections replaced by their dequantised values. A projection
whose rows do not divide into the scheme's blocks is left, and is not counted in the size.
"""

import argparse
import hashlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits
from transformers import AutoModelForCausalLM, AutoTokenizer

import narrowfloat as nf
import numpy as np
from narrowfloat._cli.calibrate import windows
from narrowfloat._scaled.schemes import as_scheme

from . import ggml

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
_CALIBRATION_TOKENS, _HELD_OUT_TOKENS = 6144, 1024
_SCHEMES = ["nvfp4", "mxfp4", "int4_32", "q4_0", "q4_k"]
_OUR_METHODS, _GGML_METHODS = ["nearest", "search", "hessian"], ["ggml", "ggml-importance"]


def scheme_named(name: str) -> nf.Scheme:
    return nf.Scheme(nf.int4, 32, nf.bf16) if name == "int4_32" else as_scheme(name)


def _quantize(weights: np.ndarray, name: str, method: str, hessian: np.ndarray) -> nf.BlockArray:
    importance = hessian.diagonal().copy()
    if method in _GGML_METHODS:
        blocks = ggml.quantize(weights, name, None if method == "ggml" else importance)
        return nf.BlockArray(blocks, None, name)
    options = {
        "nearest": {"scale_rounding": "even"} if name == "mxfp4" else {},  # as in `convert`
        "search": {"scales": "search"},
        "importance": {"hessian": importance},
        "hessian": {"hessian": hessian},
    }
    return nf.quantize(weights, scheme_named(name), **options[method])


def _log_probabilities(model: torch.nn.Module, batches: list[torch.Tensor]) -> torch.Tensor:
    return torch.cat(
        [model(batch, use_cache=False).logits[0].float().log_softmax(-1) for batch in batches]
    )


class Trial:
    """A model, with its Hessians and its own predictions, which are kept in a cache."""

    def __init__(self, name: str, calibration: Path, held_out: Path, cache: Path) -> None:
        texts = [path.read_text("utf-8") for path in (calibration, held_out)]
        cache /= hashlib.sha256(repr((name, texts)).encode()).hexdigest()[:16]
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        tokenizer = AutoTokenizer.from_pretrained(name)
        self._batches = windows(self.model, tokenizer, texts[1], _HELD_OUT_TOKENS)
        if not (cache / "hessians").exists():
            batches = windows(self.model, tokenizer, texts[0], _CALIBRATION_TOKENS)
            nf.checkpoint.collect_hessians(self.model, batches, folder=cache / "hessians")
        if not (cache / "expected.npy").exists():
            np.save(cache / "expected.npy", _log_probabilities(self.model, self._batches).numpy())
        self.hessians = nf.checkpoint.load_hessians(cache / "hessians")
        self._expected = torch.from_numpy(np.load(cache / "expected.npy", mmap_mode="c"))

    def projections(self) -> Iterator[tuple[str, np.ndarray]]:
        """Views of the model's weights, of shape (outputs, inputs)."""
        for path, layer in self.model.named_modules():
            if f"{path}.weight" in self.hessians and layer is not self.model.lm_head:
                weights = layer.weight.detach().numpy()
                yield f"{path}.weight", weights if isinstance(layer, torch.nn.Linear) else weights.T

    def divergence(self, model: torch.nn.Module) -> float:
        found = _log_probabilities(model, self._batches)
        return torch.nn.functional.kl_div(
            found, self._expected, reduction="batchmean", log_target=True
        ).item()

    def measure(self, scheme: str, method: str) -> tuple[int, int, float, float]:
        """The number of matrices, their bytes, the divergence, and the seconds to quantise."""
        originals, size, seconds = [], 0, 0.0
        for name, view in self.projections():
            if view.shape[1] % (scheme_named(scheme).block[-1] or 1) == 0:
                originals.append((view, weights := view.copy()))
                start = time.perf_counter()
                quantized = _quantize(weights, scheme, method, self.hessians[name])
                seconds += time.perf_counter() - start
                size += quantized.nbytes
                view[...] = quantized.dequantize()
        divergence = self.divergence(self.model)
        for view, weights in originals:
            view[...] = weights
        return len(originals), size, divergence, seconds


def trial_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("calibration", type=Path, help="the text for the Hessians")
    parser.add_argument("held_out", type=Path, help="the text for the divergence")
    parser.add_argument("--model", default=SMOLLM2, help="such as openai-community/gpt2")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "divergence"))
    parser.add_argument("--threads", type=int, default=1)
    return parser


def start_trial(options: argparse.Namespace) -> Trial:
    torch.set_grad_enabled(False)
    torch.set_num_threads(options.threads)
    nf.set_num_threads(options.threads)
    threadpool_limits(options.threads)
    return Trial(options.model, options.calibration, options.held_out, options.cache)


def _methods(scheme: str) -> list[str]:
    is_ggml_type = scheme.startswith(("q", "iq")) and ggml.library()
    return _GGML_METHODS + _OUR_METHODS if is_ggml_type else _OUR_METHODS


def main() -> None:
    parser = trial_parser(__doc__)
    parser.add_argument("rows", nargs="*", default=_SCHEMES)
    options = parser.parse_intermixed_args()
    trial = start_trial(options)
    print(f"{'':26}{'matrices':>9}{'MB':>8}{'divergence':>12}{'seconds':>9}")
    for row in options.rows:
        if Path(row, "config.json").exists():
            converted = AutoModelForCausalLM.from_pretrained(row)
            print(f"{row:43}{trial.divergence(converted):12.4f}", flush=True)
            continue
        scheme, _, only = row.partition(":")
        for method in [only] if only else _methods(scheme):
            count, size, divergence, seconds = trial.measure(scheme, method)
            figures = f"{count:9}{size / 1e6:8.1f}{divergence:12.4f}{seconds:9.2f}"
            print(f"{f'{scheme}:{method}':26}{figures}", flush=True)


if __name__ == "__main__":
    main()
