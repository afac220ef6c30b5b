"""The recovery paper's variational autoencoder, with the KL annealing that it left for later."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from pydantic import Field

from hedgerow.training import Batch, Dense
from hedgerow_models.autoencoder import LATENT, Autoencoder, Network


class Vae(Autoencoder):
    """A variational autoencoder of benign rows; a large reconstruction error means an attack."""

    kl_weight: float = Field(0.01, ge=0)
    """The weight of the KL divergence, beside a row's summed squared error."""
    annealing: float = Field(0.2, ge=0, le=1)
    """The share of the epochs over which that weight rises from 0."""

    def module(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Module:
        return Network(inputs, Gaussian(rngs), rngs)

    def loss(self, module: Any, batch: Batch) -> tuple[jax.Array, None]:
        code, divergence = module.bottleneck.draw(module.encoder(batch.x))
        rise = jnp.minimum(batch.progress / self.annealing, 1) if self.annealing else 1
        squared = module.errors(batch.x, code) * batch.x.shape[1]
        return squared + self.kl_weight * rise * divergence, None


class Gaussian(nnx.Module):
    """A distribution of codes. Outside training a row's code is its mean, so answers repeat."""

    def __init__(self, rngs: nnx.Rngs) -> None:
        self.mean = Dense(64, LATENT, rngs=rngs)
        self.log_variance = Dense(64, LATENT, rngs=rngs)
        self.noise = rngs.noise.fork()
        self.deterministic = False

    def __call__(self, hidden: jax.Array) -> jax.Array:
        return self.mean(hidden)

    def draw(self, hidden: jax.Array) -> tuple[jax.Array, jax.Array]:
        """A code for each row, and the KL divergence of its distribution from a standard normal."""
        # Unbounded, the exponential of one outlying row's variance would overflow.
        code, log_variance = self.mean(hidden), jnp.minimum(self.log_variance(hidden), 10)
        divergence = 0.5 * (code**2 + jnp.exp(log_variance) - 1 - log_variance).sum(axis=1)
        if not self.deterministic:
            code += jnp.exp(log_variance / 2) * jax.random.normal(self.noise(), code.shape)
        return code, divergence
