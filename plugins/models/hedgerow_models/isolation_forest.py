"""The isolation forest of Liu, Ting and Zhou (2008)."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from hedgerow.contracts import Detector, Graph, Matrix, Problem, Rows, Task, Tensor, Unsupported
from hedgerow.training import (
    EstimatorDetector,
    EstimatorModel,
    Preprocessor,
    Threshold,
    attack_odds,
    benign_rows,
    choose_threshold,
)
from hedgerow_models.trees import Trees


class IsolationForest(EstimatorModel):
    """Random trees over benign rows; a row that few splits set apart is an attack."""

    tasks: ClassVar[tuple[Task, ...]] = ("binary",)

    trees: Trees = 100
    rows_per_tree: int = Field(256, ge=2)
    """How many benign rows each tree is grown on."""
    threshold: Threshold = None

    def estimator(self, seed: int) -> Any:
        from sklearn import ensemble

        return ensemble.IsolationForest(n_estimators=self.trees, random_state=seed)

    def train(self, estimator: Any, problem: Problem, train: Rows, validation: Rows) -> None:
        benign = train.x[benign_rows(problem, train)]
        if not len(benign):
            raise Unsupported("it learns from benign rows, and there are none")
        estimator.set_params(max_samples=min(self.rows_per_tree, len(benign))).fit(benign)
        # scikit-learn's scores and offset are the negatives of the paper's.
        estimator.offset_ = -(
            self.threshold
            or choose_threshold(lambda x: -estimator.score_samples(x), problem, train, validation)
        )

    def detector(self, problem: Problem, preprocessor: Preprocessor, estimator: Any) -> Detector:
        return Isolation(problem, preprocessor, estimator, self.parameters(estimator))


class Isolation(EstimatorDetector):
    def scores(self, x: Matrix) -> Any:
        odds = attack_odds(-self.estimator.score_samples(x), -self.estimator.offset_)
        return np.column_stack([np.ones_like(odds), odds])

    def onnx(self, graph: Graph, x: Tensor) -> tuple[Tensor, Tensor]:
        import jax.numpy as jnp

        def scores(strangeness: Any) -> Any:
            odds = attack_odds(strangeness, -self.estimator.offset_)[:, None]
            return jnp.hstack([jnp.ones_like(odds), odds]) / (1 + odds)

        strangeness = graph.estimator(self.estimator, graph.trace(self.preprocessor, x))
        return graph.highest(graph.trace(scores, strangeness))

    def figures(self, x: Matrix) -> dict[str, float]:
        return {"threshold": -float(self.estimator.offset_)}
