"""Takes large tensors a block at a time, since working copies in float64 are many times their size.

Helper programs import this too, so it needs nothing but numpy.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

BLOCK = 1 << 16


def blocks(*arrays: Array) -> Iterator[tuple[int, list[Array]]]:
    """Yields the flat position of each block, and that block of every array. They have one size."""
    flat = [array.reshape(-1) for array in arrays]
    for start in range(0, flat[0].size, BLOCK):
        yield start, [array[start : start + BLOCK] for array in flat]


def by_blocks(function: Callable[..., Array], dtype: DTypeLike, *arrays: Array) -> Array:
    """Applies a function that works element by element."""
    result = np.empty(arrays[0].shape, dtype)
    for _, (part, *arguments) in blocks(result, *arrays):
        part[:] = function(*arguments)
    return result


def drawn(draw: Callable[[int], Array], dtype: DTypeLike, shape: tuple[int, ...]) -> Array:
    """Fills a tensor in order, with what `draw` gives for a number of elements."""
    result = np.empty(shape, dtype)
    for _, (part,) in blocks(result):
        part[:] = draw(part.size).astype(dtype)
    return result
