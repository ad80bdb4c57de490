"""A sample of the table of architectures against transformers, and some real models."""

import random

import pytest

import narrowfloat as nf
import numpy as np
from narrowfloat.checkpoint._architectures import table
from narrowfloat.checkpoint._to_compressed_tensors import WRITABLE_PRESETS

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
hub = pytest.importorskip("huggingface_hub")
pytest.importorskip("compressed_tensors")

import architectures  # noqa: E402
import small_models  # noqa: E402

ONCE_MISREAD = ["qwen3_moe", "phimoe", "modernbert", "distilbert", "ctrl", "t5", "vit"]


@pytest.mark.parametrize("model_type", ONCE_MISREAD + random.Random(0).sample(sorted(table()), 12))
def test_every_result_is_equal_or_refused(model_type):
    known, schemes = table()[model_type], random.Random(model_type).sample(WRITABLE_PRESETS, 3)
    with architectures.subject_of(model_type) as subject:
        assert set(subject.describe().linear) == set(known.linear)
        plain, partial = subject.outcomes(known, {"fp8_channel", *schemes})
    assert {*plain.values(), *partial.values()} <= {architectures.EQUAL, architectures.REFUSED}
    if known.linear and "fp8_channel" not in known.misread:
        assert plain["fp8_channel"] == architectures.EQUAL


def test_most_causal_language_models_take_fp8():
    known = [table()[name] for name in small_models.CAUSAL_TYPES if name in table()]
    taking = [each for each in known if each.linear and "fp8_channel" not in each.misread]
    assert len(taking) >= 0.9 * len(small_models.CAUSAL_TYPES)


def translate(folder):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokens = tokenizer("translate English to German: The house is small.", return_tensors="pt")
    return tokenizer.decode(model.generate(**tokens, max_new_tokens=8)[0], skip_special_tokens=True)


@pytest.mark.parametrize("scheme", ["int4_group", "nvfp4"])
def test_a_real_encoder_and_decoder_generate(tmp_path, scheme):
    source = hub.snapshot_download(
        "google/flan-t5-small", allow_patterns=["*.json", "*.safetensors"]
    )
    nf.checkpoint.convert(source, tmp_path, scheme)
    assert translate(tmp_path).startswith("Das Haus ist")
    (tmp_path / "model.safetensors").unlink()  # pytest keeps its folders


def test_a_real_float32_encoder_runs_in_nvfp4(tmp_path):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    source = hub.snapshot_download(name, allow_patterns=["config.json", "model.safetensors"])
    nf.checkpoint.convert(source, tmp_path, "nvfp4")
    tokens = torch.tensor([[101, 1996, 2160, 2003, 2235, 102]])
    with torch.no_grad():
        a, b = (
            transformers.AutoModel.from_pretrained(each)(tokens)[0].float().numpy().ravel()
            for each in (source, tmp_path)
        )
    assert np.corrcoef(a, b)[0, 1] > 0.95
