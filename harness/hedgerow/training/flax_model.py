"""The path for Flax modules."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, Self

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from pydantic import model_validator

from hedgerow.contracts import ContractError, Model, Problem, Rows, TrainingLog, Unsupported
from hedgerow.data.preprocess import Clip, Preprocessor, Scaling
from hedgerow.training import keys
from hedgerow.training.adversarial import Adversarial, boxed, hardened
from hedgerow.training.flax_detector import LOG, FlaxDetector, load_weights
from hedgerow.training.recipe import (
    BatchSize,
    ClassWeights,
    Epochs,
    LearningRate,
    Patience,
    Recipe,
    class_logits,
)
from hedgerow.training.skeleton import Skeleton, arrays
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
            optimiser=lambda steps: optax.adam(self.learning_rate, eps=1e-7),
            epochs=self.epochs,
            batch_size=self.batch_size,
            patience=self.patience,
            class_weights=self.class_weights,
        )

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
        if self.adversarial:
            reach = self.adversarial * problem.deviations(train.x)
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


def _check_outputs(module: nnx.Module, inputs: int, classes: int) -> None:
    """A module with too few outputs would otherwise train, and never name the last classes."""
    build, rows = Skeleton.of(module).build, jax.ShapeDtypeStruct((5, inputs), jnp.float32)
    found = jax.eval_shape(lambda weights, x: build(*weights)(x), arrays(module), rows)
    if found.ndim != 2 or jax.eval_shape(class_logits, found).shape != (5, classes):
        raise ContractError(
            f"the module maps rows of shape {rows.shape} to {found.shape}; "
            f"it must give {(5, classes)}, a logit for each class"
        )
