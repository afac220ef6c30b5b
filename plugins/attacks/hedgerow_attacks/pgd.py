"""Projected gradient descent (Madry et al., 2018), and its one-step and transferred forms."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hedgerow.contracts import (
    Access,
    Budget,
    Detector,
    Differentiable,
    Labels,
    Matrix,
    Norm,
    Target,
)
from hedgerow.progress import progress
from hedgerow.training.pgd import ascend, away_from, project
from hedgerow_attacks.bounded import Bounded
from hedgerow_attacks.network import Look, Spot, over_rival, run

ANY = -1
"""In place of a class to aim for."""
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
            for restart, rival in enumerate(_rivals(target, self.restarts)):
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


def _rivals(target: Target, restarts: int) -> Iterator[Labels]:
    """The class that each run aims for. The runner-up need not be the nearest, so take turns."""
    y = target.rows.y
    yield np.full_like(y, ANY)
    if restarts:
        assert isinstance(target.detector, Differentiable)
        logits = target.detector.logits(target.rows.x)
        own = y[:, None] == np.arange(logits.shape[1])
        ranked = np.argsort(np.where(own, np.inf, -logits), axis=1)[:, :-1].astype(np.int32)
        yield from (ranked[:, turn % ranked.shape[1]] for turn in range(1, restarts + 1))


def _strides(epsilon: float, steps: int) -> list[float]:
    """The first is FGSM's, so PGD is never the weaker. The rest shrink, to settle on a peak."""
    return [epsilon * (1 - step / steps) for step in range(steps)]


def _step(look: Look, spot: Spot, rival: Any, *, stride: Any, epsilon: Any, norm: Norm) -> Any:
    xp = rival.__array_namespace__()

    def contenders(logits: Any) -> Any:
        classes, aim = xp.arange(logits.shape[1]), rival[:, None]
        return xp.where((aim == ANY) | (aim == classes), logits, -xp.inf)

    logits, gradient, fooled = look(spot, lambda logits, y: away_from(contenders(logits), y))
    margin = (over_rival(contenders(logits), spot.y) * logits).sum(axis=1)
    best = ascend(0 * spot.delta, gradient, epsilon, epsilon, norm)
    hopeless = HOPELESS * (gradient * (best - spot.delta)).sum(axis=1) < margin
    return ascend(spot.delta, gradient, stride, epsilon, norm), fooled, hopeless
