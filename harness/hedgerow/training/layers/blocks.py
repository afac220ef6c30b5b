"""A few rows at a time, so that what lies between input and output stays in the cache."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

CELLS = 2**16
"""About how many numbers a block has."""


def in_blocks(
    function: Callable[..., tuple[jax.Array, Any]], *sequences: jax.Array, overwrite: bool = False
) -> tuple[jax.Array, Any]:
    """For a function of `(position, row, channel)` that gives another, and sums over the rows.

    Rows of zeros fill the last block, and must add nothing to the sums. If the first sequence is
    not needed again, `overwrite` saves making room for the output.
    """
    length, rows, channels = sequences[0].shape
    size = 2 ** round(math.log2(max(1, CELLS / (length * channels))))
    if rows <= 2 * size:
        return function(*sequences)
    first, *others = (jnp.pad(x, ((0, 0), (0, -rows % size), (0, 0))) for x in sequences)
    place: dict[str, Any] = {"axis": 1, "allow_negative_indices": False}

    @jax.jit
    def block(start: Any, *whole: jax.Array) -> tuple[jax.Array, Any]:
        return function(*(jax.lax.dynamic_slice_in_dim(x, start, size, **place) for x in whole))

    starts = np.arange(0, rows, size, dtype=np.int32)
    y, sums = block.eval_shape(starts[0], first, *others)
    in_place = overwrite and y.shape[2] == channels

    def add(done: Any, start: Any) -> Any:
        y, sums = block(start, done[0] if in_place else first, *others)
        y = jax.lax.dynamic_update_slice_in_dim(done[0], y, start, **place)
        return (y, jax.tree.map(jnp.add, done[1], sums)), None

    room = first if in_place else jnp.zeros((*first.shape[:2], y.shape[2]))
    (y, sums), _ = jax.lax.scan(add, (room, jax.tree.map(jnp.zeros_like, sums)), starts)
    return y[:, :rows], sums
