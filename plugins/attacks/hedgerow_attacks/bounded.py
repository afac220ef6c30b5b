"""What the attacks that stay within a distance of each row share."""

from typing import Annotated, TypeAlias

from pydantic import BeforeValidator, Field

from hedgerow.contracts import Attack, Budget, Norm

Sizes: TypeAlias = Annotated[
    tuple[Annotated[float, Field(ge=0, le=1e6)], ...],
    BeforeValidator(lambda given: [given] if isinstance(given, int | float) else given),
    Field(min_length=1, max_length=100),
]
"""One size or several."""


class Bounded(Attack):
    """Sweeps the FICNet paper's budgets."""

    epsilon: Sizes = (0.02, 0.05, 0.1, 0.3)
    """How far a row may move, in standard deviations of the training rows."""
    norm: Norm = "linf"
    """With linf, epsilon bounds each feature's move; with l2, the length of the whole move."""

    def budgets(self) -> list[Budget]:
        return [Budget(size=size, norm=self.norm) for size in self.epsilon]
