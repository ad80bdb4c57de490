"""transformers loads what `save` writes, and finds the caller's values in it."""

import itertools

import pytest

import narrowfloat as nf
import numpy as np

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytest.importorskip("compressed_tensors")

import small_models  # noqa: E402

UNSIGNED = nf.Scheme(nf.uint4, 32, zero_point=True)
SIGNED = nf.Scheme(np.int8, (1, None), zero_point=True)


@pytest.mark.filterwarnings("ignore:.*different tensor scales")
@pytest.mark.parametrize(
    ("model_type", "schemes", "for_experts"),
    [
        *(("llama", [each], None) for each in ("nvfp4", "int4_group", "fp8_channel", UNSIGNED)),
        ("llama", ["nvfp4", "fp8_block", SIGNED, "mxfp4", "int4_group"], None),
        ("llama", ["int4_group", UNSIGNED], None),
        ("t5", [UNSIGNED], None),
        ("qwen3_moe", ["fp8_channel"], "int4_group"),
        ("qwen2_moe", ["int4_group", UNSIGNED], "fp8_channel"),
        ("mixtral", ["int8_channel", "fp8_channel"], "mxfp4"),
    ],
    ids=str,
)
def test_every_weight(tmp_path, rng, model_type, schemes, for_experts):
    source, target, plain = (tmp_path / name for name in ("source", "target", "plain"))
    model, inputs = small_models.build(model_type)
    model.save_pretrained(source)
    turns = itertools.cycle(schemes)
    mine = {
        name: nf.quantize(
            rng.normal(0, 0.05, weight.shape), for_experts if ".experts." in name else next(turns)
        )
        for name, weight in nf.checkpoint.load(source).items()
        if name.endswith(("_proj.weight", ".q.weight", "w1.weight", "w2.weight", "w3.weight"))
    }
    nf.checkpoint.save(mine, target, like=source)
    nf.checkpoint.save({n: q.dequantize(nf.bf16) for n, q in mine.items()}, plain, like=source)

    found, report = type(model).from_pretrained(target, output_loading_info=True)
    assert not any(report.values()), report
    small_models.output_of(found, inputs)  # which decompresses the weights
    for name, expected in type(model).from_pretrained(plain).named_parameters():
        # They round the scales to bfloat16, and then the products.
        torch.testing.assert_close(
            found.get_parameter(name), expected, rtol=2**-6, atol=0, check_dtype=False
        )


def test_a_model_that_is_dequantised_as_it_loads_takes_one_scheme(tmp_path):
    small_models.build("t5")[0].save_pretrained(tmp_path / "source")
    to = {"q": "int4_group", "*": "fp8_channel"}
    with pytest.raises(ValueError, match="layers in one scheme"):
        nf.checkpoint.convert(tmp_path / "source", tmp_path / "target", to)
