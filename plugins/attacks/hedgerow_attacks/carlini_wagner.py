"""Carlini and Wagner's L2 attack (2017): minimise `|delta|**2 + constant * max(margin, 0)`.

They hand this objective to Adam for hundreds of steps. Here each step solves it exactly for the
margin's tangent plane, held back by a growing pull towards the last point. That needs no learning
rate, is exact for a linear model, and settles in tens of steps.
"""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hedgerow.contracts import Access, Attack, Budget, Matrix, Target
from hedgerow.progress import progress
from hedgerow.training.pgd import length, quotient
from hedgerow_attacks.bounded import Sizes
from hedgerow_attacks.network import Look, Spot, over_rival, run
from hedgerow_attacks.pgd import Steps

PRECISION = 1e-3
"""How far past the boundary a step aims, as a share of the distance to it."""


class CarliniWagner(Attack):
    """Carlini and Wagner's attack, which seeks the shortest move that fools the detector."""

    access: ClassVar[Access] = "gradients"

    constant: Sizes = (0.5, 1, 2, 5, 10)
    """The weight of fooling the detector, against the squared length of the move."""
    searches: int = Field(1, ge=1, le=20)
    """With 1, the constant is fixed. More runs tune it for each row, by binary search."""
    steps: Steps = 40

    def budgets(self) -> list[Budget]:
        return [Budget(size=size, norm=None) for size in self.constant]

    def perturb(self, target: Target, budget: Budget, seed: int) -> Matrix:
        rows = len(target.rows)
        best, shortest = np.zeros_like(target.unit), np.full(rows, np.inf)
        constant, low, high = np.full(rows, budget.size), np.zeros(rows), np.full(rows, np.inf)
        with progress("Carlini-Wagner", self.searches, "runs") as bar:
            for _ in range(self.searches):
                won = self._minimise(target, constant.astype(np.float32), best, shortest)
                low, high = np.where(won, low, constant), np.where(won, constant, high)
                constant = np.where(np.isinf(high), 10 * constant, (low + high) / 2)
                bar.update()
        moved: Matrix = Spot.of(target, best).moved
        return moved

    def _minimise(
        self, target: Target, constant: Matrix, best: Matrix, shortest: NDArray[np.float64]
    ) -> NDArray[np.bool_]:
        """One run, which updates `best` and `shortest`, and says which rows it fooled."""
        delta, aim = np.zeros_like(best), np.zeros(len(best), np.float32)
        won, alive = shortest == 0, np.flatnonzero(shortest > 0)
        for step in range(self.steps + 1):
            if not len(alive):
                break
            spot, pace = Spot.of(target, delta, alive), (1 - step / (self.steps + 1)) ** 2
            columns = constant[alive], aim[alive], won[alive]
            ahead, aim[alive], fooled, distance, settled = run(
                _step, target.detector, spot, *columns, pace=pace
            )
            better = fooled & (distance < shortest[alive])
            best[alive[better]], shortest[alive[better]] = spot.delta[better], distance[better]
            won[alive] |= fooled
            delta[alive] = ahead
            alive = alive[~settled]
        return won


def _step(look: Look, spot: Spot, constant: Any, aim: Any, won: Any, *, pace: Any) -> Any:
    logits, gradient, fooled = look(spot, over_rival)
    xp = logits.__array_namespace__()
    margin = (over_rival(logits, spot.y) * logits).sum(axis=1)
    # A detector with a threshold of its own holds on past the point where the logits cross.
    aim = xp.where((margin < 0) & ~fooled, 1e-3 - 2 * margin, aim)
    slope, along = length(gradient)[:, 0], (gradient * spot.delta).sum(axis=1)
    beyond = xp.where(won | fooled, PRECISION, 0.1) * xp.abs(margin - along)
    needed = quotient(quotient(margin - pace * along + beyond + aim, slope), slope)
    push = xp.clip(needed, 0, pace * constant / 2)
    ahead = (1 - pace) * spot.delta - push[:, None] * gradient

    distance = length(spot.delta)[:, 0]
    still = length(ahead - spot.delta)[:, 0] <= PRECISION * pace * distance
    return ahead, aim, fooled, distance, still | (fooled & (distance == 0))
