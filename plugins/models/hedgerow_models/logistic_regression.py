"""The linear baseline of all three papers."""

from typing import Any

from pydantic import Field

from hedgerow.training import EstimatorModel, Scaling


class LogisticRegression(EstimatorModel):
    """Multinomial logistic regression with an L2 penalty."""

    scaling: Scaling = "zscore"
    c: float = Field(1.0, gt=0)
    """The inverse of the penalty's strength."""

    def estimator(self, seed: int) -> Any:
        from sklearn import linear_model

        estimator = linear_model.LogisticRegression(max_iter=1000)
        # scikit-learn 1.10 replaces C with its inverse.
        strength = {"alpha": 1 / self.c} if hasattr(estimator, "alpha") else {"C": self.c}
        return estimator.set_params(**strength)
