"""Nearest neighbours."""

from typing import Any

from pydantic import Field

from hedgerow.contracts import Problem, Rows
from hedgerow.training import EstimatorModel, Scaling


class Knn(EstimatorModel):
    """A vote among the nearest training rows, the nearer counting more."""

    scaling: Scaling = "signed_log"
    neighbours: int = Field(5, ge=1)
    """How many training rows vote."""

    def estimator(self, seed: int) -> Any:
        from sklearn.neighbors import KNeighborsClassifier

        # A tree searches for each row alone. Brute force breaks ties differently in each batch.
        return KNeighborsClassifier(weights="distance", algorithm="kd_tree")

    def train(self, estimator: Any, problem: Problem, train: Rows, validation: Rows) -> None:
        estimator.set_params(n_neighbors=min(self.neighbours, len(train))).fit(train.x, train.y)

    def parameters(self, estimator: Any) -> int:
        return int(estimator.n_samples_fit_ * estimator.n_features_in_)
