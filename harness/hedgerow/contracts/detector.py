"""A fitted model: the one object that is scored, attacked, explained and timed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self, runtime_checkable

import numpy as np

from hedgerow.contracts.errors import Unsupported
from hedgerow.contracts.graph import Graph, Tensor
from hedgerow.contracts.values import Frozen, Labels, Matrix


@dataclass(frozen=True)
class Prediction:
    scores: Matrix
    """A column for each class; each row sums to 1."""
    decisions: Labels
    """The class chosen for each row, which need not be the one with the highest score."""

    @classmethod
    def highest(cls, scores: Matrix) -> Self:
        """Decide for the class with the highest score."""
        scores = np.asarray(scores, np.float32)
        return cls(scores, scores.argmax(axis=1).astype(np.int32))


class Epoch(Frozen):
    """One pass over the training rows. A model that reconstructs its input has no accuracy."""

    loss: float
    accuracy: float | None = None
    validation_loss: float
    validation_accuracy: float | None = None


class TrainingLog(Frozen):
    """What iterative training leaves behind."""

    epochs: tuple[Epoch, ...] = ()
    best_epoch: int | None = None
    """The epoch whose weights were kept, counted from 1."""
    rows_per_second: float | None = None
    """Training rows per second, after compilation."""
    device: str = "cpu"
    precision: str = "float32"


class Detector(ABC):
    """Takes float32 rows in original units, with categories as codes and NaN for missing.

    Preprocessing is inside. A row's answer never depends on the other rows of its batch.
    """

    parameters: int | None = None
    """How many numbers were fitted. For trees, the count of nodes."""
    log: TrainingLog | None = None
    keeps_rows: bool = False
    """Whether training rows can be read back out of it. Its bundle then says so."""

    @abstractmethod
    def predict(self, x: Matrix) -> Prediction:
        """Score and decide each row."""

    def save(self, folder: Path) -> None:
        """Write into an empty folder what `Model.load` needs. Never use pickle."""
        raise Unsupported("this detector cannot be saved")

    def onnx(self, graph: Graph, x: Tensor) -> tuple[Tensor, Tensor]:
        """Write `predict` into the graph, for `hedgerow export`: the scores and the decisions."""
        raise Unsupported("its detector has no `onnx` method")

    def figures(self, x: Matrix) -> dict[str, float]:
        """Figures of its own to show on the board, such as a threshold, given the test rows."""
        return {}

    def importances(self) -> Matrix | None:
        """Its own weight for each feature, if it keeps one."""
        return None


@runtime_checkable
class Differentiable(Protocol):
    """A detector with input gradients, in whatever framework it is written."""

    def logits(self, x: Matrix) -> Matrix:
        """A column for each class, whose softmax is the scores."""

    def gradients(self, x: Matrix, weights: Matrix) -> Matrix:
        """The gradient of `sum(weights * logits(x))` by `x`; 0 for categories and missing cells."""
