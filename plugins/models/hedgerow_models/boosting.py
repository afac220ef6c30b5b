"""The options that the two boosted models share."""

from pydantic import Field

from hedgerow.training import EstimatorModel
from hedgerow_models.trees import MaxDepth, MinLeaf


class BoostedModel(EstimatorModel):
    """Trees of up to 31 leaves, grown one round after another."""

    trees: int = Field(100, ge=1)
    """Rounds of boosting. With more than two classes, a round grows a tree for each."""
    max_depth: MaxDepth = None
    min_leaf: MinLeaf = 20
    learning_rate: float = Field(0.1, gt=0)
    """How much of each tree's correction is applied."""
    l2: float = Field(1.0, ge=0)
    """The penalty on leaf values. Without it, rare classes can make the fit diverge."""
