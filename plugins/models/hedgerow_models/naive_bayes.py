"""The FICNet paper's simplest baseline."""

from typing import Any

from hedgerow.training import EstimatorModel, Scaling


class NaiveBayes(EstimatorModel):
    """Gaussian naive Bayes."""

    scaling: Scaling = "zscore"

    def estimator(self, seed: int) -> Any:
        from sklearn.naive_bayes import GaussianNB

        return GaussianNB()

    def parameters(self, estimator: Any) -> int:
        return int(estimator.theta_.size + estimator.var_.size + estimator.class_prior_.size)
