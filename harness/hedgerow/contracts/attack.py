"""The attack contract: changed rows, given a detector, rows and a budget."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, TypeAlias

from pydantic import NonNegativeFloat

from hedgerow.contracts.detector import Detector
from hedgerow.contracts.evasion import Changes, Rules
from hedgerow.contracts.model import Problem, Rows
from hedgerow.contracts.plugin import Plugin
from hedgerow.contracts.values import Frozen, Matrix

Access: TypeAlias = Literal["gradients", "queries", "surrogate", "none"]
Norm: TypeAlias = Literal["linf", "l2"]


class Budget(Frozen):
    """How far a row may move, in standard deviations of the training rows."""

    size: NonNegativeFloat
    norm: Norm | Literal["bytes"] | None = "linf"
    """None where `size` is a strength and no bound, as for Gaussian noise. With `bytes`, it is the
    sender's overhead on each flow, and the attack gives `Changes` in place of rows."""
    seconds: NonNegativeFloat = 0
    """With `bytes`, how much longer each flow may take."""

    def __str__(self) -> str:
        if self.norm == "bytes":
            return f"{self.size:,.0f} B, {self.seconds:g} s"
        return f"{self.size:g} {self.norm or ''}".strip()


@dataclass(frozen=True)
class Target:
    """What an attacker is given."""

    detector: Detector
    problem: Problem
    rows: Rows
    unit: Matrix
    """For each cell, one standard deviation in original units; 0 where it must not change."""
    train: Rows
    """The rows that the detector was fitted on."""
    rules: Rules | None = None
    """The dataset's rules for evasion. A budget in bytes is skipped without them."""
    surrogate: Detector | None = None
    """Another, `Differentiable` detector of the same training rows, if `access` asks for one."""


class Attack(Plugin):
    """Changes rows. The harness checks the budget and decides whether the attack succeeded."""

    access: ClassVar[Access] = "queries"
    """What it needs. With `gradients`, it is skipped for a detector that is not `Differentiable`.
    Noise needs `none`."""

    @abstractmethod
    def budgets(self) -> Sequence[Budget]:
        """The budgets to sweep."""

    @abstractmethod
    def perturb(self, target: Target, budget: Budget, seed: int) -> Matrix | Changes:
        """The changed `target.rows.x`, in original units."""
