"""A decision tree, and the two kinds of forest."""

from typing import Annotated, Any, TypeAlias

from pydantic import Field

from hedgerow.training import EstimatorModel

Trees: TypeAlias = Annotated[int, Field(ge=1, description="How many trees are grown.")]
MaxDepth: TypeAlias = Annotated[
    int | None, Field(ge=1, description="The most splits on the way to a leaf; if unset, any.")
]
MinLeaf: TypeAlias = Annotated[int, Field(ge=1, description="The fewest training rows in a leaf.")]


class DecisionTree(EstimatorModel):
    """One tree, split by information gain, as in the recovery paper."""

    max_depth: MaxDepth = None
    min_leaf: MinLeaf = 1

    def estimator(self, seed: int) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(
            criterion="entropy",
            max_depth=self.max_depth,
            min_samples_leaf=self.min_leaf,
            random_state=seed,
        )


class RandomForest(EstimatorModel):
    """A random forest of 100 trees, the recovery paper's best detector."""

    trees: Trees = 100
    max_depth: MaxDepth = None
    min_leaf: MinLeaf = 1

    def estimator(self, seed: int) -> Any:
        return self.forest()(
            self.trees,
            max_depth=self.max_depth,
            min_samples_leaf=self.min_leaf,
            n_jobs=-1,
            random_state=seed,
        )

    def forest(self) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier


class ExtraTrees(RandomForest):
    """A forest whose trees split at random thresholds (Geurts et al., 2006)."""

    def forest(self) -> Any:
        from sklearn.ensemble import ExtraTreesClassifier

        return ExtraTreesClassifier
