"""The recovery paper's two tiers: a forest, and an autoencoder for the flows that it doubts."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from hedgerow.contracts import (
    Detector,
    Graph,
    Matrix,
    Model,
    Prediction,
    Problem,
    Rows,
    Task,
    Tensor,
)
from hedgerow.training import Clip, Epochs, Threshold
from hedgerow_models.autoencoder import Autoencoder
from hedgerow_models.trees import MaxDepth, MinLeaf, RandomForest, Trees

Score = Annotated[float, Field(ge=0, le=1)]


class Hybrid(Model):
    """A random forest that hands the flows it is unsure of to the autoencoder."""

    tasks: ClassVar[tuple[Task, ...]] = ("binary",)

    band: tuple[Score, Score] = (0.35, 0.65)
    """The lowest and highest of the forest's attack scores that are handed over."""
    trees: Trees = 100
    max_depth: MaxDepth = None
    min_leaf: MinLeaf = 1
    epochs: Epochs = 50
    threshold: Threshold = None
    clip: Clip = None
    """Clips what the forest sees. The autoencoder lives on outliers, and sees them whole."""

    @model_validator(mode="after")
    def _band_rises(self) -> Self:
        if self.band[0] > self.band[1]:
            raise ValueError("band must give its lower end first")
        return self

    def tiers(self) -> tuple[Model, Model]:
        return (
            RandomForest(
                trees=self.trees, max_depth=self.max_depth, min_leaf=self.min_leaf, clip=self.clip
            ),
            Autoencoder(epochs=self.epochs, threshold=self.threshold),
        )

    def prepare(self) -> None:
        for tier in self.tiers():
            tier.prepare()

    def fit(self, problem: Problem, train: Rows, validation: Rows, seed: int) -> Detector:
        forest, autoencoder = (tier.fit(problem, train, validation, seed) for tier in self.tiers())
        return Tiers(forest, autoencoder, self.band)

    def load(self, problem: Problem, folder: Path) -> Detector:
        forest, autoencoder = self.tiers()
        return Tiers(
            forest.load(problem, folder / "forest"),
            autoencoder.load(problem, folder / "autoencoder"),
            self.band,
        )


class Tiers(Detector):
    """A flow that is handed over gets the autoencoder's decision, and its score within the band."""

    def __init__(self, forest: Detector, autoencoder: Detector, band: tuple[float, float]) -> None:
        self.forest, self.autoencoder, self.band = forest, autoencoder, band
        self.parameters = (forest.parameters or 0) + (autoencoder.parameters or 0)
        self.log = autoencoder.log

    def predict(self, x: Matrix) -> Prediction:
        answer = self.forest.predict(x)
        if (unsure := self._unsure(answer)).any():
            second, (low, high) = self.autoencoder.predict(x[unsure]), self.band
            attack = low + (high - low) * second.scores[:, 1]
            answer.scores[unsure] = np.column_stack([1 - attack, attack])
            answer.decisions[unsure] = second.decisions
        return answer

    def figures(self, x: Matrix) -> dict[str, float]:
        handed_over = float(self._unsure(self.forest.predict(x)).mean())
        return {"handed_over": handed_over, **self.autoencoder.figures(x)}

    def importances(self) -> Matrix | None:
        return self.forest.importances()

    def onnx(self, graph: Graph, x: Tensor) -> tuple[Tensor, Tensor]:
        """Both tiers score every row, so that a flow's latency does not depend on the flow."""

        def merged(scores: Any, decisions: Any, second_scores: Any, second_decisions: Any) -> Any:
            unsure, (low, high) = self._unsure(Prediction(scores, decisions)), self.band
            attack = low + (high - low) * second_scores[:, 1:]
            scores = jnp.where(unsure[:, None], jnp.hstack([1 - attack, attack]), scores)
            return scores, jnp.where(unsure, second_decisions, decisions)

        tiers = (*self.forest.onnx(graph, x), *self.autoencoder.onnx(graph, x))
        answer: tuple[Tensor, Tensor] = graph.trace(merged, *tiers)
        return answer

    def save(self, folder: Path) -> None:
        for name, tier in (("forest", self.forest), ("autoencoder", self.autoencoder)):
            (folder / name).mkdir()
            tier.save(folder / name)

    def _unsure(self, first: Prediction) -> NDArray[np.bool_]:
        # In float32, like the scores, so that 35 votes in 100 lie on the band's edge.
        low, high = np.array(self.band, np.float32)
        unsure: NDArray[np.bool_] = (first.scores[:, 1] >= low) & (first.scores[:, 1] <= high)
        return unsure
