"""Models that MLX quantises and writes, against what it reads back."""

import json

import pytest

import narrowfloat as nf
import numpy as np

mx = pytest.importorskip("mlx.core")
nn = pytest.importorskip("mlx.nn")
utils = pytest.importorskip("mlx.utils")


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize(
    "own",
    [
        *({"bits": bits, "group_size": 32} for bits in (2, 3, 4, 5, 6, 8)),
        *({"mode": mode} for mode in ("mxfp4", "mxfp8", "nvfp4")),
    ],
    ids=str,
)
def test_layers(tmp_path, own, dtype):
    mx.random.seed(0)
    model = nn.Sequential(nn.Embedding(10, 128), nn.Linear(128, 24))
    model.set_dtype(getattr(mx, dtype))
    settings = {"group_size": 64, "bits": 4, "layers.1": own}
    nn.quantize(model, 64, 4, class_predicate=lambda path, _: settings.get(path, True))
    tensors = dict(utils.tree_flatten(model.parameters()))
    mx.save_safetensors(str(tmp_path / "model.safetensors"), tensors, {"format": "mlx"})
    (tmp_path / "config.json").write_text(json.dumps({"quantization": settings}))

    loaded = nf.checkpoint.load(tmp_path)
    assert list(loaded) == ["layers.0.weight", "layers.1.bias", "layers.1.weight"]
    for number, layer in enumerate(model.layers):
        planes = [layer.scales, layer.get("biases")]
        if layer.mode == "affine":  # MLX would round each product to the scales' dtype
            planes = [each.astype(mx.float32) for each in planes]
        theirs = mx.dequantize(
            layer.weight, *planes, layer.group_size, layer.bits, layer.mode, dtype=mx.float32
        )
        np.testing.assert_array_equal(loaded[f"layers.{number}.weight"].dequantize(), theirs)
