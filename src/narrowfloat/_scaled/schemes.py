"""How an array is scaled, and the schemes that have names."""

import functools
import importlib
import operator
from collections.abc import Sequence
from typing import Any, Self, TypeAlias

from numpy.typing import DTypeLike

import numpy as np

from .. import _narrowfloat
from .._exchange.packing import packed_bytes
from .._rounding.cast import require_choice
from .._rounding.suspension import ignores_rounding
from .._types.families import bits_of, our_type
from .._types.formats import as_dtype, layout_of, twin
from .._types.iinfo import iinfo

Block: TypeAlias = tuple[int | None, ...]

_POWERS = "float8_e8m0fnu"
# The element, the block and the scale.
_PRESETS: dict[str, tuple[str, Block, str]] = {
    "mxfp8_e4m3": ("float8_e4m3fn", (32,), _POWERS),
    "mxfp8_e5m2": ("float8_e5m2", (32,), _POWERS),
    "mxfp6_e2m3": ("float6_e2m3fn", (32,), _POWERS),
    "mxfp6_e3m2": ("float6_e3m2fn", (32,), _POWERS),
    "mxfp4": ("float4_e2m1fn", (32,), _POWERS),
    "mxint8": ("int8", (32,), _POWERS),
    "nvfp4": ("float4_e2m1fn", (16,), "float8_e4m3fn"),
    "fp8_tensor": ("float8_e4m3fn", (None, None), "float32"),
    "fp8_channel": ("float8_e4m3fn", (1, None), "float32"),
    "fp8_block": ("float8_e4m3fn", (128, 128), "float32"),
    "int8_channel": ("int8", (1, None), "float32"),
    "int4_group": ("int4", (128,), "float32"),
}
# The layouts whose blocks hold their own scales, with the dtypes nearest to their codes and scales.
_INTERLEAVED: dict[str, tuple[str, str]] = {
    **dict.fromkeys(["q4_0", "q3_k", "iq3_xxs", "iq3_s", "iq4_nl", "iq4_xs"], ("int4", "float16")),
    **dict.fromkeys(["q4_1", "q4_k"], ("uint4", "float16")),
    **dict.fromkeys(["q5_0", "q6_k", "q8_0"], ("int8", "float16")),
    **dict.fromkeys(["q5_1", "q5_k"], ("uint8", "float16")),
    **dict.fromkeys(["iq1_s", "iq1_m", "iq2_xxs", "iq2_xs", "iq2_s"], ("int2", "float16")),
    **dict.fromkeys(["tq1_0", "tq2_0"], ("int2", "float16")),
    "q2_k": ("uint2", "float16"),
    "gguf_mxfp4": ("float4_e2m1fn", _POWERS),
    "gguf_nvfp4": ("float4_e2m1fn", "float8_e4m3fn"),
}


def _as_ours(dtype: DTypeLike) -> np.dtype[Any]:
    given = as_dtype(dtype)
    return np.dtype(our_type(given) or given.type)


def _checked_element(dtype: DTypeLike) -> np.dtype[Any]:
    element = _as_ours(dtype)
    is_small_integer = issubclass(element.type, np.integer) and element.itemsize == 1
    if not is_small_integer and not twin(element):
        raise TypeError(
            f"element must be a narrow float, a narrow integer, int8 or uint8; got {element}"
        )
    return element


def can_scale(dtype: np.dtype[Any]) -> bool:
    if not twin(dtype):
        return dtype.type is np.float32
    layout = layout_of(dtype)
    has_fractions = layout.mantissa_bits > 0 and layout.bits >= 8 and layout.nan != "none"
    return has_fractions or dtype.type.__name__ == _POWERS


def _checked_scale(dtype: DTypeLike) -> np.dtype[Any]:
    if not can_scale(scale := _as_ours(dtype)):
        raise TypeError(
            f"scale must be float32, or a format of 8 or 16 bits that has a NaN; got {scale}"
        )
    return scale


def _checked_block(block: int | Sequence[int | None] | None) -> Block:
    given = block if isinstance(block, Sequence | np.ndarray) else [block]
    extents = tuple(None if each is None else operator.index(each) for each in given)
    if not extents or any(each is not None and not 0 < each < 2**63 for each in extents):
        raise ValueError(
            f"block must hold positive lengths below 2**63, or None for an axis; got {block!r}"
        )
    return extents


def _own_bits(element: np.dtype[Any]) -> int:
    return 16 if element.itemsize == 2 else bits_of(element)


def _checked_bits(element: np.dtype[Any], bits: int | None) -> int | None:
    """None if the elements take their dtype's own bits."""
    if bits is None or (bits := operator.index(bits)) == _own_bits(element):
        return None
    if element.type not in (np.int8, np.uint8) or not 0 < bits < 8:
        raise ValueError(f"bits must be 1 to 8, and needs int8 or uint8; got {bits} for {element}")
    return bits


def _describe(element: str, block: Block, scale: str, **options: int) -> str:
    while len(block) > 1 and block[0] == 1:
        block = block[1:]
    keywords = "".join(f", {name}={value}" for name, value in options.items())
    return f"Scheme({element}, {block}, {scale}{keywords})"


_NAMES = {_describe(*preset): name for name, preset in _PRESETS.items()}


@ignores_rounding
class Scheme(str):
    """How a `BlockArray` is scaled: a value is `(element - zero point) * scale + bias`.

    A scheme is also a string. That is the preset's name if there is one, so that
    `q.scheme == "mxfp4"` works. It has its parameters as attributes.

    Parameters
    ----------
    element : dtype
        One of narrowfloat's floats or integers, or int8 or uint8.
    block : int or sequence of int or None
        The shape, over the array's last axes, of the elements that share a scale. None stands for
        a whole axis. Blocks at the end of an axis may be short.
    scale : dtype, default np.float32
        float32, or a format of 16 or 8 bits. float8_e8m0fnu gives powers of two, as in MX. Other
        scales of 8 bits are multiplied by a float32 for the whole array, as in NVFP4.
    zero_point : bool, default False
        Whether each block has a zero point. It needs integer elements, and scales of 16 or 32 bits.
    bits : int, optional
        The bits that an element takes, if it is an int8 or a uint8 that is stored in fewer.
    bias : bool, default False
        Whether each block has a bias, in the scales' dtype.
    codebook : bool, default False
        Whether the array has a table that gives each code's element, as in NF4.
    reordered : bool, default False
        Whether the array has a table that says which block each position along the last axis is
        in. This and the three options before it need elements of at most 8 bits, and scales of 16
        or 32 bits. `nf.quantize` does not take them.

    Raises
    ------
    TypeError
        If `element` or `scale` is another dtype.
    ValueError
        If `block` is not a shape, or the dtypes do not allow an option.

    Examples
    --------
    >>> nf.Scheme(nf.float8_e4m3fn, (128, 128))
    'fp8_block'
    >>> nf.Scheme(nf.uint4, 32, nf.bf16, zero_point=True)
    Scheme(uint4, (32,), bfloat16, zero_point=True)
    """

    element: np.dtype[Any]
    block: Block
    scale: np.dtype[Any]
    zero_point: bool
    bias: bool
    codebook: bool
    reordered: bool
    _options: dict[str, Any]  # the keyword arguments that are not at their defaults
    _has_kernel: bool  # whether the extension decodes it
    _block_bytes = 0  # if each block holds its own scales
    _scale_at = 0  # the place of such a block's float16 scale
    _can_encode = True

    def __new__(
        cls,
        element: DTypeLike,
        block: int | Sequence[int | None] | None,
        scale: DTypeLike = np.float32,
        *,
        zero_point: bool = False,
        bits: int | None = None,
        bias: bool = False,
        codebook: bool = False,
        reordered: bool = False,
    ) -> Self:
        element, scale = _checked_element(element), _checked_scale(scale)
        block, zero_point = _checked_block(block), bool(zero_point)
        if zero_point and (twin(element) or scale.itemsize == 1):
            raise ValueError(
                "a zero point needs integer elements, and scales of 16 or 32 bits; "
                f"got {element} and {scale}"
            )
        flags = {"bias": bool(bias), "codebook": bool(codebook), "reordered": bool(reordered)}
        given = {"bits": _checked_bits(element, bits), **flags}
        extras = {name: value for name, value in given.items() if value}
        if extras and (element.itemsize > 1 or scale.itemsize == 1):
            raise ValueError(
                f"{next(iter(extras))} needs elements of at most 8 bits, and scales of 16 or 32 "
                f"bits; got {element} and {scale}"
            )
        options = ({"zero_point": True} if zero_point else {}) | extras
        text = _describe(element.type.__name__, block, scale.type.__name__, **options)
        scheme = super().__new__(cls, _NAMES.get(text, text))
        vars(scheme).update(element=element, block=block, scale=scale, zero_point=zero_point)
        vars(scheme).update(flags, _options=options, _has_kernel=not extras, _can_encode=not extras)
        return scheme

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Scheme cannot be changed")

    def __repr__(self) -> str:
        return super().__repr__() if self in NAMED else str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        make = functools.partial(Scheme, **self._options)
        return make, (self.element.type, self.block, self.scale.type)

    @functools.cached_property
    def bits(self) -> int:
        """The bits that an element takes."""
        return self._options.get("bits") or _own_bits(self.element)

    @functools.cached_property
    def has_tensor_scale(self) -> bool:
        """Whether the scales are multiplied by one for the whole array."""
        return self.scale.itemsize == 1 and self.scale.type.__name__ != _POWERS

    @functools.cached_property
    def largest(self) -> float:
        """The largest element. With scales that are powers of two, integers count fractions."""
        if twin(self.element):
            return float(np.finfo(self.element).max)
        top = int(iinfo(self.element).max) >> _own_bits(self.element) - self.bits
        return 2 * top / (top + 1) if self.scale.type.__name__ == _POWERS else top

    @functools.cached_property
    def mantissa_bits(self) -> int:
        """The bits of the largest element that follow its first."""
        if twin(self.element):
            return layout_of(self.element).mantissa_bits
        return self.bits - issubclass(self.element.type, np.signedinteger) - 1

    @functools.cached_property
    def _planes(self) -> dict[str, np.dtype[Any]]:
        """The tensors beside the codes, which have one item for each block; and their dtypes."""
        if self._block_bytes:
            return {}
        is_signed = issubclass(self.element.type, np.signedinteger)
        zero_points = {"zero_points": np.dtype(np.int8 if is_signed else np.uint8)}
        biases = {"biases": self.scale} if self.bias else {}
        return {"scales": self.scale} | (zero_points if self.zero_point else {}) | biases

    @functools.cached_property
    def _tables(self) -> tuple[str, ...]:
        """The tensors that all the rows share."""
        return ("codebook",) * self.codebook + ("groups",) * self.reordered

    def _row_bytes(self, count: int) -> int:
        return packed_bytes(count, self.bits)

    def _decoder(self, length: int, tensor_scale: float, offset_binary: bool) -> Any:
        if not self._has_kernel:
            return None
        return _narrowfloat.BlockDecoder(
            element=self.element,
            scale=self.scale,
            length=length,
            tensor_scale=tensor_scale,
            has_zero_points=self.zero_point,
            offset_binary=offset_binary,
        )

    def block_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        """Return a block's length along each axis of an array.

        Parameters
        ----------
        shape : sequence of int
            The array's shape.

        Returns
        -------
        tuple of int
            One length for each axis, which is at least 1 and may exceed the axis.

        Raises
        ------
        TypeError
            If `shape` is not a sequence.

        Examples
        --------
        >>> nf.Scheme(np.int8, (1, None)).block_shape((8, 4, 64))
        (1, 1, 64)
        """
        return tuple(
            extent or size or 1
            for extent, size in zip(full_block(self, len(shape)), shape, strict=True)
        )


Scheme.__module__ = "narrowfloat"


def _codebook(name: str) -> Any:
    try:
        quants = importlib.import_module("gguf.quants")
    except ImportError as error:
        raise ImportError(
            f"{name} needs its codebook from the gguf package: pip install gguf"
        ) from error
    kind = getattr(quants, name.upper())
    kind.init_grid()
    return np.ascontiguousarray(kind.grid, np.int8)


class _Interleaved(Scheme):
    """A scheme that is one of the extension's block layouts. It has only a name."""

    _has_codebook: bool

    def __new__(cls, name: str, element: str, scale: str) -> Self:
        decoder = _narrowfloat.BlockDecoder(name, None, 1)
        weights, size, can_encode, has_codebook, scale_at = decoder.describe()
        scheme = str.__new__(cls, name)
        vars(scheme).update(vars(Scheme(element, weights, scale)))
        vars(scheme).update(_block_bytes=size, _can_encode=can_encode)
        vars(scheme).update(_has_codebook=has_codebook, _scale_at=scale_at, has_tensor_scale=False)
        return scheme

    def _row_bytes(self, count: int) -> int:
        return -(-count // (self.block[-1] or 1)) * self._block_bytes

    def _decoder(self, length: int, tensor_scale: float, offset_binary: bool) -> Any:
        codebook = _codebook(self) if self._has_codebook else None
        return _narrowfloat.BlockDecoder(self, codebook, tensor_scale)

    def __reduce__(self) -> tuple[Any, ...]:
        from .block_array import BlockArray

        # No public call makes it but BlockArray's, and a pickle may name only public ones.
        return getattr, (BlockArray(np.empty(0, np.uint8), None, self), "scheme")


SCHEMES = {name: Scheme(*preset) for name, preset in _PRESETS.items()}
NAMED = SCHEMES | {name: _Interleaved(name, *dtypes) for name, dtypes in _INTERLEAVED.items()}


def as_scheme(scheme: str) -> Scheme:
    if isinstance(scheme, Scheme):
        return scheme
    if type(scheme) is not str or scheme not in NAMED:
        require_choice("scheme", scheme, NAMED)
    return NAMED[scheme]


def integer_scheme(
    bits: int, signed: bool, block: Block, scale: DTypeLike, **options: bool
) -> Scheme:
    """Widths that kernels read have a dtype of their own."""
    element = f"{'' if signed else 'u'}int{bits if bits in (2, 4) else 8}"
    return Scheme(element, block, scale, bits=bits, **options)


def full_block(scheme: Scheme, ndim: int) -> Block:
    """The block, with one entry for each axis."""
    return ((1,) * ndim + scheme.block)[len(scheme.block) :]


def with_block(scheme: Scheme, block: Block) -> Scheme:
    if block == full_block(scheme, len(block)) and len(block) >= len(scheme.block):
        return scheme
    return Scheme(scheme.element, block, scheme.scale, **scheme._options)
