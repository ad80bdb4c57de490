"""transformers loads what `convert` writes, and finds our values in it."""

import importlib
from pathlib import Path

import pytest

import narrowfloat as nf
import numpy as np

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytest.importorskip("compressed_tensors")

Model = transformers.AutoModelForCausalLM
SCHEMES = ["fp8_channel", "fp8_block", "int4_group", "mxfp4", "nvfp4"]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return importlib.import_module("convert_model")


def loaded_whole(folder):
    model, report = Model.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    return model


def with_our_arrays(source, converted):
    model = Model.from_pretrained(source)
    for name, weight in nf.checkpoint.load(converted).items():
        if isinstance(weight, nf.BlockArray):
            model.get_parameter(name).data = nf.to_torch(weight.dequantize(nf.bf16))
    return model


@pytest.mark.parametrize("scheme", SCHEMES)
def test_perplexity_of_smollm2(tmp_path, example, scheme):
    source = example.smollm2.folder()
    done = nf.checkpoint.convert(source, tmp_path, scheme)
    # Only down_proj's rows divide into groups of 128.
    assert len(done.errors) == (30 if scheme == "int4_group" else 210)
    tokens = example.tokens_of(tmp_path, 48)
    ours = example.perplexity(with_our_arrays(source, tmp_path), tokens)
    assert example.perplexity(loaded_whole(tmp_path), tokens) == pytest.approx(ours, rel=0.02)
    assert ours < 2 * example.perplexity(Model.from_pretrained(source), tokens)
    (tmp_path / "model.safetensors").unlink()  # pytest keeps its folders


@pytest.mark.parametrize(
    "scheme", [*SCHEMES, "fp8_tensor", "int8_channel", "mxfp8_e4m3", nf.Scheme(nf.int4, 32)]
)
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_every_weight_of_a_small_model(tmp_path, scheme, dtype):
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=64, hidden_size=128, intermediate_size=160, num_hidden_layers=1
    )
    Model.from_config(config, dtype=dtype).save_pretrained(tmp_path / "source")
    nf.checkpoint.convert(
        tmp_path / "source", tmp_path / "target", scheme, keep="o_proj", shard_size=50_000
    )
    model = loaded_whole(tmp_path / "target")
    model(torch.tensor([[1, 2]]))  # which decompresses the weights
    for name, ours in nf.checkpoint.load(tmp_path / "target").items():
        theirs = model.get_parameter(name).detach().float().numpy()
        # They round to bfloat16 twice, or to float16, whose subnormals are 2**-24 apart.
        np.testing.assert_allclose(theirs, ours.astype(np.float32), 2**-7, 2**-25, err_msg=name)


def test_example(example, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["convert_model.py", "int4_group"])
    example.main()
    name, megabytes, tensors, *_ = capsys.readouterr().out.splitlines()[-1].split()
    assert (name, megabytes, tensors) == ("int4_group", "229.6", "30")
