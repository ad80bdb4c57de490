import numpy as np


def scrambled(values, rng):
    """The same values in memory of random order, strides, alignment and byte order."""
    order = rng.permutation(values.ndim)
    steps = rng.choice([1, 1, 2, -1], values.ndim)
    shape = [
        values.shape[axis] * abs(step) + (step == 2)
        for axis, step in zip(order, steps, strict=True)
    ]
    dtype = values.dtype.newbyteorder() if rng.random() < 0.2 else values.dtype
    offset = int(rng.random() < 0.2)
    memory = np.zeros(offset + int(np.prod(shape)) * dtype.itemsize, np.uint8)[offset:]
    cuts = [slice(1 if step == 2 else None, None, step) for step in steps]
    array = memory.view(dtype).reshape(shape)[(*cuts, ...)].transpose(np.argsort(order))
    array[...] = values
    return array
