"""Projected gradient descent (Madry et al., 2018), and its one-step and transferred forms."""

from typing import Annotated, Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hedgerow.contracts import (
    Access,
    Budget,
    Detector,
    Labels,
    Matrix,
    Norm,
    Target,
)
from hedgerow.progress import progress
from hedgerow.training.pgd import ascend, away_from, project
from hedgerow_attacks.bounded import Bounded
from hedgerow_attacks.network import Look, Spot, run
from hedgerow_attacks.rivals import ANY, contenders, lead, rivals

HOPELESS = 30
"""A run leaves a row whose margin is this many times what the gradient promises within budget."""

Steps: TypeAlias = Annotated[int, Field(ge=1, le=10_000, description="Gradient steps in a run.")]


class Fgsm(Bounded):
    """The fast gradient sign method: one step of the whole budget (Goodfellow et al., 2015)."""

    access: ClassVar[Access] = "gradients"

    def perturb(self, target: Target, budget: Budget, seed: int) -> Matrix:
        return _all_the_way(target.detector, target, budget.size, self.norm, steps=1)


class Transfer(Bounded):
    """PGD on the suite's surrogate model. It needs nothing from the detector itself."""

    access: ClassVar[Access] = "surrogate"

    steps: Steps = 20

    def perturb(self, target: Target, budget: Budget, seed: int) -> Matrix:
        assert target.surrogate is not None
        # A row that has only just crossed the surrogate's boundary seldom crosses another's.
        return _all_the_way(target.surrogate, target, budget.size, self.norm, self.steps)


class Pgd(Bounded):
    """Projected gradient descent, which keeps the first point that fools the detector."""

    access: ClassVar[Access] = "gradients"

    steps: Steps = 20
    restarts: int = Field(3, ge=0, le=1000)
    """Further runs on the rows that held, each from a random point and towards another class."""

    def perturb(self, target: Target, budget: Budget, seed: int) -> Matrix:
        random, epsilon = np.random.default_rng(seed), budget.size
        delta, held = np.zeros_like(target.unit), np.ones(len(target.rows), bool)
        with progress("PGD", 1 + self.restarts, "runs") as bar:
            for restart, rival in enumerate(rivals(target, 1 + self.restarts)):
                if restart:
                    start = random.uniform(-epsilon, epsilon, delta[held].shape)
                    delta[held] = project(start, epsilon, self.norm)
                self._descend(target, epsilon, rival, delta, held)
                bar.update()
        moved: Matrix = Spot.of(target, delta).moved
        return moved

    def _descend(
        self, target: Target, epsilon: float, rival: Labels, delta: Matrix, held: NDArray[np.bool_]
    ) -> None:
        """One run on the rows that have held so far, which updates `delta` and `held`."""
        alive, settings = np.flatnonzero(held), {"epsilon": epsilon, "norm": self.norm}
        # The last stride is 0: it only looks at where the others have led.
        for step, stride in enumerate([*_strides(epsilon, self.steps), 0.0]):
            if not len(alive):
                break
            spot = Spot.of(target, delta, alive)
            ahead, fooled, hopeless = run(
                _step, target.detector, spot, rival[alive], stride=stride, **settings
            )
            delta[alive[~fooled]], held[alive] = ahead[~fooled], ~fooled
            alive = alive[~(fooled | (hopeless & (step > 0)))]


def _all_the_way(
    detector: Detector, target: Target, epsilon: float, norm: Norm, steps: int
) -> Matrix:
    delta, rival = np.zeros_like(target.unit), np.full_like(target.rows.y, ANY)
    for stride in _strides(epsilon, steps):
        spot = Spot.of(target, delta)
        delta[:] = run(_step, detector, spot, rival, stride=stride, epsilon=epsilon, norm=norm)[0]
    moved: Matrix = Spot.of(target, delta).moved
    return moved


def _strides(epsilon: float, steps: int) -> list[float]:
    """The first is FGSM's, so PGD is never the weaker. The rest shrink, to settle on a peak."""
    return [epsilon * (1 - step / steps) for step in range(steps)]


def _step(look: Look, spot: Spot, rival: Any, *, stride: Any, epsilon: Any, norm: Norm) -> Any:
    logits, gradient, fooled = look(spot, lambda logits, y: away_from(contenders(logits, rival), y))
    margin = (lead(logits, spot.y, rival) * logits).sum(axis=1)
    best = ascend(0 * spot.delta, gradient, epsilon, epsilon, norm)
    hopeless = HOPELESS * (gradient * (best - spot.delta)).sum(axis=1) < margin
    return ascend(spot.delta, gradient, stride, epsilon, norm), fooled, hopeless
