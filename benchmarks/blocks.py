"""Block-scaled arrays, against torchao and against the same steps in torch."""

from collections.abc import Iterator
from functools import partial

import torch

import narrowfloat as nf

from .operands import Operand
from .timing import Row


def _in_blocks(tensor: torch.Tensor, block: tuple[int, ...]) -> torch.Tensor:
    return tensor.view(-1, block[0], tensor.shape[1] // block[1], block[1])


def _quantize_in_torch(x: torch.Tensor, scheme: nf.Scheme) -> tuple[torch.Tensor, torch.Tensor]:
    blocks = _in_blocks(x, scheme.block_shape(x.shape))
    is_float = scheme.element == nf.float8_e4m3fn
    scales = blocks.abs().amax((1, 3), keepdim=True).float() / (
        scheme.largest + 0.5 * (not is_float)
    )
    scaled = blocks / scales
    if is_float:
        return scaled.clamp_(-448, 448).to(torch.float8_e4m3fn), scales
    codes = scaled.round_().clamp_(-scheme.largest - 1, scheme.largest).to(torch.int8)
    return codes if scheme.bits == 8 else codes[..., ::2] & 15 | codes[..., 1::2] << 4, scales


def _dequantize_in_torch(
    codes: torch.Tensor, scales: torch.Tensor, bits: int, dtype: torch.dtype
) -> torch.Tensor:
    if bits == 4:
        codes = torch.stack([codes << 4 >> 4, codes >> 4], -1).flatten(-2)
    return codes.float().mul_(scales).to(dtype)


def _float_scales(size: int) -> Iterator[Row]:
    columns = 1024 if size >= 1 << 17 else 128
    shape = (max(size // columns // 128, 1) * 128, columns)
    for scheme in ("fp8_tensor", "fp8_channel", "fp8_block", "int8_channel", "int4_group"):
        for name in ("float32", "bfloat16"):
            x = Operand.normal(shape, name)
            ours = nf.quantize(x.ours, scheme)
            calls = {
                "ours": partial(nf.quantize, x.ours, scheme),
                "torch": partial(_quantize_in_torch, x.torch, ours.scheme),
            }
            yield Row("float scales", f"{name} to {scheme}", x.ours.size, calls)
            theirs = *calls["torch"](), ours.scheme.bits, x.torch.dtype
            calls = {
                "ours": partial(ours.dequantize, x.ours.dtype),
                "torch": partial(_dequantize_in_torch, *theirs),
            }
            yield Row("float scales", f"{scheme} to {name}", x.ours.size, calls)


def quantization(size: int) -> Iterator[Row]:
    yield from _float_scales(size)
    yield from _mx_and_nvfp4(size)
    yield _swizzle(size)


def _swizzle(size: int) -> Row:
    from torchao.prototype.mx_formats.utils import to_blocked  # slow to import

    q = nf.quantize(Operand.normal((max(size // 1024, 1), 1024), "float32").ours, "nvfp4")
    calls = {"ours": q.swizzled_scales, "torchao": partial(to_blocked, nf.to_torch(q.scales))}
    return Row("swizzled scales", "nvfp4", q.size, calls)


def _mx_and_nvfp4(size: int) -> Iterator[Row]:
    from torchao.prototype.mx_formats import mx_tensor, nvfp4_tensor  # slow to import

    def to_nvfp4(tensor: torch.Tensor) -> object:
        scale = nvfp4_tensor.per_tensor_amax_to_scale(tensor.abs().max())
        return nvfp4_tensor.NVFP4Tensor.to_nvfp4(tensor, per_tensor_scale=scale)

    def to_mx(element: object) -> partial:
        return partial(mx_tensor.MXTensor.to_mx, elem_dtype=element, block_size=32)

    shape = (max(size // 1024, 1), min(-(-size // 32) * 32, 1024))
    for scheme, group, in_torchao in [
        ("mxfp4", "MXFP4, NVFP4", to_mx(torch.float4_e2m1fn_x2)),
        ("nvfp4", "MXFP4, NVFP4", to_nvfp4),
        ("mxfp6_e2m3", "MXFP6", to_mx("fp6_e2m3")),
        ("mxfp8_e4m3", "MXFP8", to_mx(torch.float8_e4m3fn)),
    ]:
        for name in ("float32", "bfloat16"):
            x = Operand.normal(shape, name)
            calls = {
                "ours": partial(nf.quantize, x.ours, scheme),
                "torchao": partial(in_torchao, x.torch),
            }
            ours, theirs = (call() for call in calls.values())
            yield Row(group, f"{name} to {scheme}", x.ours.size, calls)
            calls = {
                "ours": partial(ours.dequantize, x.ours.dtype),
                "torchao": partial(theirs.dequantize, x.torch.dtype),
            }
            yield Row(group, f"{scheme} to {name}", x.ours.size, calls)
