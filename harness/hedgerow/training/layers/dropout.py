"""Dropout."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx


class Dropout(nnx.Dropout):
    """`nnx.Dropout` as a product with a mask, which is made straight from random bits."""

    def __init__(self, rate: float, *, rngs: nnx.Rngs) -> None:
        super().__init__(rate, rngs=rngs)

    def __call__(self, x: jax.Array) -> jax.Array:  # type: ignore[override]
        if self.deterministic or not 0 < self.rate < 1:
            return super().__call__(x)
        kept = jax.random.bits(self.rngs(), x.shape) >= np.uint32(self.rate * 2**32)
        return x * jnp.where(kept, 1 / (1 - self.rate), 0)
