from collections.abc import Callable
from contextvars import ContextVar
from enum import Enum
from typing import Any, TypeAlias, final, type_check_only

from numpy.typing import NDArray

import numpy as np

_Array: TypeAlias = NDArray[Any]

rounding_variable: ContextVar[tuple[list[object], ...]]
version: str
compiler: str
ufuncs: dict[str, np.ufunc]

@type_check_only
class _Bound(type): ...  # pybind11's metaclass

class Sign(Enum):
    sign_bit = 0
    none = 1

class Infinity(Enum):
    present = 0
    none = 1

class Nan(Enum):
    ieee = 0
    all_ones = 1
    negative_zero = 2
    none = 3

class Subnormals(Enum):
    gradual = 0
    flushed = 1
    none = 2

class Ties(Enum):
    even = 0
    away = 1

class FromNan(Enum):
    sign = 0
    sign_and_payload = 1
    opposite_sign = 2

class Rounding(Enum):
    nearest_even = 0
    nearest_away = 1
    toward_zero = 2
    up = 3
    down = 4
    odd = 5
    stochastic = 6

@final
class Format(metaclass=_Bound):
    def __init__(
        self,
        *,
        name: str,
        exponent_bits: int,
        mantissa_bits: int,
        bias: int,
        sign: Sign,
        infinity: Infinity,
        nan: Nan,
        subnormals: Subnormals,
        ties: Ties,
        from_nan: FromNan,
    ) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def exponent_bits(self) -> int: ...
    @property
    def mantissa_bits(self) -> int: ...
    @property
    def bias(self) -> int: ...
    @property
    def sign(self) -> Sign: ...
    @property
    def infinity(self) -> Infinity: ...
    @property
    def nan(self) -> Nan: ...
    @property
    def subnormals(self) -> Subnormals: ...
    @property
    def ties(self) -> Ties: ...
    @property
    def from_nan(self) -> FromNan: ...

@final
class RoundingOptions(metaclass=_Bound):
    def __init__(self, *, rounding: Rounding, saturate: bool, flush_subnormals: bool) -> None: ...

@final
class BlockDecoder(metaclass=_Bound):
    def __init__(
        self,
        *,
        element: np.dtype[Any],
        scale: np.dtype[Any],
        length: int,
        tensor_scale: float,
        has_zero_points: bool,
        offset_binary: bool,
    ) -> None: ...

@final
class IntegerFormat(metaclass=_Bound):
    def __init__(self, *arguments: Any, **options: Any) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def bits(self) -> int: ...
    @property
    def is_signed(self) -> bool: ...
    @property
    def min(self) -> int: ...
    @property
    def max(self) -> int: ...

def builtin_integers() -> list[IntegerFormat]: ...
def register_integer(format: IntegerFormat, stored_name: str, /) -> type[np.integer[Any]]: ...
def builtin_formats() -> list[Format]: ...
def register_complex(
    name: str, part: type[np.floating[Any]], stored_name: str, /
) -> type[np.complexfloating[Any, Any]]: ...
def register_format(format: Format, stored_name: str, /) -> type[np.floating[Any]]: ...
def exact_value(value: object, /) -> float: ...
def make_rounding_mode(options: RoundingOptions, seed: int, /) -> object: ...
def cast_to(
    source: _Array, target: _Array | np.dtype[Any], options: RoundingOptions, seed: int, /
) -> _Array: ...
def make_finfo_cache_class(our_limits: dict[type, Any], /) -> type: ...
def redirect(
    target: object, replacements: tuple[Callable[..., Any], ...], /
) -> Callable[..., Any] | None: ...
def first_offer(call: Callable[[], object], /) -> tuple[Any, ...] | None: ...
def redirect_indexing(
    convert_index: Callable[..., Any], spread_value: Callable[..., Any], /
) -> None: ...

# These take the arguments of NumPy's functions, and return NotImplemented for a call they pass on.
def accumulate_integers(*arguments: Any, **options: Any) -> Any: ...
def copy_integers(*arguments: Any, **options: Any) -> Any: ...
def plain_accumulate(*arguments: Any, **options: Any) -> Any: ...
def plain_argmax(*arguments: Any, **options: Any) -> Any: ...
def plain_argmin(*arguments: Any, **options: Any) -> Any: ...
def plain_astype(*arguments: Any, **options: Any) -> Any: ...
def plain_copy(*arguments: Any, **options: Any) -> Any: ...
def plain_correlate(*arguments: Any, **options: Any) -> Any: ...
def plain_dot(*arguments: Any, **options: Any) -> Any: ...
def leave_simple_product(*arguments: Any, **options: Any) -> Any: ...
def plain_fill(*arguments: Any, **options: Any) -> Any: ...
def plain_flatten(*arguments: Any, **options: Any) -> Any: ...
def plain_nan_to_num(*arguments: Any, **options: Any) -> Any: ...
def plain_reduce(*arguments: Any, **options: Any) -> Any: ...
def plain_row_dots(*arguments: Any, **options: Any) -> Any: ...
def plain_searchsorted(*arguments: Any, **options: Any) -> Any: ...
def plain_sort(*arguments: Any, **options: Any) -> Any: ...
def plain_where(*arguments: Any, **options: Any) -> Any: ...
def reduce_integers(*arguments: Any, **options: Any) -> Any: ...
def make_tile_filter(
    replacement: Callable[..., Any], implies_order: bool, /
) -> Callable[..., Any]: ...
def make_rounding_filter(replacement: Callable[..., Any], /) -> Callable[..., Any]: ...
def copy_by_tiles(source: _Array, target: _Array, /) -> bool: ...

class Statistic(Enum):
    mean = 1
    variance = 2
    deviation = 3
    norm = 4
    sum_of_magnitudes = 5

# These two return NotImplemented for a call that they do not take.
def statistic(
    statistic: Statistic,
    array: object,
    axis: object,
    dtype: object,
    out: object,
    keepdims: bool,
    skips_nan: bool,
    lost_degrees: float,
    /,
) -> Any: ...
def fold_skipping_nan(
    ufunc: np.ufunc,
    array: object,
    axis: object,
    dtype: object,
    out: object,
    keepdims: bool,
    scans: bool,
    /,
) -> Any: ...
def rounds_its_totals(ufunc: np.ufunc, /) -> bool: ...
def routes() -> Any: ...
def active_isa() -> str: ...
def available_isas() -> list[str]: ...
def set_thread_count(count: int, /) -> None: ...
def thread_count() -> int: ...
def tally(x: _Array, values: _Array, counts: _Array, /) -> int: ...
def quantiles(
    x: _Array, kept_axes: int, fractions: list[float], method: str, skip_nans: bool, out: _Array, /
) -> bool: ...
def pack(codes: _Array, packed: _Array, bits: int, /) -> None: ...
def unpack(codes: _Array, packed: _Array, bits: int, /) -> None: ...
def ulp_distances(
    dtype: np.dtype[Any], a: _Array, reference: _Array, saturate: bool, out: _Array, /
) -> None: ...
def largest_finite(values: _Array, /) -> float: ...
def quantize(
    values: _Array,
    parts: tuple[Any, ...],
    double_scale_above: float,
    rounding: Rounding,
    seed: int,
    /,
) -> None: ...
def dequantize(parts: tuple[Any, ...], values: _Array, /) -> None: ...
def multiply_blocks(left: object, right: object, depth: int, out: _Array, /) -> None: ...
def emulate_matmul(
    adder: tuple[int, int, int, int, int, bool],
    left: tuple[Any, ...],
    left_choices: _Array,
    right: tuple[Any, ...],
    right_choices: _Array,
    depth: int,
    promote_every: int,
    totals: _Array,
    /,
) -> None: ...
def multiply_sparse(
    positions: _Array, coordinates: _Array, values: _Array, dense: _Array, out: _Array, /
) -> None: ...
