"""Arithmetic and casts under a rounding mode."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextvars import Token
from typing import Any, TypeAlias, TypeVar, cast

from .. import _narrowfloat
from .cast import ROUNDINGS, Rounding, checked_options, checked_seed, require_choice
from .random_bits import checked_count

Function = TypeVar("Function", bound=Callable[..., Any])

# The blocks that are open, innermost last. Each is a list of its mode, or an empty one.
Blocks: TypeAlias = tuple[list[object], ...]

_open_blocks = _narrowfloat.rounding_variable


class _OwnBlocks:
    """A generator's own blocks, which replace its caller's each time that it runs."""

    def __init__(self, mode: object) -> None:
        self._others: Blocks = ([mode],)

    def _swap(self, *_: object) -> None:
        current = _open_blocks.get(())
        _open_blocks.set(self._others)
        self._others = current

    __enter__ = __exit__ = _swap


def _run_generator(steps: Generator[Any, Any, Any], blocks: _OwnBlocks) -> Generator[Any, Any, Any]:
    resume: Callable[[Any], Any] = steps.send
    given = None
    while True:
        try:
            with blocks:
                item = resume(given)
        except StopIteration as stop:
            return stop.value
        try:
            resume, given = steps.send, (yield item)
        except BaseException as error:  # GeneratorExit too
            resume, given = steps.throw, error


class RoundingBlock:
    """What `nf.rounding` returns: a context manager that also serves as a decorator."""

    def __init__(self, make_mode: Callable[[], object]) -> None:
        self._make_mode = make_mode
        self._entered: tuple[list[object], Token[Blocks]] | None = None

    def __enter__(self) -> None:
        if self._entered:
            raise RuntimeError("this block is open already; call nf.rounding again for another")
        block = [self._make_mode()]
        self._entered = block, _open_blocks.set((*filter(None, _open_blocks.get(())), block))

    def __exit__(self, *_: object) -> None:
        assert self._entered
        (block, token), self._entered = self._entered, None
        # Blocks in generators end in any order, so this one may not be the innermost.
        others = tuple(each for each in _open_blocks.get(()) if each is not block)
        try:
            _open_blocks.reset(token)
        except ValueError:
            block.clear()  # it began in another thread or task, which still lists it
        _open_blocks.set(others)

    def __call__(self, function: Function) -> Function:
        make_mode = self._make_mode

        def plain(*arguments: Any, **options: Any) -> Any:
            with RoundingBlock(make_mode):
                return function(*arguments, **options)

        async def coroutine(*arguments: Any, **options: Any) -> Any:
            with RoundingBlock(make_mode):
                return await function(*arguments, **options)

        def generator(*arguments: Any, **options: Any) -> Generator[Any, Any, Any]:
            steps = function(*arguments, **options)
            return (yield from _run_generator(steps, _OwnBlocks(make_mode())))

        async def async_generator(*arguments: Any, **options: Any) -> AsyncGenerator[Any, Any]:
            steps, blocks = function(*arguments, **options), _OwnBlocks(make_mode())
            resume, given = steps.asend, None
            while True:
                try:
                    with blocks:
                        item = await resume(given)
                except StopAsyncIteration:
                    return
                try:
                    resume, given = steps.asend, (yield item)
                except BaseException as error:  # GeneratorExit too
                    resume, given = steps.athrow, error

        wrappers: dict[Callable[[Any], bool], Callable[..., Any]] = {
            inspect.iscoroutinefunction: coroutine,
            inspect.isgeneratorfunction: generator,
            inspect.isasyncgenfunction: async_generator,
        }
        wrapper = next((each for fits, each in wrappers.items() if fits(function)), plain)
        return cast(Function, functools.wraps(function)(wrapper))


def rounding(
    mode: Rounding,
    *,
    saturate: bool = False,
    flush_subnormals: bool = False,
    rng: Any = None,
    random_bits: int | None = None,
) -> RoundingBlock:
    """Round arithmetic and casts in the mode that you choose, inside a `with` block.

    It governs `+`, `-`, `*`, `/`, `np.sqrt`, `np.square`, `np.reciprocal` and `nf.fma` where the
    result has a narrow format, and casts into such a format. Each result is rounded once, from its
    exact value. Sums, matrix products and other functions are not governed.

    The mode belongs to the thread or task that sets it. Blocks nest, and the innermost one decides
    every option. As a decorator, it sets the mode for each call of a function; for a generator,
    only while the generator runs.

    Parameters
    ----------
    mode : str
        Where a value between two neighbours goes: "nearest_even", "nearest_away", "toward_zero",
        "up", "down", "odd" or "stochastic".
    saturate : bool, default False
        Turn overflow and infinity into the largest value of that sign, without an overflow flag.
    flush_subnormals : bool, default False
        Turn a result that is below the smallest normal value, before rounding, into zero.
    rng : int or numpy.random.Generator, optional
        The source of randomness for stochastic rounding: anything that `np.random.default_rng`
        takes.
    random_bits : int, optional
        How many random bits stochastic rounding uses, from 1 to 32.

    Returns
    -------
    context manager
        The mode holds from the start of its `with` block to the end.

    Raises
    ------
    ValueError
        If `mode` is unknown, or `random_bits` does not fit it.

    Examples
    --------
    >>> with nf.rounding("up"):
    ...     float(nf.bf16(1) + 2.0**-60)
    1.0078125
    """
    require_choice("mode", mode, ROUNDINGS)
    options = checked_options(mode, saturate, flush_subnormals)
    count = checked_count(random_bits, mode)
    return RoundingBlock(
        lambda: _narrowfloat.make_rounding_mode(options, checked_seed(mode, rng), count)
    )
