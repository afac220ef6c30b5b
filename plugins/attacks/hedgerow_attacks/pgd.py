"""Projected gradient descent (Madry et al., 2018), and its one-step and transferred forms."""

from typing import Annotated, Any, ClassVar, TypeAlias

import numpy as np
from pydantic import Field

from hedgerow.contracts import Access, Budget, Detector, Matrix, Norm, Target
from hedgerow.progress import progress
from hedgerow.training.pgd import ascend, away_from, project
from hedgerow_attacks.bounded import Bounded
from hedgerow_attacks.network import Look, Spot, run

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
    restarts: int = Field(1, ge=0, le=1000)
    """Further runs on the rows that held, each from a random point."""

    def perturb(self, target: Target, budget: Budget, seed: int) -> Matrix:
        random, epsilon = np.random.default_rng(seed), budget.size
        delta, alive = np.zeros_like(target.unit), np.arange(len(target.rows))
        # The last stride is 0: it only looks at where the others have led.
        strides = [*_strides(epsilon, self.steps), 0.0]
        with progress("PGD", (1 + self.restarts) * len(strides), "steps") as bar:
            for restart in range(1 + self.restarts):
                if restart:
                    start = random.uniform(-epsilon, epsilon, delta[alive].shape)
                    delta[alive] = project(start, epsilon, self.norm)
                for stride in strides[: None if restart < self.restarts else -1]:
                    if len(alive):
                        spot = Spot.of(target, delta, alive)
                        settings = {"stride": stride, "epsilon": epsilon, "norm": self.norm}
                        ahead, fooled = run(_step, target.detector, spot, **settings)
                        alive = alive[~fooled]
                        delta[alive] = ahead[~fooled]
                    bar.update()
        moved: Matrix = Spot.of(target, delta).moved
        return moved


def _all_the_way(
    detector: Detector, target: Target, epsilon: float, norm: Norm, steps: int
) -> Matrix:
    delta = np.zeros_like(target.unit)
    for stride in _strides(epsilon, steps):
        spot = Spot.of(target, delta)
        delta[:] = run(_step, detector, spot, stride=stride, epsilon=epsilon, norm=norm)[0]
    moved: Matrix = Spot.of(target, delta).moved
    return moved


def _strides(epsilon: float, steps: int) -> list[float]:
    """The first is FGSM's, so PGD is never the weaker. The rest shrink, to settle on a peak."""
    return [epsilon * (1 - step / steps) for step in range(steps)]


def _step(look: Look, spot: Spot, *, stride: Any, epsilon: Any, norm: Norm) -> tuple[Any, Any]:
    sight = look(spot, away_from)
    return ascend(spot.delta, sight.gradient, stride, epsilon, norm), sight.fooled
