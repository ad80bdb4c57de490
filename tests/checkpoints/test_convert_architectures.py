"""Which layers `convert` chooses, and what it refuses. tests/peers asks transformers itself."""

import pytest
from test_convert import config_of, is_ignored, save

import narrowfloat as nf
import numpy as np
from narrowfloat._cli import main
from narrowfloat.checkpoint import convert, load

LAYER = "model.layers.0."
SQUARE = (128, 128)


@pytest.fixture
def run(tmp_path, rng):
    """Converts a model that has weights of these shapes, or these tensors."""

    def converted(model_type, layers, to, **options):
        tensors = {
            name + ".weight" * isinstance(each, tuple): (
                rng.normal(size=each).astype(nf.bf16) if isinstance(each, tuple) else each
            )
            for name, each in layers.items()
        }
        source = tmp_path / f"source{len(list(tmp_path.iterdir()))}"
        save(source, tensors, {"model_type": model_type} if model_type else {})
        converted.source, converted.target = source, source.with_suffix(".out")
        try:
            return convert(source, converted.target, to, **options)
        except ValueError:
            assert not converted.target.exists()
            raise

    return converted


def experts(width, names=("gate_proj", "up_proj", "down_proj"), parent="mlp"):
    shapes = (width, 128), (width, 128), (128, width)
    return {f"{LAYER}self_attn.q_proj": SQUARE} | {
        f"{LAYER}{parent}.experts.{k}.{name}": shape
        for k in range(2)
        for name, shape in zip(names, shapes, strict=True)
    }


@pytest.mark.parametrize(
    ("width", "to", "keep", "message"),
    [
        (192, "int4_group", (), r"rows of 192 .* unless all its experts are.* choose fp8_channel"),
        (128, "mxfp4", "down_proj", r"kept on request.* choose fp8_channel"),
        (128, "nvfp4", (), "misread .* qwen3_moe model in nvfp4; choose fp8_channel"),
        (128, "nvfp4", "experts", "choose fp8_channel"),
        (128, "fp8_channel", "experts.0", "convert both, or neither"),
        (128, "fp8_channel", "up_proj", "convert both, or neither"),
    ],
)
def test_experts_that_would_be_misread_are_refused(run, width, to, keep, message):
    with pytest.raises(ValueError, match=message):
        run("qwen3_moe", experts(width), to, keep=keep)
    assert len(run("qwen3_moe", experts(width), "fp8_channel").errors) == 7


def test_a_layer_is_ignored_under_the_name_that_the_loader_gives_it(run):
    layers = experts(128, ("w1", "w3", "w2"), "block_sparse_moe")
    run("phimoe", layers | {f"{LAYER}block_sparse_moe.gate": (2, 128)}, "fp8_channel")
    assert is_ignored(f"{LAYER}mlp.router", run.target)
    layers = {f"vit.encoder.layer.{k}.attention.attention.query": SQUARE for k in range(2)}
    run("vit", layers, "fp8_channel", keep="layer.1")
    assert [is_ignored(f"vit.layers.{k}.attention.q_proj", run.target) for k in (0, 1)] == [0, 1]


@pytest.mark.parametrize(
    ("model_type", "linear", "stored", "tied"),
    [
        ("modernbert", "model.layers.0.attn.Wo", "model.embeddings.tok_embeddings", "decoder"),
        (
            "distilbert",
            "distilbert.transformer.layer.0.ffn.lin1",
            "vocab_projector",
            "vocab_projector",
        ),
        ("ctrl", "transformer.h.0.ffn.0", "transformer.w", "lm_head"),
    ],
)
def test_embeddings_and_tied_heads_are_left(run, model_type, linear, stored, tied):
    done = run(model_type, {linear: SQUARE, stored: SQUARE}, "fp8_channel")
    assert list(done.errors) == [f"{linear}.weight"]
    assert is_ignored(tied, run.target)


@pytest.mark.parametrize(("to", "dtype"), [("nvfp4", "bfloat16"), ("int4_group", "float32")])
def test_the_configuration_states_a_dtype(run, to, dtype):
    run("t5", {"encoder.block.0.layer.0.SelfAttention.q.weight": np.ones(SQUARE, np.float32)}, to)
    assert config_of(run.target)["dtype"] == dtype
    assert config_of(run.target)["quantization_config"]["dequantize"]


def test_an_unknown_architecture_needs_its_layers_named(run, tmp_path, capsys):
    layers = {"a.mix": SQUARE, "a.table": SQUARE, "a.router": SQUARE}
    with pytest.raises(ValueError, match=r"'brand_new'.*only= \(--only\)"):
        run("brand_new", layers, "mxfp4")
    assert len(run("brand_new", layers, "float16").errors) == 3
    assert len(run(None, layers, "mxfp4").errors) == 2
    done = run("brand_new", layers, "mxfp4", only=["mix", "router"])
    assert done.left == {"a.router.weight": "router", "a.table.weight": "not asked for"}
    assert is_ignored("a.table", run.target)
    words = ["convert", str(run.source), str(tmp_path / "other"), "--to", "mxfp4"]
    assert (main(words), main([*words, "--only", "mix"])) == (2, 0)
    assert "1 tensors converted" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["mlp.expert_bias", "mlp.gate.e_score_correction_bias"])
def test_a_routers_bias_is_not_rounded(run, name):
    bias = np.float32([5.001, 5.004, 5.008])
    assert run(None, {name: bias}, "bfloat16").left == {name: "router"}
    np.testing.assert_array_equal(load(run.target)[name], bias, strict=True)


def test_float32_that_is_meant_stays(run):
    wide = np.full(SQUARE, 1.001, np.float32)
    done = run(None, {"a": (512, 512), "decay": wide}, "float16")
    assert done.left == {"decay": "the model keeps it in float32"}
    layers = {f"block.0.DenseReluDense.{name}.weight": wide for name in ("wi", "wo")}
    assert list(run("t5", layers, "float16").left) == ["block.0.DenseReluDense.wo.weight"]
    assert not run("t5", layers, "bfloat16").left


@pytest.mark.parametrize(
    "names",
    [
        ("in_proj_qkv", "in_proj_z"),
        ("in_proj_b", "in_proj_a"),
        ("wq_a", "wkv_a"),
        ("wq_a", "wkv"),
        ("q_a_proj", "kv_a_proj_with_mqa"),
        ("w1", "w3"),
        ("query", "value"),
    ],
    ids=str,
)
def test_nvfp4_siblings_that_read_one_input_share_a_tensor_scale(run, names):
    sizes = dict(zip([*names, "o_proj"], (1, 4, 16), strict=True))
    run(None, {f"a.{n}.weight": np.full(SQUARE, s, nf.bf16) for n, s in sizes.items()}, "nvfp4")
    scales = [load(run.target)[f"a.{name}.weight"].tensor_scale * 6 * 224 for name in sizes]
    assert scales == pytest.approx([4, 4, 16])


def test_blocks_can_be_told_from_the_number_of_scales(run):
    def blocks():
        weights = [w for w in load(run.target).values() if isinstance(w, nf.BlockArray)]
        inferred = {tuple(np.floor_divide(w.shape, w.scales.shape)) for w in weights}
        assert inferred == {w.scheme.block for w in weights}
        return inferred

    layers = {"a.q": (192, 128), "a.k": SQUARE, "b.up": (1024, 128)}
    assert list(run(None, layers, "fp8_block").errors) == ["b.up.weight"]
    assert blocks() == {(128, 128)}
    assert len(run(None, {"a.q": (192, 128), "a.k": SQUARE}, "fp8_block").errors) == 2
    assert blocks() == {(64, 64)}
    with pytest.raises(ValueError, match="side of 192"):
        run(None, {"a.q": (192, 128)}, nf.Scheme(nf.float8_e4m3fn, (128, 128), nf.bf16))
