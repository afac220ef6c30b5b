"""How a module is to be trained. One trainer follows any recipe."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeFloat

from hedgerow.contracts import Frozen, Problem, Rows

# A model that changes a default names the type again, and so keeps its bounds and description.
Epochs: TypeAlias = Annotated[
    int, Field(ge=1, description="The most passes over the training rows.")
]
BatchSize: TypeAlias = Annotated[
    int | None,
    Field(ge=1, description="Rows in a step; if unset, a hundredth of the rows, 32 to 10,000."),
]
LearningRate: TypeAlias = Annotated[float, Field(gt=0, description="The optimiser's step size.")]
Patience: TypeAlias = Annotated[
    int | None,
    Field(ge=1, description="Stop after this many epochs with no better validation loss."),
]
ClassWeights: TypeAlias = Annotated[
    bool, Field(description="Weigh the loss so that every class counts the same.")
]


class Batch(NamedTuple):
    """Preprocessed rows, as a loss sees them."""

    x: jax.Array
    y: jax.Array
    progress: jax.Array
    """The share of the recipe's steps that is done. For validation rows, always 1."""


def class_logits(outputs: jax.Array) -> jax.Array:
    """A column for each class. A module's single output is the second class's log odds."""
    return jnp.pad(outputs, ((0, 0), (1, 0))) if outputs.shape[1] == 1 else outputs


def cross_entropy(module: Any, batch: Batch) -> tuple[jax.Array, jax.Array]:
    """Each row's loss, and whether its class had the highest logit."""
    logits = class_logits(module(batch.x))
    own = batch.y[:, None] == jnp.arange(logits.shape[1])
    losses = -jnp.where(own, jax.nn.log_softmax(logits), 0).sum(axis=1)
    return losses, logits.argmax(axis=1) == batch.y


class Recipe(Frozen):
    """Everything about training that is not the module."""

    optimiser: Callable[[int], Any]
    """Gives the optax optimiser, from the total number of steps, which a schedule needs."""
    epochs: Epochs
    batch_size: BatchSize = None
    patience: Patience = None
    keep_last: bool = False
    """Keep the last epoch's weights, whatever its validation loss, as suits a falling step size."""
    class_weights: ClassWeights = False
    l2: NonNegativeFloat = 0
    """As in Keras, `l2 * sum(w**2)` is added to the loss for each parameter named `kernel`."""
    loss: Callable[[Any, Batch], tuple[jax.Array, jax.Array | None]] = cross_entropy
    """From the module and a batch: each row's loss, and whether it was right, if that applies."""
    keep: Callable[[Problem, Rows], NDArray[np.bool_]] | None = None
    """Chooses the rows that preprocessing, training and early stopping see."""
    transform: Callable[[Any, Batch, jax.Array], Batch] | None = None
    """Changes each training batch, given the module in evaluation mode and a random key."""

    def kept(self, problem: Problem, rows: Rows) -> Rows:
        return rows if self.keep is None else rows[self.keep(problem, rows)]

    def rows_per_step(self, rows: int) -> int:
        return min(rows, self.batch_size or min(max(rows // 100, 32), 10_000))
