"""Dequantises any run of a BlockArray's values, in memory that goes by the run's length alone."""

import math
from collections.abc import Iterator

import numpy as np

from .._exchange.packing import packed_bytes
from .._types.formats import Array
from .block_array import BlockArray
from .parts import Shape
from .repacked import Repacked

# The indices that are taken along each axis.
Box = tuple[range, ...]


def _boxes(shape: Shape, start: int, stop: int) -> Iterator[Box]:
    """A run in C order is the end of a row, then whole rows, then the start of a row."""
    row_size = math.prod(shape[1:])
    while start < stop:
        row, offset = divmod(start, row_size)
        if offset == 0 and (rows := (stop - start) // row_size):
            yield range(row, row + rows), *map(range, shape[1:])
            start += rows * row_size
        else:
            count = min(stop - start, row_size - offset)
            for box in _boxes(shape[1:], offset, offset + count):
                yield range(row, row + 1), *box
            start += count


def _dequantize_box(array: BlockArray, box: Box) -> Array:
    """Unlike a slice, a box may start inside a block or inside a byte."""
    bits, packed = array.scheme.bits, array.axis
    if isinstance(array, Repacked):
        rows = box[1 - packed]
        array = array.band(np.arange(rows.start, rows.stop))
        box = (range(len(rows)), box[1]) if packed else (box[0], range(len(rows)))
    if array.scheme._block_bytes:
        lead = box[packed].start % (array.scheme.block[-1] or 1)  # the elements since a block
        spans = [slice(span.start - lead * (k == packed), span.stop) for k, span in enumerate(box)]
        return array._select(spans).dequantize()[(*[slice(None)] * packed, slice(lead, None))]
    lead = box[packed].start % (8 // math.gcd(bits, 8))  # the elements since a whole byte
    block, of_scales = list(array._block()), []
    for axis, (span, extent) in enumerate(zip(box, array._block(), strict=True)):
        if extent is None:
            of_scales.append(slice(None))
            continue
        first, last = span[0] // extent, span[-1] // extent
        if span.start % extent or (axis == packed and lead):
            if first < last:  # the rest of the first block is done apart
                edge = (first + 1) * extent
                halves = range(span.start, edge), range(edge, span.stop)
                boxes = [(*box[:axis], half, *box[axis + 1 :]) for half in halves]
                return np.concatenate([_dequantize_box(array, each) for each in boxes], axis)
            block[axis] = None
        of_scales.append(slice(first, last + 1))

    shape, of_data = [len(span) for span in box], [slice(span.start, span.stop) for span in box]
    shape[packed] += lead
    of_data[packed] = slice(
        packed_bytes(box[packed].start - lead, bits), packed_bytes(box[packed].stop, bits)
    )
    view = array._view(
        tuple(shape),
        packed,
        tuple(block),
        lambda data: data[tuple(of_data)],
        lambda scales: scales[tuple(of_scales)],
        slice(box[packed].start - lead, box[packed].stop),
    )
    return view.dequantize()[(*[slice(None)] * packed, slice(lead, None))]


def dequantize_run(array: BlockArray, start: int, count: int) -> Array:
    """`count` values in C order, at least one, as float32."""
    boxes = _boxes(array.shape, start, start + count)
    runs = [_dequantize_box(array, box).ravel() for box in boxes]
    return runs[0] if len(runs) == 1 else np.concatenate(runs)
