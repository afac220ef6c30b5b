"""Gradient boosting as scikit-learn has it."""

from typing import Any

from hedgerow_models.boosting import BoostedModel


class GradientBoosting(BoostedModel):
    """scikit-learn's histogram gradient boosting."""

    def estimator(self, seed: int) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier

        return HistGradientBoostingClassifier(
            max_iter=self.trees,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_leaf,
            learning_rate=self.learning_rate,
            l2_regularization=self.l2,
            # It would otherwise hold back a tenth of the rows, but only above 10,000 of them.
            early_stopping=False,
            random_state=seed,
        )

    def parameters(self, estimator: Any) -> int:
        return sum(len(tree.nodes) for trees in estimator._predictors for tree in trees)
