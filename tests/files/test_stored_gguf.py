"""A GGUF file that a release wrote, which must never be rewritten."""

from pathlib import Path

import narrowfloat as nf
import numpy as np

PATH = Path(__file__).parents[1] / "stored" / "converted.gguf"


def test_it_opens():
    up, down, embedding, norm = nf.checkpoint.load(PATH).values()
    assert (up.scheme, down.scheme, embedding.dtype) == ("q4_0", "q4_k", nf.bf16)
    assert up.dequantize().tolist() == [[*range(-8, 8)] * 2] * 2
    np.testing.assert_allclose(down.dequantize(), [[*range(16)] * 16] * 2, atol=0.01)
    assert (embedding.tolist(), norm.tolist()) == ([[1.5], [-2.25]], [1, 2, 3])
    assert nf.checkpoint.load_metadata(PATH) == {
        "general.architecture": "llama",
        "tokenizer.ggml.tokens": ["yes", "no"],
        "general.file_type": 14,
        "general.quantization_version": 2,
    }


def test_saving_it_changes_no_byte(tmp_path):
    nf.checkpoint.save(nf.checkpoint.load(PATH), tmp_path / "copy.gguf", like=PATH)
    assert (tmp_path / "copy.gguf").read_bytes() == PATH.read_bytes()
