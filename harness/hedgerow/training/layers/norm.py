"""Batch normalisation."""

from typing import Any

import jax
from flax import nnx

from hedgerow.training.layers.sums import channel_sums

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
        y, *statistics = _normalise(x, self.scale[...], self.bias[...])
        for running, new in zip((self.mean, self.var), statistics, strict=True):
            new = jax.lax.stop_gradient(new)
            running[...] = self.momentum * running[...] + (1 - self.momentum) * new
        return y


@jax.custom_vjp
def _normalise(x: jax.Array, scale: jax.Array, bias: jax.Array) -> Any:
    """The output, and the batch's mean and variance, which carry no gradient."""
    return _forward(x, scale, bias)[0]


def _forward(x: jax.Array, scale: jax.Array, bias: jax.Array) -> Any:
    count = x.size // x.shape[-1]
    mean = channel_sums(x) / count
    variance = channel_sums((x - mean) ** 2) / count
    inverse = jax.lax.rsqrt(variance + EPSILON)
    return ((x - mean) * (inverse * scale) + bias, mean, variance), (x, mean, inverse, scale)


def _backward(saved: Any, gradients: Any) -> Any:
    (x, mean, inverse, scale), dy = saved, gradients[0]
    count = x.size // x.shape[-1]
    by_bias, by_scale = channel_sums(dy), channel_sums(dy * (x - mean)) * inverse
    dx = (dy - by_bias / count - (x - mean) * (inverse * by_scale / count)) * (inverse * scale)
    return dx, by_scale, by_bias


_normalise.defvjp(_forward, _backward)
