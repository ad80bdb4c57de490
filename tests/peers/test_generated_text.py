"""examples/generate_text.py, a whole model in NumPy, agrees with transformers."""

import importlib
from pathlib import Path

import pytest

import narrowfloat as nf
import numpy as np

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

# More tokens than attention takes at once.
PROMPT = " ".join(f"{n}," for n in range(1, 24))


@pytest.mark.filterwarnings("ignore:invalid escape sequence")  # in torchao, which they import
@pytest.mark.parametrize("scheme", [None, "nvfp4"])
def test_logits_and_greedy_text(monkeypatch, tmp_path, scheme):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    example = importlib.import_module("generate_text")
    folder = example.smollm2.folder()
    if scheme:
        nf.checkpoint.convert(folder, tmp_path, scheme)
    weights = nf.checkpoint.load(tmp_path if scheme else folder)
    model = example.Model(weights, example.smollm2.config())
    prompt = example.Tokenizer.from_file(str(folder / "tokenizer.json")).encode(PROMPT).ids
    assert len(prompt) > example.QUERIES_AT_ONCE
    text = list(model.generate(prompt, 8))

    peer = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    for name, weight in weights.items():
        if isinstance(weight, nf.BlockArray):
            peer.get_parameter(name).data = torch.from_numpy(weight.dequantize())
    with torch.inference_mode():
        expected = peer(torch.tensor([prompt + text[:-1]]), logits_to_keep=8).logits[0].numpy()
    assert text == expected.argmax(-1).tolist()

    cache = model.new_cache(len(prompt) + 1)
    logits = [model.logits(prompt, cache), model.logits(text[:1], cache, len(prompt))]
    for ours, theirs in zip(logits, expected[:2], strict=True):
        assert ours.dtype == nf.bf16
        assert np.linalg.norm(ours - theirs) < 0.05 * np.linalg.norm(theirs)
    (tmp_path / "model.safetensors").unlink(missing_ok=True)  # pytest keeps its folders
