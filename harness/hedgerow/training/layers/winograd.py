"""A width-3 convolution in under half the products, by Winograd's method (Lavin and Gray, 2016).

The sequence is cut into tiles. A tile's inputs and the kernel are each mixed into a few terms,
the terms are multiplied in pairs, and the products are mixed into the tile's outputs.
"""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from hedgerow.training.layers.sums import channel_sums

POINTS = (0, 1, -1, 0.5, -0.5, 2)
"""More points would save more products, and cost more mixing and more rounding error."""
TILE = len(POINTS) - 1
TERMS = TILE + 2


def _evaluation(coefficients: int) -> NDArray[np.float64]:
    """Evaluates a polynomial at each point, and at infinity."""
    return np.vstack([np.vander(POINTS, coefficients, increasing=True), np.eye(coefficients)[-1]])


KERNEL_MIX = _evaluation(3).astype(np.float32)
OUTPUT_MIX = _evaluation(TILE).T.astype(np.float32)
INPUT_MIX = np.linalg.inv(_evaluation(TERMS)).T.round(12).astype(np.float32)


@jax.custom_vjp
def winograd(x: jax.Array, kernel: jax.Array, bias: jax.Array) -> Any:
    """Convolve `(position, row, channel)` with a kernel of width 3, keeping its length."""
    return _forward(x, kernel, bias)[0]


def _forward(x: jax.Array, kernel: jax.Array, bias: jax.Array) -> Any:
    terms = _terms(INPUT_MIX, _tiles(x), 0)
    return _outputs(terms, kernel, x.shape) + bias, (terms, kernel)


def _backward(saved: Any, dy: jax.Array) -> Any:
    terms, kernel = saved
    tiles = _tiles(dy)
    # The gradient by x is itself a convolution, of dy with the mirrored kernel.
    by_x = _outputs(_terms(INPUT_MIX, tiles, 0), kernel[::-1].swapaxes(1, 2), dy.shape)
    by_products = _terms(OUTPUT_MIX.T, tiles, 1)
    by_kernel = jnp.tensordot(KERNEL_MIX.T, jnp.einsum("tni,tno->tio", terms, by_products), 1)
    # The term at the point 1 is a tile's plain sum.
    return by_x, by_kernel, channel_sums(by_products[POINTS.index(1)])


winograd.defvjp(_forward, _backward)


def _tiles(x: jax.Array) -> jax.Array:
    """`(tile, position, row, channel)`, with a zero before the sequence and a spare tile after."""
    length = (math.ceil(len(x) / TILE) + 1) * TILE
    return jnp.pad(x, ((1, length - len(x) - 1), (0, 0), (0, 0))).reshape(-1, TILE, *x.shape[1:])


def _terms(mix: NDArray[np.float32], tiles: jax.Array, first: int) -> jax.Array:
    """Mix each tile's positions from `first` on, which reach into the next tile."""
    places = range(first, first + mix.shape[1])
    inputs = [tiles[:-1, i] if i < TILE else tiles[1:, i - TILE] for i in places]
    return jnp.stack(_mixed(mix, inputs)).reshape(TERMS, -1, tiles.shape[-1])


def _outputs(terms: jax.Array, kernel: jax.Array, shape: Sequence[int]) -> jax.Array:
    length, rows, channels = *shape[:2], kernel.shape[-1]
    products = (terms @ jnp.tensordot(KERNEL_MIX, kernel, 1)).reshape(TERMS, -1, rows, channels)
    tiles = jnp.stack(_mixed(OUTPUT_MIX, list(products)), axis=1)
    return tiles.reshape(-1, rows, channels)[:length]


def _mixed(mix: NDArray[np.float32], parts: Sequence[jax.Array]) -> list[Any]:
    return [sum(w * part for w, part in zip(row, parts, strict=True) if w) for row in mix]
