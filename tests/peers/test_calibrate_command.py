"""`narrowfloat convert --calibrate`, on a tiny Llama."""

import sys
import tempfile

import pytest

import narrowfloat as nf
import numpy as np
from narrowfloat._cli import main

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

TEXT = "The café opens at nine, and shuts when the bread is gone.\nNobody minds the wait.\n" * 4
QUERY = "model.layers.0.self_attn.q_proj.weight"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=256,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=100,
    )
    transformers.LlamaForCausalLM(config).bfloat16().save_pretrained(folder)
    by_byte = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    vocabulary = {letter: i for i, letter in enumerate(sorted(by_byte.alphabet()))}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer = by_byte
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return folder


@pytest.fixture
def convert(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "text").write_bytes(TEXT.encode())
    return lambda words: main(["convert", str(source), *words.split()])


def query(folder):
    return nf.checkpoint.load(folder)[QUERY].dequantize(np.float32)


def test_calibration_lowers_the_error_of_a_layers_output(source, convert, tmp_path, capsys):
    assert convert("calibrated --to nvfp4 --calibrate text --tokens 250") == 0
    printed = capsys.readouterr().out
    assert "calibrated on 250 tokens\n" in printed and "error of the output" in printed
    assert convert("plain --to nvfp4") == 0
    assert not list(tmp_path.glob("**/*.npy"))

    model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32).model
    ids = transformers.AutoTokenizer.from_pretrained(source)(TEXT, return_tensors="pt").input_ids
    x = model.layers[0].input_layernorm(model.embed_tokens(ids[0])).detach().numpy()
    weight = model.layers[0].self_attn.q_proj.weight.detach().numpy()
    calibrated, plain = (np.linalg.norm(x @ (query(f) - weight).T) for f in ("calibrated", "plain"))
    assert calibrated < 0.7 * plain


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_kept_hessians_and_windows_text_give_the_same_bits(convert, tmp_path, capsys, encoding):
    (tmp_path / "windows").write_text(TEXT, encoding, newline="\r\n")
    assert convert("a --to mxfp4 --calibrate text --hessians kept") == 0
    assert convert("b --to mxfp4 --hessians kept") == 0
    assert convert("c --to mxfp4 --calibrate windows") == 0
    assert capsys.readouterr().out.count(f"on {len(TEXT.encode()) - 1} tokens\n") == 2
    np.testing.assert_array_equal(query("a"), query("b"))
    np.testing.assert_array_equal(query("a"), query("c"))


@pytest.mark.filterwarnings("default:there is no Hessian")
def test_a_warning_is_one_line(convert, capsys):
    nf.safetensors.save_file({QUERY: np.eye(64, dtype=np.float32)}, "one.safetensors")
    assert convert("out --to nvfp4 --hessians one.safetensors") == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("narrowfloat: there is no Hessian for 6 of the weights")


def test_patterns_groups_and_zero_points(convert):
    assert convert("out --to int4_group --to q_proj=FP8_channel --group-size 32 --zero-point") == 0
    tensors = nf.checkpoint.load("out")
    assert tensors[QUERY].scheme.element == nf.float8_e4m3fn
    key = tensors[QUERY.replace("q_proj", "k_proj")].scheme
    assert (key.bits, key.block, key.zero_point) == (4, (32,), True)


def test_the_largest_value_can_give_the_scale(source, convert):
    assert convert("out --to mxfp4 --scales largest") == 0
    expected = nf.quantize(nf.checkpoint.load(source)[QUERY], "mxfp4", scale_rounding="even")
    np.testing.assert_array_equal(query("out"), expected.dequantize(np.float32))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("out --to nvfp4 --calibrate absent", "absent"),
        ("out --to nvfp4 --calibrate blank", "blank is empty"),
        ("out --to nvfp4 --calibrate binary", "binary is not plain text"),
        ("out --to nvfp4 --calibrate text --tokens 0", "--tokens must be positive"),
        ("out --to nvfp4 --calibrate text --hessians out/kept", "inside the source or the target"),
        ("out --to nvfp4 --calibrate text --keep absent", "absent"),
        ("out --to nvfp5 --calibrate text", "nvfp5"),
        (". --to nvfp4 --calibrate text", "not empty"),
        ("out --to nvfp4 --tokens 9", "needs --calibrate"),
        ("out --to nvfp4 --zero-point", "need --to int4_group"),
        ("out --to int4_group --group-size 0", "must be positive"),
    ],
)
def test_bad_arguments_are_refused_before_calibration(convert, tmp_path, capsys, words, message):
    (tmp_path / "blank").write_bytes(b" \r\n")
    (tmp_path / "binary").write_bytes(np.random.default_rng(0).bytes(4000))
    assert convert(words) == 2
    printed = capsys.readouterr()
    assert message in printed.err and not printed.out
    assert not (tmp_path / "out").exists()


def test_a_model_that_transformers_cannot_load(convert, capsys):
    nf.safetensors.save_file({"fc.weight": np.ones((8, 64), nf.bf16)}, "fc.safetensors")
    assert main(["convert", "fc.safetensors", "out", "--to", "nvfp4", "--calibrate", "text"]) == 2
    assert "needs a causal language model" in capsys.readouterr().err


def test_the_missing_extra_is_named(convert, monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "narrowfloat._cli.calibrate", raising=False)
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert convert("out --to nvfp4 --calibrate text") == 2
    assert "needs the transformers extra" in capsys.readouterr().err
