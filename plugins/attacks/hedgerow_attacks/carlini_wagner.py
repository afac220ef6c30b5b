"""Carlini and Wagner's L2 attack (2017): minimise `|delta|**2 + constant * max(margin, 0)`.

They hand this objective to Adam for hundreds of steps. Here each step goes to the margin's tangent
plane, and is pulled towards the original row. A move stops paying at a length of
`constant * slope / 2`, so it goes no further. That is exact for a linear model, has no learning
rate, and settles in tens of steps.
"""

from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hedgerow.contracts import Access, Attack, Budget, Labels, Matrix, Target
from hedgerow.progress import progress
from hedgerow.training.pgd import length, project, quotient
from hedgerow_attacks.bounded import Sizes
from hedgerow_attacks.network import Look, Spot, run
from hedgerow_attacks.pgd import Steps
from hedgerow_attacks.rivals import ANY, lead, rivals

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
        best = _Best(np.zeros_like(target.unit), np.full(rows, np.inf))
        constant, low, high = np.full(rows, budget.size), np.zeros(rows), np.full(rows, np.inf)
        with progress("Carlini-Wagner", self.searches, "runs") as bar:
            for rival in rivals(target, self.searches):
                rival = np.where(np.isinf(high), ANY, rival)
                won = self._minimise(target, constant.astype(np.float32), rival, best)
                low, high = np.where(won, low, constant), np.where(won, constant, high)
                constant = np.where(np.isinf(high), 10 * constant, (low + high) / 2)
                bar.update()
        moved: Matrix = Spot.of(target, best.delta).moved
        return moved

    def _minimise(
        self, target: Target, constant: Matrix, rival: Labels, best: "_Best"
    ) -> NDArray[np.bool_]:
        """One run, which updates `best`, and says which rows it fooled."""
        delta, memory = np.zeros_like(best.delta), np.zeros((len(constant), 2), np.float32)
        won, alive = best.distance == 0, np.flatnonzero(best.distance > 0)
        for step in range(self.steps + 1):
            if not len(alive):
                break
            spot, pace = Spot.of(target, delta, alive), (1 - step / (self.steps + 1)) ** 2
            columns = memory[alive], constant[alive], rival[alive], won[alive]
            delta[alive], memory[alive], fooled, settled = run(
                _step, target.detector, spot, *columns, pace=pace
            )
            distance = length(spot.delta)[:, 0]
            better = fooled & (distance < best.distance[alive])
            best.delta[alive[better]] = spot.delta[better]
            best.distance[alive[better]] = distance[better]
            won[alive] |= fooled
            # A later run that is still twice as far out as an earlier one will not catch up.
            astray = (step > 2) & (distance > 2 * best.distance[alive])
            alive = alive[~(settled | astray)]
        return np.asarray(won)


class _Best(NamedTuple):
    """Each row's shortest move that fooled the detector."""

    delta: Matrix
    distance: NDArray[np.float64]


def _step(
    look: Look, spot: Spot, memory: Any, constant: Any, rival: Any, won: Any, *, pace: Any
) -> Any:
    logits, gradient, fooled = look(spot, partial(lead, rival=rival))
    xp, won = logits.__array_namespace__(), (won | fooled)[:, None]
    margin = (lead(logits, spot.y, rival) * logits).sum(axis=1, keepdims=True)
    slope, distance = length(gradient), length(spot.delta)
    along = (gradient * spot.delta).sum(axis=1, keepdims=True)
    # A detector with a threshold of its own holds on past the point where the logits cross.
    confidence = xp.where((margin < 0) & ~fooled[:, None], 1e-3 - 2 * margin, memory[:, :1])
    reach = xp.maximum(memory[:, 1:], constant[:, None] * slope / 2)

    # Until a row is fooled, getting across matters more than the length of the move.
    pull = xp.where(won, pace, 0.1 * pace)
    beyond = confidence + xp.where(won, PRECISION, 0.1) * xp.abs(margin - along)
    push = quotient(quotient(margin - pull * along + beyond, slope), slope).clip(0)
    # The tangent plane holds only nearby.
    move = project(-pull * spot.delta - push * gradient, 0.2 + distance / 2, "l2")
    ahead = project(spot.delta + move, reach, "l2")

    still = (length(ahead - spot.delta) <= PRECISION * pace * distance) | (won & (distance == 0))
    return ahead, xp.concatenate([confidence, reach], axis=1), fooled, still[:, 0]
