"""LightGBM (Ke et al., 2017), which is an extra."""

from typing import Any

from hedgerow.contracts import Unsupported
from hedgerow_models.boosting import BoostedModel


class LightGbm(BoostedModel):
    """LightGBM's gradient boosting; needs the lightgbm extra."""

    def estimator(self, seed: int) -> Any:
        try:
            from lightgbm import LGBMClassifier
        except ModuleNotFoundError as error:
            raise Unsupported("LightGBM is not installed; run `pip install lightgbm`") from error

        return LGBMClassifier(
            n_estimators=self.trees,
            max_depth=self.max_depth or -1,
            min_child_samples=self.min_leaf,
            learning_rate=self.learning_rate,
            reg_lambda=self.l2,
            importance_type="gain",
            deterministic=True,
            force_col_wise=True,
            n_jobs=-1,
            verbose=-1,
            random_state=seed,
        )

    def parameters(self, estimator: Any) -> int:
        trees = estimator.booster_.dump_model()["tree_info"]
        return sum(2 * int(tree["num_leaves"]) - 1 for tree in trees)
