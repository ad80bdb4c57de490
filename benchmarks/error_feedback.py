"""Error feedback against llm-compressor's GPTQ, on one layer's projections and the same threads.

Run it as `python -m benchmarks.error_feedback CALIBRATION.txt HELD_OUT.txt`; it shares the cache of
benchmarks.divergence. Both sides factorise the Hessian, visit the columns in order of its falling
diagonal, and round. Our time includes choosing the scales, and theirs does not.
"""

import importlib.util
from collections.abc import Callable
from functools import partial

import torch
from compressed_tensors.quantization import QuantizationArgs, preset_name_to_scheme
from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam

import narrowfloat as nf
import numpy as np

from .divergence import scheme_named, start_trial, trial_parser
from .timing import OURS, Row, measure

_PEER = "llm-compressor"
_PEER_SCHEMES = {
    "nvfp4": preset_name_to_scheme("NVFP4A16", ["Linear"]).weights,
    "int4_32": QuantizationArgs(num_bits=4, group_size=32, strategy="group"),
}


def _gptq(weights: np.ndarray, hessian: np.ndarray, scheme: str) -> Callable[[], torch.Tensor]:
    from llmcompressor.modifiers.gptq.gptq_quantize import quantize_weight

    arguments = _PEER_SCHEMES[scheme].model_copy(update={"actorder": "weight"})
    w, h = torch.from_numpy(weights)[None], torch.from_numpy(hessian)[None]
    low, high = w.unflatten(-1, (-1, arguments.group_size)).aminmax(dim=-1)
    tensor_scale = generate_gparam(low.min(), high.max()) if scheme == "nvfp4" else None
    scales = *calculate_qparams(low, high, arguments, tensor_scale), tensor_scale
    return lambda: quantize_weight(w.clone(), h.clone(), *scales, arguments)[0][0]


def _output_error(weights: np.ndarray, rounded: np.ndarray, hessian: np.ndarray) -> float:
    error = rounded - weights
    return np.sqrt(np.vdot(error @ hessian, error) / np.vdot(weights @ hessian, weights))


def main() -> None:
    parser = trial_parser(__doc__)
    parser.add_argument("--layer", type=int, default=10)
    options = parser.parse_args()
    trial = start_trial(options)
    if not importlib.util.find_spec("llmcompressor"):
        raise SystemExit("this benchmark needs llm-compressor: pip install llmcompressor")
    layer = {w.shape: (n, w) for n, w in trial.projections() if f".{options.layer}." in n}
    print(f"{'':24}{'ours, ms':>9}{'theirs':>8}{'ratio':>7}{'our output error':>18}{'theirs':>8}")
    for scheme in _PEER_SCHEMES:
        for shape, (name, view) in layer.items():
            weights, hessian = view.copy(), trial.hessians[name].copy()
            ours = partial(nf.quantize, weights, scheme_named(scheme), hessian=hessian)
            theirs = _gptq(weights, hessian, scheme)
            results = ours().dequantize(), theirs().numpy()
            errors = [_output_error(weights, rounded, hessian) for rounded in results]
            measure(row := Row("", f"{scheme} {shape}", weights.size, {OURS: ours, _PEER: theirs}))
            print(
                f"{row.label:24}{row.seconds[OURS] * 1e3:9.1f}{row.seconds[_PEER] * 1e3:8.1f}"
                f"{row.ratio(_PEER):7.1f}{errors[0]:18.2%}{errors[1]:8.2%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
