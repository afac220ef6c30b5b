"""The first layer: a learned piecewise-linear curve of a feature (Gorishniy et al., 2022)."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from numpy.typing import NDArray

from hedgerow.contracts import Matrix

NARROWEST = 1e-30
"""Knots that lie closer have no ramp, since its slope could overflow."""
CARRY = 0.75
"""A ramp's height is its weight less this much of the last one, so that fine detail learns fast."""
GAIN = 6
"""Lets the curves move faster than the layers after them."""


class Curves(nnx.Module):
    """Each curve is a sum of ramps: a long one from end to end, and a short one at each knot.

    A feature may have many curves, or none. Until `place` is called, every curve is flat.
    """

    def __init__(self, curves: int, knots: int) -> None:
        self.features = nnx.BatchStat(jax.device_put(np.zeros(curves, np.int32)))
        self.knots = nnx.BatchStat(jax.device_put(np.zeros((knots + 2, curves), np.float32)))
        self.weights = nnx.Param(jax.device_put(np.zeros((knots + 1, curves), np.float32)))

    def place(self, features: NDArray[np.intp], knots: Matrix) -> None:
        """Give each curve its feature and its knots between two ends. It starts by rising."""
        used = np.count_nonzero(_centres_and_slopes(knots)[1], axis=0).clip(1)
        weights = np.broadcast_to(1 / (GAIN * (1 - CARRY) * used), self.weights.shape)
        self.features[...] = jax.device_put(features.astype(np.int32))
        self.knots[...] = jax.device_put(knots)
        self.weights[...] = jax.device_put(weights.astype(np.float32))

    def __call__(self, x: jax.Array) -> jax.Array:
        # Behind the barrier, a bundle holds the knots alone, and works out the slopes as it loads.
        centres, slopes = _centres_and_slopes(jax.lax.optimization_barrier(self.knots[...]))
        weights = self.weights[...]
        heights = GAIN * (weights - CARRY * jnp.pad(weights[:-1], ((1, 0), (0, 0))))
        x = x.take(self.features[...][None], axis=1, mode="clip")
        return _summed(x, centres, slopes, heights)  # type: ignore[no-any-return]


def _centres_and_slopes(knots: Any) -> tuple[Any, Any]:
    """For NumPy or JAX. A short ramp reaches halfway to the nearer of its neighbours."""
    xp = knots.__array_namespace__()
    gaps, first, last = knots[1:] - knots[:-1], knots[:1], knots[-1:]
    widths = xp.concatenate([last - first, xp.minimum(gaps[:-1], gaps[1:])])
    slopes = xp.where(widths > NARROWEST, 2 / xp.maximum(widths, NARROWEST), 0)
    return xp.concatenate([(first + last) / 2, knots[1:-1]]), slopes


def _ramps(x: jax.Array, centres: jax.Array, slopes: jax.Array) -> jax.Array:
    return jax.lax.clamp(-1.0, (x - centres) * slopes, 1.0)


@jax.custom_vjp
def _summed(x: jax.Array, centres: jax.Array, slopes: jax.Array, heights: jax.Array) -> Any:
    """From `(row, 1, curve)` to `(row, curve)`. Its own gradient, which stores no ramp, takes a
    sixth of the time that JAX's does."""
    return (_ramps(x, centres, slopes) * heights).sum(axis=1)


def _one_by_one(x: jax.Array, *tables: jax.Array) -> Any:
    return sum(_ramps(x[:, 0], *ramp) * height for *ramp, height in zip(*tables, strict=True))


def _backward(saved: Any, dy: jax.Array) -> Any:
    x, centres, slopes, heights = saved
    (by_x,) = jax.vjp(lambda x: _one_by_one(x, centres, slopes, heights), x)[1](dy)
    return by_x, None, None, (_ramps(x, centres, slopes) * dy[:, None]).sum(axis=0)


_summed.defvjp(lambda *inputs: (_one_by_one(*inputs), inputs), _backward)
