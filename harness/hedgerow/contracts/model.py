"""The model contract: training and validation rows in, a detector out."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hedgerow.contracts.detector import Detector
from hedgerow.contracts.errors import Unsupported
from hedgerow.contracts.plugin import Plugin
from hedgerow.contracts.values import Frozen, Labels, Matrix

Task: TypeAlias = Literal["binary", "multiclass"]


@dataclass(frozen=True)
class Rows:
    """Features in original units, and each row's place in `Problem.classes`. Both are read-only."""

    x: Matrix
    y: Labels

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, chosen: NDArray[Any] | slice) -> Self:
        return type(self)(self.x[chosen], self.y[chosen])


class Problem(Frozen):
    """What the columns and labels of `Rows` stand for."""

    task: Task
    features: tuple[str, ...]
    classes: tuple[str, ...]
    """For the binary task, `("benign", "attack")`. Every class has training rows."""
    benign: tuple[bool, ...]
    """For each class, whether it is benign."""
    categories: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """For each categorical feature, the names that its codes stand for."""
    families: dict[str, str] = Field(default_factory=dict)
    """The family of each attack class that the dataset gives one."""

    def deviations(self, x: Matrix) -> Matrix:
        """The unit of every attack's budget, given the training rows: 0 for a category."""
        unit = np.zeros(len(self.features), np.float32)
        for i, name in enumerate(self.features):
            known = x[~np.isnan(x[:, i]), i]
            if name not in self.categories and len(known) and known.min() < known.max():
                unit[i] = known.std(dtype=np.float64)
        return unit


class Model(Plugin):
    """Fits a detector. `FlaxModel` and `EstimatorModel` in `hedgerow.training` do it for you."""

    tasks: ClassVar[tuple[Task, ...]] = ("binary", "multiclass")
    designed_on: ClassVar[tuple[str, ...]] = ()
    """The datasets on whose validation rows its defaults were chosen. Boards name them."""

    def prepare(self) -> None:
        """Import whatever `fit` imports late, so that it does not count as training time."""

    @abstractmethod
    def fit(self, problem: Problem, train: Rows, validation: Rows, seed: int) -> Detector:
        """The same rows and seed give the same detector. Raise `Unsupported` to be skipped."""

    def load(self, problem: Problem, folder: Path) -> Detector:
        """Open what `Detector.save` wrote. Without this, a later step fits the model again."""
        raise Unsupported("this model cannot load a detector")
