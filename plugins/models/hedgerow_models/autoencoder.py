"""The recovery paper's autoencoder, which learns benign rows and flags what it cannot rebuild.

"Beyond Detection: Testing the Assumptions Behind Intrusion Recovery for Resource-Constrained
Agricultural IoT".
"""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from flax import nnx

from hedgerow.contracts import Problem, Rows, Task, TrainingLog
from hedgerow.training import (
    Batch,
    Dense,
    Epochs,
    FlaxModel,
    Recipe,
    Scaling,
    Threshold,
    attack_odds,
    benign_rows,
    choose_threshold,
    in_chunks,
)

LATENT = 16


class Autoencoder(FlaxModel):
    """A 128-64-16 autoencoder of benign rows; a large reconstruction error means an attack."""

    tasks: ClassVar[tuple[Task, ...]] = ("binary",)

    scaling: Scaling = "minmax"
    epochs: Epochs = 50
    threshold: Threshold = None

    def module(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Module:
        return Network(inputs, Dense(64, LATENT, rngs=rngs), rngs)

    def recipe(self) -> Recipe:
        return super().recipe().model_copy(update={"loss": self.loss, "keep": benign_rows})

    def loss(self, module: Any, batch: Batch) -> tuple[jax.Array, None]:
        return module.errors(batch.x), None

    def train(
        self, module: Any, problem: Problem, train: Rows, validation: Rows, seed: int
    ) -> TrainingLog:
        log = super().train(module, problem, train, validation, seed)
        threshold = self.threshold or choose_threshold(
            lambda x: in_chunks(lambda rows: _errors(module, rows), x), problem, train, validation
        )
        module.threshold[...] = jnp.float32(threshold)
        return log

    def figures(self, module: Any) -> dict[str, float]:
        return {"threshold": float(module.threshold[...])}


class Network(nnx.Module):
    """Gives one logit, which is positive where the reconstruction error passes the threshold."""

    def __init__(self, inputs: int, bottleneck: Any, rngs: nnx.Rngs) -> None:
        self.encoder = nnx.Sequential(
            Dense(inputs, 128, rngs=rngs), nnx.relu, Dense(128, 64, rngs=rngs), nnx.relu
        )
        self.bottleneck = bottleneck
        self.decoder = nnx.Sequential(
            Dense(LATENT, 64, rngs=rngs),
            nnx.relu,
            Dense(64, 128, rngs=rngs),
            nnx.relu,
            Dense(128, inputs, rngs=rngs),
        )
        self.threshold = nnx.Variable(jnp.float32(1))

    def errors(self, x: jax.Array, code: jax.Array | None = None) -> jax.Array:
        """Each row's mean squared error, when it is rebuilt from its code."""
        code = self.bottleneck(self.encoder(x)) if code is None else code
        return jnp.mean((self.decoder(code) - x) ** 2, axis=1)

    def __call__(self, x: jax.Array) -> jax.Array:
        # A perfect copy would have a logit of minus infinity.
        return jnp.log(attack_odds(self.errors(x), self.threshold[...]) + 1e-20)[:, None]


_errors = nnx.jit(Network.errors)
