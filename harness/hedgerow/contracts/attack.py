"""The attack contract: changed rows, given a detector, rows and a budget."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from pydantic import NonNegativeFloat

from hedgerow.contracts.detector import Detector
from hedgerow.contracts.model import Problem, Rows
from hedgerow.contracts.plugin import Plugin
from hedgerow.contracts.values import Frozen, Matrix


class Budget(Frozen):
    """How far a row may move, in standard deviations of the training rows."""

    size: NonNegativeFloat
    norm: Literal["linf", "l2"] | None = "linf"
    """None where `size` is a strength and no bound, as for Gaussian noise."""


@dataclass(frozen=True)
class Target:
    """What an attacker is given."""

    detector: Detector
    problem: Problem
    rows: Rows
    unit: Matrix
    """For each cell, one standard deviation in original units; 0 where it must not change."""


class Attack(Plugin):
    """Changes rows. The harness checks the budget and decides whether the attack succeeded."""

    needs_gradients: ClassVar[bool] = False
    """If so, it is skipped for a detector that is not `Differentiable`."""

    @abstractmethod
    def budgets(self) -> Sequence[Budget]:
        """The budgets to sweep."""

    @abstractmethod
    def perturb(self, target: Target, budget: Budget, seed: int) -> Matrix:
        """The changed `target.rows.x`, in original units."""
