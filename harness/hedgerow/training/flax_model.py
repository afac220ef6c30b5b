"""The path for Flax modules."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Self

import jax
import optax
from flax import nnx
from pydantic import model_validator

from hedgerow.contracts import ContractError, Model, Problem, Rows, TrainingLog, Unsupported
from hedgerow.data.preprocess import Clip, Preprocessor, Scaling
from hedgerow.training import keys
from hedgerow.training.adversarial import Adversarial, boxed, hardened
from hedgerow.training.cost import ROWS, traced
from hedgerow.training.flax_detector import LOG, FlaxDetector, load_weights
from hedgerow.training.recipe import (
    BatchSize,
    ClassWeights,
    Epochs,
    LearningRate,
    Patience,
    Recipe,
)
from hedgerow.training.trainer import train_module

# A recipe holds functions, which equal only themselves. Reusing it lets seeds share compiled code.
_RECIPES: dict[tuple[type, str], Recipe] = {}


class FlaxModel(Model):
    """A model whose author writes `module`, and `recipe` if Adam on cross-entropy will not do."""

    scaling: Scaling = "zscore"
    epochs: Epochs = 30
    batch_size: BatchSize = None
    learning_rate: LearningRate = 1e-3
    patience: Patience = 10
    class_weights: ClassWeights = False
    clip: Clip = None
    adversarial: Adversarial = None

    @model_validator(mode="after")
    def _suited(self) -> Self:
        if self.adversarial and type(self).train is not FlaxModel.train:
            raise ValueError(
                "adversarial training does not suit a model that fits more than weights"
            )
        return self

    @abstractmethod
    def module(self, inputs: int, outputs: int, rngs: nnx.Rngs) -> nnx.Module:
        """Maps `(rows, inputs)` to `(rows, outputs)` logits. For two classes, one logit will do."""

    def recipe(self) -> Recipe:
        """To change a part: `super().recipe().model_copy(update={"l2": 1e-4})`."""
        return Recipe(
            optimiser=_adam(self.learning_rate),
            epochs=self.epochs,
            batch_size=self.batch_size,
            patience=self.patience,
            class_weights=self.class_weights,
        )

    def prime(self, module: Any, preprocessor: Preprocessor, train: Rows, seed: int) -> Rows:
        """Set the module's first values from rows in original units; give the rows to train on."""
        return train

    def train(
        self, module: Any, problem: Problem, train: Rows, validation: Rows, seed: int
    ) -> TrainingLog:
        """Fit the module in place on preprocessed rows. Extend it to fit more than weights."""
        recipe = hardened(self.recipe()) if self.adversarial else self.recipe()
        recipe = _RECIPES.setdefault((type(self), repr(vars(self))), recipe)
        train, validation = recipe.kept(problem, train), recipe.kept(problem, validation)
        return train_module(module, recipe, train, validation, seed)

    def figures(self, module: Any) -> dict[str, float]:
        """Figures of the trained module to show on the board."""
        return {}

    def prepare(self) -> None:
        jax.devices()

    def fit(self, problem: Problem, train: Rows, validation: Rows, seed: int) -> FlaxDetector:
        kept = self.recipe().kept(problem, train)
        if not len(kept):
            raise Unsupported("none of the training rows is of the kind that it learns from")
        preprocessor = Preprocessor.fit(problem, kept.x, self.scaling, self.clip)
        module = self._untrained(problem, preprocessor, seed)
        _check_outputs(module, len(preprocessor.sources), len(problem.classes))
        captured, train = train, self.prime(module, preprocessor, train, seed)
        if self.adversarial:
            reach = self.adversarial * problem.deviations(captured.x)
            train, validation = (boxed(preprocessor, rows, reach) for rows in (train, validation))
        else:
            train, validation = (Rows(preprocessor(rows.x), rows.y) for rows in (train, validation))
        log = self.train(module, problem, train, validation, seed)
        return FlaxDetector(preprocessor, module, log, self.figures(module))

    def load(self, problem: Problem, folder: Path) -> FlaxDetector:
        preprocessor = Preprocessor.load(folder)
        module = self._untrained(problem, preprocessor, seed=0)
        load_weights(module, folder)
        log = TrainingLog.model_validate_json((folder / LOG).read_bytes())
        return FlaxDetector(preprocessor, module, log, self.figures(module))

    def _untrained(self, problem: Problem, preprocessor: Preprocessor, seed: int) -> nnx.Module:
        rngs = nnx.Rngs(keys.key(seed))
        module = self.module(len(preprocessor.sources), len(problem.classes), rngs)
        module.eval()
        return module


@cache
def _adam(learning_rate: float) -> Callable[[int], Any]:
    """The same function each time, so that models with equal recipes share their compiled code."""
    # On one flat vector, it compiles in a fraction of the time.
    return lambda steps: optax.flatten(optax.adam(learning_rate, eps=1e-7))


def _check_outputs(module: nnx.Module, inputs: int, classes: int) -> None:
    """A module with too few outputs would otherwise train, and never name the last classes."""
    (found,) = traced(module, (inputs,)).out_avals
    if found.ndim != 2 or max(found.shape[1], 2) != classes or found.shape[0] != ROWS:
        raise ContractError(
            f"the module maps rows of shape {(ROWS, inputs)} to {found.shape}; "
            f"it must give {(ROWS, classes)}, a logit for each class"
        )
