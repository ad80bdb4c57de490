"""What other libraries need of a model, beside its linear layers, survives `convert`."""

import json
import re
from pathlib import Path

import pytest

import narrowfloat as nf
import numpy as np


def test_minilm_gives_the_same_similarity(tmp_path):
    hub = pytest.importorskip("huggingface_hub")
    library = pytest.importorskip("sentence_transformers")
    source = hub.snapshot_download(
        "sentence-transformers/all-MiniLM-L6-v2",
        allow_patterns=["*.json", "*.txt", "model.safetensors"],
    )
    nf.checkpoint.convert(source, tmp_path, "bfloat16")

    def products(folder):
        model = library.SentenceTransformer(str(folder), device="cpu")
        vectors = model.encode(
            ["A cat sits on the mat.", "A kitten rests on a rug.", "Tax is due."]
        )
        return vectors @ vectors.T

    np.testing.assert_allclose(products(tmp_path), products(source), atol=0.01)
    (tmp_path / "model.safetensors").unlink()  # pytest keeps its folders


def test_no_parameter_in_transformers_is_taken_for_an_activations_scale(tmp_path):
    models = Path(pytest.importorskip("transformers").__file__).parent / "models"
    parameter = re.compile(r"self\.(\w*(?:scale|zero_point)\w*) = (?:torch\.)?nn\.Parameter")
    names = {
        f"attn.{name}"
        for path in models.glob("*/modeling_*.py")
        for name in parameter.findall(path.read_text("utf-8"))
    }
    assert "attn.correct_output_scale" in names
    tensors = dict.fromkeys(names, np.float32(1))
    tensors["attn.fc.weight"] = np.ones((8, 64), nf.float8_e4m3fn)
    tensors["attn.fc.weight_scale"] = np.float32(2)
    source = tmp_path / "source"
    source.mkdir()
    nf.safetensors.save_file(tensors, source / "model.safetensors")
    settings = {"quant_method": "fp8", "kv_cache_scheme": "static"}
    (source / "config.json").write_text(json.dumps({"quantization_config": settings}))
    nf.checkpoint.convert(source, tmp_path / "target", "float32")
    assert nf.checkpoint.load(tmp_path / "target").keys() == {*names, "attn.fc.weight"}
