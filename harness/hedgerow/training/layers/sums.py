"""Sums over every axis but the channels, which XLA's own reduction does slowly on a CPU."""

import jax
import jax.numpy as jnp


def channel_sums(x: jax.Array) -> jax.Array:
    """`x.sum` over all axes but the last, as a matrix product."""
    rows = x.reshape(-1, x.shape[-1])
    # A single row of ones would be fused with whatever makes x, into a loop of scalars.
    return (jnp.full((2, len(rows)), 0.5) @ rows).sum(axis=0)


@jax.custom_vjp
def add_bias(x: jax.Array, bias: jax.Array) -> jax.Array:
    """`x + bias`, with `channel_sums` in its gradient."""
    return x + bias


add_bias.defvjp(lambda x, bias: (x + bias, None), lambda _, dy: (dy, channel_sums(dy)))
