"""The network and its recipe. `docs/sprout.md` tells how they were chosen."""

from importlib import import_module
from typing import Any, ClassVar

import jax.numpy as jnp
import optax
from flax import nnx
from pydantic import Field

from hedgerow.contracts import Rows
from hedgerow.training import (
    BatchSize,
    Dense,
    Dropout,
    Epochs,
    FlaxModel,
    LearningRate,
    Patience,
    Preprocessor,
    Recipe,
    Scaling,
)
from hedgerow_models.sprout.curves import Curves
from hedgerow_models.sprout.knots import choose_knots
from hedgerow_models.sprout.teacher import grow_forest, with_blends

WARM_UP = 0.1
"""The share of the steps over which the learning rate rises. It then falls to nothing."""


class Sprout(FlaxModel):
    """Hedgerow's own: a small network that a forest shapes and teaches."""

    designed_on: ClassVar[tuple[str, ...]] = ("rt_iot2022", "cicids2017", "cic_ddos2019")

    scaling: Scaling = "none"
    epochs: Epochs = 10
    batch_size: BatchSize = 256
    learning_rate: LearningRate = 0.01
    patience: Patience = None
    curves: int = Field(96, ge=1, le=4096)
    """How many curves the features share out among them."""
    knots: int = Field(24, ge=1, le=256)
    """The most knots in a curve."""
    width: int = Field(56, ge=1, le=4096)
    """Units in each of the two hidden layers."""
    dropout: float = Field(0.15, ge=0, lt=1)
    """The share of the curves that each training row goes without."""
    trees: int = Field(40, ge=1)
    """Trees in the forest, which is discarded after training."""
    blends: int = Field(40_000, ge=0)
    """The most rows that are blended from training rows, for the forest to label."""

    def module(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Module:
        return nnx.Sequential(
            Curves(self.curves, self.knots),
            Dropout(self.dropout, rngs=rngs),
            Dense(self.curves, self.width, rngs=rngs),
            nnx.relu,
            Dense(self.width, self.width, rngs=rngs),
            nnx.relu,
            Dense(self.width, outputs, rngs=rngs),
        )

    def recipe(self) -> Recipe:
        def optimiser(steps: int) -> Any:
            def rate(step: Any) -> Any:
                done = (step + 1) / (steps + 1)
                return self.learning_rate * jnp.minimum(done / WARM_UP, (1 - done) / (1 - WARM_UP))

            return optax.flatten(optax.adamw(rate, b2=0.99, weight_decay=0.05))

        changes = {"optimiser": optimiser, "keep_last": self.patience is None}
        return super().recipe().model_copy(update=changes)

    def prepare(self) -> None:
        super().prepare()
        import_module("sklearn.ensemble")

    def prime(self, module: Any, preprocessor: Preprocessor, train: Rows, seed: int) -> Rows:
        x = preprocessor(train.x)
        forest = grow_forest(Rows(x, train.y), self.trees, seed)
        module.layers[0].place(*choose_knots(forest, x, self.curves, self.knots))
        return with_blends(train, lambda x: forest.predict(preprocessor(x)), self.blends, seed)
