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

from hedgerow.training.layers.blocks import in_blocks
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


@jax.jit
def _forward(x: jax.Array, kernel: jax.Array, bias: jax.Array) -> Any:
    weights = jnp.tensordot(KERNEL_MIX, kernel, 1)

    def block(x: jax.Array) -> Any:
        products = _terms(INPUT_MIX, x, -1) @ weights
        return _joined([y + bias for y in _mixed(OUTPUT_MIX, _by_tile(products, x))], x), ()

    # Mixing x again is quicker than storing its terms.
    return in_blocks(block, x)[0], (x, weights)


@jax.jit
def _backward(saved: Any, dy: jax.Array) -> Any:
    x, weights = saved

    def block(dy: jax.Array, x: jax.Array) -> Any:
        by_products = _terms(OUTPUT_MIX.T, dy, 0)
        by_terms = _by_tile(by_products @ weights.swapaxes(1, 2), x)
        before, first, *middle, last, after = _mixed(INPUT_MIX.T, by_terms)
        # A tile also read one position of each of its neighbours.
        first += jnp.pad(after[:-1], ((1, 0), (0, 0), (0, 0)))
        last += jnp.pad(before[1:], ((0, 1), (0, 0), (0, 0)))
        by_weights = jnp.einsum("tni,tno->tio", _terms(INPUT_MIX, x, -1), by_products)
        # The term at the point 1 is a tile's plain sum.
        by_bias = channel_sums(by_products[POINTS.index(1)])
        return _joined([first, *middle, last], x), (by_weights, by_bias)

    by_x, (by_weights, by_bias) = in_blocks(block, dy, x, overwrite=True)
    return by_x, jnp.tensordot(KERNEL_MIX.T, by_weights, 1), by_bias


winograd.defvjp(_forward, _backward)


def _terms(mix: NDArray[np.float32], x: jax.Array, first: int) -> jax.Array:
    """`(term, tile and row, channel)`, mixed of each tile's positions from `first` on."""
    count, width = math.ceil(len(x) / TILE), mix.shape[1]
    margins = -first, (count + (width > TILE)) * TILE - len(x) + first
    tiles = jnp.pad(x, (margins, (0, 0), (0, 0))).reshape(-1, TILE, *x.shape[1:])
    inputs = [tiles[i // TILE :][:count, i % TILE] for i in range(width)]
    return jnp.stack(_mixed(mix, inputs)).reshape(TERMS, -1, x.shape[-1])


def _by_tile(terms: jax.Array, like: jax.Array) -> list[jax.Array]:
    """Each term, as `(tile, row, channel)`."""
    return list(terms.reshape(TERMS, -1, like.shape[1], terms.shape[-1]))


def _joined(positions: Sequence[jax.Array], like: jax.Array) -> jax.Array:
    """The sequence, from each position within a tile."""
    return jnp.stack(positions, axis=1).reshape(-1, *positions[0].shape[1:])[: len(like)]


def _mixed(mix: NDArray[np.float32], parts: Sequence[jax.Array]) -> list[Any]:
    return [sum(w * part for w, part in zip(row, parts, strict=True) if w) for row in mix]
