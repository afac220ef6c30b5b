"""The path for scikit-learn estimators, and for any that follow their interface."""

from abc import abstractmethod
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from hedgerow.contracts import (
    Detector,
    Graph,
    Matrix,
    Model,
    Prediction,
    Problem,
    Rows,
    Tensor,
    Unsupported,
)
from hedgerow.data.preprocess import Clip, Preprocessor, Scaling

FILE = "estimator.skops"


class EstimatorModel(Model):
    """A model whose author writes only `estimator`."""

    scaling: Scaling = "none"
    clip: Clip = None

    @abstractmethod
    def estimator(self, seed: int) -> Any:
        """A new, unfitted classifier."""

    def parameters(self, estimator: Any) -> int | None:
        """How many numbers were fitted: the nodes of trees, or the weights of a linear model."""
        if trees := _trees(estimator):
            return sum(int(tree.node_count) for tree in trees)
        if hasattr(estimator, "coef_"):
            return int(np.size(estimator.coef_) + np.size(estimator.intercept_))
        return None

    def train(self, estimator: Any, problem: Problem, train: Rows, validation: Rows) -> None:
        """Fit the estimator in place on preprocessed rows."""
        estimator.fit(train.x, train.y)

    def prepare(self) -> None:
        import_module("sklearn.ensemble")
        self.estimator(0)

    def fit(self, problem: Problem, train: Rows, validation: Rows, seed: int) -> Detector:
        preprocessor = Preprocessor.fit(problem, train.x, self.scaling, self.clip)
        estimator = self.estimator(seed)
        train, validation = (Rows(preprocessor(rows.x), rows.y) for rows in (train, validation))
        # BLAS's sums depend on its threads, and those on the number of workers.
        with threadpool_limits(1, "blas"):
            self.train(estimator, problem, train, validation)
        if getattr(estimator, "n_jobs", None) is not None:
            # Starting a pool of threads takes far longer than scoring one row.
            estimator.set_params(n_jobs=1)
        return self.detector(problem, preprocessor, estimator)

    def load(self, problem: Problem, folder: Path) -> Detector:
        from skops import io

        # A file may name only types from the packages that this model is built on.
        packages = {"collections", "numpy", "scipy", "sklearn"}
        packages |= {type(part).__module__.partition(".")[0] for part in (self, self.estimator(0))}
        types = io.get_untrusted_types(file=folder / FILE)
        if foreign := [name for name in types if name.partition(".")[0] not in packages]:
            raise Unsupported(f"the saved estimator holds {foreign[0]}, which is not trusted")
        return self.detector(problem, Preprocessor.load(folder), io.load(folder / FILE, types))

    def detector(self, problem: Problem, preprocessor: Preprocessor, estimator: Any) -> Detector:
        """Wrap an estimator that has just been fitted or loaded."""
        return EstimatorDetector(problem, preprocessor, estimator, self.parameters(estimator))


class EstimatorDetector(Detector):
    """A fitted estimator behind its preprocessing."""

    def __init__(
        self, problem: Problem, preprocessor: Preprocessor, estimator: Any, parameters: int | None
    ) -> None:
        from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
        from sklearn.tree import DecisionTreeClassifier

        self.problem = problem
        self.preprocessor = preprocessor
        self.estimator = estimator
        self.parameters = parameters
        averaged = (DecisionTreeClassifier, ExtraTreesClassifier, RandomForestClassifier)
        self._voters = _trees(estimator) if type(estimator) in averaged else []

    def predict(self, x: Matrix) -> Prediction:
        if not len(x):
            return Prediction.highest(np.empty((0, len(self.problem.classes)), np.float32))
        scores = self.scores(self.preprocessor(np.asarray(x, np.float32)))
        # Far from the training rows, rounding can leave several classes with a probability of 1.
        return Prediction.highest(scores / scores.sum(axis=1, keepdims=True))

    def scores(self, x: Matrix) -> Any:
        """Numbers in proportion to each class's probability, given preprocessed rows."""
        if self._voters:
            # The sum that predict_proba makes, without checking the rows again for every tree.
            return sum(tree.predict(x) for tree in self._voters)
        # Float32 sums depend on their order, and so on the size of the batch.
        rows = x.astype(np.float64)
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(rows)
        from scipy.special import softmax

        margins = self.estimator.decision_function(rows)
        if margins.ndim == 1:
            margins = np.column_stack([np.zeros_like(margins), margins])
        return softmax(margins, axis=1)

    def importances(self) -> Matrix | None:
        weights = getattr(self.estimator, "feature_importances_", None)
        if weights is None:
            return None
        summed = np.bincount(self.preprocessor.sources, weights, len(self.problem.features))
        return np.asarray(summed / (summed.sum() or 1), np.float32)

    def onnx(self, graph: Graph, x: Tensor) -> tuple[Tensor, Tensor]:
        return graph.highest(graph.estimator(self.estimator, graph.trace(self.preprocessor, x)))

    def save(self, folder: Path) -> None:
        from skops import io

        self.preprocessor.save(folder)
        io.dump(self.estimator, folder / FILE)


def _trees(estimator: Any) -> list[Any]:
    """The scikit-learn trees that an estimator is made of, if any."""
    members = getattr(estimator, "estimators_", [estimator])
    members = members.ravel() if isinstance(members, np.ndarray) else members
    return [member.tree_ for member in members if hasattr(member, "tree_")]
