"""PGD adversarial training (Madry et al., 2018), as a change to any classifier's recipe.

The budget is in the attacks' unit, whatever the scaling. Preprocessing keeps each feature's order,
so the rows within budget become a box around each preprocessed row, which travels with it.
"""

from typing import Annotated, Any, TypeAlias

import jax
import numpy as np
from pydantic import Field

from hedgerow.contracts import Matrix, Rows
from hedgerow.data.preprocess import Preprocessor
from hedgerow.training import keys
from hedgerow.training.pgd import ascend, away_from
from hedgerow.training.recipe import Batch, Recipe, class_logits

Adversarial: TypeAlias = Annotated[
    Annotated[float, Field(gt=0, le=10)] | None,
    Field(description="Train on rows that PGD has moved by up to this many standard deviations."),
]

STEPS = 7
RAMP = 0.1
"""The share of training over which the budget grows. All at once, it can stop learning dead."""


def boxed(preprocessor: Preprocessor, rows: Rows, reach: Matrix) -> Rows:
    """Each row between its corners, as `(row, 3, input)`. Missing cells have no width."""
    corners = [preprocessor(rows.x + side * reach) for side in (-1, 0, 1)]
    return Rows(np.stack(corners, axis=1), rows.y)


def hardened(recipe: Recipe) -> Recipe:
    """For boxed rows. Validation rows are attacked too, so that the most robust epoch is kept."""

    def transform(module: Any, batch: Batch, key: jax.Array) -> Batch:
        batch = _attacked(module, batch, jax.random.fold_in(key, 1))
        return recipe.transform(module, batch, key) if recipe.transform else batch

    def loss(module: Any, batch: Batch) -> tuple[jax.Array, jax.Array | None]:
        validation = batch.x.ndim == 3
        return recipe.loss(module, _attacked(module, batch, keys.key(0)) if validation else batch)

    return recipe.model_copy(update={"transform": transform, "loss": loss})


def _attacked(module: Any, batch: Batch, key: jax.Array) -> Batch:
    x, grown = batch.x[:, 1], (batch.progress / RAMP).clip(max=1)
    below, above = (grown * (batch.x[:, side] - x) for side in (0, 2))
    centre, half = x + (above + below) / 2, (above - below) / 2
    delta = jax.random.uniform(key, centre.shape, minval=-1)
    for _ in range(STEPS):
        logits, back = jax.vjp(lambda d: class_logits(module(centre + d * half)), delta)
        (gradient,) = back(away_from(logits, batch.y))
        delta = ascend(delta, gradient, 2.5 / STEPS, 1, "linf")
    return batch._replace(x=centre + delta * half)
