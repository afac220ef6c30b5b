"""Sums over every axis but the channels, which XLA's own reduction does slowly on a CPU."""

import math
from collections.abc import Callable
from functools import reduce

import jax
import jax.numpy as jnp

FOLDS = 8


def channel_sums(x: jax.Array) -> jax.Array:
    """`x.sum` over all axes but the last, as a matrix product."""
    rows = x.reshape(-1, x.shape[-1])
    # A single row of ones would be fused with whatever makes x, into a loop of scalars.
    return (jnp.full((2, len(rows)), 0.5) @ rows).sum(axis=0)


def channel_sums_of(function: Callable[..., jax.Array], *arrays: jax.Array) -> jax.Array:
    """`channel_sums(function(*arrays))`, with only a fraction of those values ever stored."""
    folds = math.gcd(FOLDS, arrays[0].size // arrays[0].shape[-1]) if arrays[0].ndim > 2 else 1
    parts = zip(*(x.reshape(folds, -1, x.shape[-1]) for x in arrays), strict=True)
    return channel_sums(reduce(jnp.add, (function(*part) for part in parts)))


@jax.custom_vjp
def add_bias(x: jax.Array, bias: jax.Array) -> jax.Array:
    """`x + bias`, with `channel_sums` in its gradient."""
    return x + bias


add_bias.defvjp(lambda x, bias: (x + bias, None), lambda _, dy: (dy, channel_sums(dy)))
