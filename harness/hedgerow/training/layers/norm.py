"""Batch normalisation."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

from hedgerow.training.layers.sums import channel_sums, channel_sums_of

EPSILON = 1e-3


class BatchNorm(nnx.BatchNorm):
    """`nnx.BatchNorm` over the last axis, with Keras's epsilon and a shorter backward pass."""

    def __init__(self, channels: int, *, rngs: nnx.Rngs) -> None:
        super().__init__(channels, momentum=0.99, epsilon=EPSILON, rngs=rngs)

    def __call__(self, x: jax.Array) -> Any:  # type: ignore[override]
        if self.use_running_average:
            return super().__call__(x)
        assert self.scale is not None
        assert self.bias is not None
        y, *statistics = _normalise(self.axis_name, x, self.scale[...], self.bias[...])
        for running, new in zip((self.mean, self.var), statistics, strict=True):
            new = jax.lax.stop_gradient(new)
            running[...] = self.momentum * running[...] + (1 - self.momentum) * new
        return y


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _normalise(lanes: str | None, x: jax.Array, scale: jax.Array, bias: jax.Array) -> Any:
    """The output, and the batch's mean and variance, which carry no gradient."""
    return _forward(lanes, x, scale, bias)[0]


@jax.jit(static_argnums=0)
def _forward(lanes: str | None, x: jax.Array, scale: jax.Array, bias: jax.Array) -> Any:
    count = x.size // x.shape[-1]
    mean = channel_sums(x) / count
    variance = channel_sums_of(lambda x: (x - mean) ** 2, x) / count
    if lanes:
        means, variances = jax.lax.all_gather(jnp.stack([mean, variance]), lanes, axis=1)
        mean, variance = means.mean(axis=0), variances.mean(axis=0) + means.var(axis=0)
    inverse = jax.lax.rsqrt(variance + EPSILON)
    return ((x - mean) * (inverse * scale) + bias, mean, variance), (x, mean, inverse, scale)


@jax.jit(static_argnums=0)
def _backward(lanes: str | None, saved: Any, gradients: Any) -> Any:
    (x, mean, inverse, scale), dy = saved, gradients[0]
    by_bias = channel_sums(dy)
    by_scale = channel_sums_of(lambda dy, x: dy * (x - mean), dy, x) * inverse
    means = jnp.stack([by_bias, by_scale]) / (x.size // x.shape[-1])
    shift, slope = jax.lax.pmean(means, lanes) if lanes else means
    return (dy - shift - (x - mean) * (inverse * slope)) * (inverse * scale), by_scale, by_bias


_normalise.defvjp(_forward, _backward)
