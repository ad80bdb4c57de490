import gc

import pytest
from oracle import BUILTIN, assert_same

import narrowfloat as nf
import numpy as np

torch = pytest.importorskip("torch")
safetensors_torch = pytest.importorskip("safetensors.torch")

SHARED = [model for name, model in BUILTIN.items() if hasattr(torch, name)]


class OnlyDlpack:
    def __init__(self, tensor):
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__


@pytest.mark.parametrize("model", SHARED, ids=repr)
@pytest.mark.parametrize("wrap", [lambda tensor: tensor, OnlyDlpack])
def test_both_ways_with_no_copy(model, wrap):
    x = model.everything.reshape(16, -1).T[::2]
    tensor = nf.to_torch(x)
    assert tensor.dtype == getattr(torch, model.name)
    assert_same(tensor.double().numpy(), model.decode(x))
    back = nf.asarray(wrap(tensor))
    assert (back.dtype.type, back.strides, back.ctypes.data) == (
        x.dtype.type,
        x.strides,
        x.ctypes.data,
    )


def test_owners_stay_alive():
    x = nf.asarray(torch.ones(1 << 22, dtype=torch.bfloat16))
    tensor = nf.to_torch(np.ones(1 << 22, nf.bf16))
    gc.collect()
    assert x.sum() == tensor.sum().item() == 1 << 22
    assert nf.asarray(tensor[0]).shape == nf.to_torch(x[0]).shape == ()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nf.asarray(torch.ones(1, requires_grad=True)), r"detach\(\)"),
        (lambda: nf.asarray(torch.ones(1, device="meta")), r"on meta; move it with tensor.cpu\(\)"),
        (lambda: nf.asarray(torch.ones(1).to_sparse()), "to_dense"),
        (
            lambda: nf.asarray(torch.ones(1, dtype=torch.uint8).view(torch.float4_e2m1fn_x2)),
            "nf.unpack",
        ),
        (lambda: nf.to_torch(np.ones(1, nf.float8_e3m4)), "torch has no float8_e3m4; convert"),
        (lambda: nf.to_torch(np.ones(2, nf.bf16)[::-1]), "negative strides"),
    ],
)
def test_errors_say_what_to_do(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("model", SHARED, ids=repr)
@pytest.mark.parametrize("source", [np.float32, np.float64])
@pytest.mark.usefixtures("quietly")
def test_the_documented_options_reproduce_to(model, source):
    x = model.boundaries(source)
    if model.name == "float8_e8m0fnu":
        x = x[x.astype(np.float32) >= 2.0**-126]
    ours = nf.cast(x.astype(np.float32), model.type, saturate=model.name == "float8_e4m3fn")
    theirs = nf.asarray(torch.from_numpy(x).to(getattr(torch, model.name)))
    assert_same(model.decode(ours), model.decode(theirs), [x])


def test_flush_to_zero_left_on_changes_nothing(rng):
    def results():
        tiny = nf.from_bits(rng_codes, nf.bf16)
        ones = np.ones((20, 100), nf.bf16)
        return [
            r.tobytes()
            for r in (
                tiny + tiny,
                tiny.astype(float),
                wide.astype(nf.bf16),
                np.sqrt(tiny),
                tiny.sum(),
                tiny[0] * 2,
                tiny > 0,
                ones @ tiny.reshape(100, -1),
                tiny.astype(nf.float8_e8m0fnu),
                nf.quantize(wide, "mxfp4").dequantize(),
            )
        ]

    rng_codes = rng.integers(1, 0x80, 2_000_000, np.uint16)
    wide = (rng_codes.astype(np.uint32) << 16).view(np.float32)
    expected = results()
    assert torch.set_flush_denormal(True)
    try:
        assert results() == expected
        assert np.float32(1e-40) * np.float32(1) == 0  # and the caller's mode is still on
    finally:
        torch.set_flush_denormal(False)


def test_safetensors_torch_opens_ours_and_we_open_its(tmp_path):
    tensors = {model.name: model.everything for model in SHARED}
    blocks = nf.quantize(np.ones(32), "mxfp4")
    nf.safetensors.save_file(
        tensors | {"blocks": blocks, "fp4": np.ones((2, 2), nf.float4_e2m1fn)}, tmp_path / "ours"
    )
    opened = safetensors_torch.load_file(tmp_path / "ours")
    safetensors_torch.save_file(opened, tmp_path / "theirs")
    back = nf.safetensors.load_file(tmp_path / "theirs")
    for name, x in tensors.items():
        assert opened[name].dtype == getattr(torch, name)
        assert nf.asarray(opened[name]).tobytes() == back[name].tobytes() == x.tobytes()
    assert back["fp4"].tolist() == [[1, 1], [1, 1]]


def test_a_real_model_loads_with_torchs_bits(smollm2):
    ours, theirs = nf.safetensors.load_file(smollm2), safetensors_torch.load_file(smollm2)
    assert len(ours) == 272
    assert all(torch.equal(nf.to_torch(ours[name]), tensor) for name, tensor in theirs.items())
