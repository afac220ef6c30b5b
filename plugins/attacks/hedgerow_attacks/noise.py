"""The FICNet paper's three kinds of noise, which stand for faults and know nothing of a model."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import AfterValidator

from hedgerow.contracts import Access, Attack, Budget, Matrix, Target
from hedgerow_attacks.bounded import Sizes


class Gaussian(Attack):
    """Adds normal noise to every feature."""

    access: ClassVar[Access] = "none"

    sigma: Sizes = (0.05, 0.1, 0.15)
    """The noise's standard deviation, as a share of the feature's own."""

    def budgets(self) -> list[Budget]:
        return [Budget(size=size, norm=None) for size in self.sigma]

    def perturb(self, target: Target, budget: Budget, seed: int) -> Matrix:
        noise = np.random.default_rng(seed).normal(0, budget.size, target.unit.shape)
        return (target.rows.x + noise * target.unit).astype(np.float32)


class Uniform(Attack):
    """Adds uniform noise to every feature."""

    access: ClassVar[Access] = "none"

    epsilon: Sizes = (0.05, 0.1, 0.15, 0.3)
    """The most that a feature moves either way, in standard deviations."""

    def budgets(self) -> list[Budget]:
        return [Budget(size=size) for size in self.epsilon]

    def perturb(self, target: Target, budget: Budget, seed: int) -> Matrix:
        noise = np.random.default_rng(seed).uniform(-budget.size, budget.size, target.unit.shape)
        return (target.rows.x + noise * target.unit).astype(np.float32)


def _chances(sizes: tuple[float, ...]) -> tuple[float, ...]:
    if max(sizes) > 1:
        raise ValueError("a probability is at most 1")
    return sizes


class SaltAndPepper(Attack):
    """Sets random cells to their feature's least or greatest training value."""

    access: ClassVar[Access] = "none"

    probability: Annotated[Sizes, AfterValidator(_chances)] = (0.01, 0.05)
    """Each cell's chance of being hit."""

    def budgets(self) -> list[Budget]:
        return [Budget(size=size, norm=None) for size in self.probability]

    def perturb(self, target: Target, budget: Budget, seed: int) -> Matrix:
        hit, salt = np.random.default_rng(seed).random((2, *target.unit.shape))
        least, greatest = np.fmin.reduce(target.train.x), np.fmax.reduce(target.train.x)
        extremes = np.where(salt < 0.5, least, greatest)
        return np.where((hit < budget.size) & (target.unit > 0), extremes, target.rows.x)
