"""Projected gradient descent (Madry et al., 2018), and its one-step and transferred forms."""

from hashlib import sha256
from itertools import pairwise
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
from hedgerow_attacks.network import Look, Spot, is_light, repeat
from hedgerow_attacks.rivals import contenders, lead, rivals

HOPELESS = 30
"""A run leaves a row whose margin is this many times what the gradient promises within budget."""

Steps: TypeAlias = Annotated[int, Field(ge=1, le=10_000, description="Gradient steps in a run.")]

_TRANSFERRED: list[tuple[Detector, dict[Any, Matrix]]] = []
"""Every model and seed of a study meets the same rows from the same surrogate: the last."""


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
        if not any(last is target.surrogate for last, _ in _TRANSFERRED):
            _TRANSFERRED[:] = [(target.surrogate, {})]
        ((_, known),) = _TRANSFERRED
        rows = sha256(np.column_stack([target.rows.x, target.rows.y, target.unit]).tobytes())
        if (key := (budget.size, self.norm, self.steps, rows.digest())) not in known:
            # A row that has only just crossed the surrogate's boundary seldom crosses another's.
            known[key] = _all_the_way(target.surrogate, target, budget.size, self.norm, self.steps)
        return known[key].copy()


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
        alive = np.flatnonzero(held)
        settings = {"steps": self.steps, "epsilon": epsilon, "norm": self.norm}
        # Most rows that leave do so in two turns. The last only looks at where the others led.
        cuts = range(2, self.steps, 4) if is_light(target.detector) else range(1, self.steps + 1)
        for start, stop in pairwise([0, *cuts, self.steps + 1]):
            if not len(alive):
                break
            spot, going = Spot.of(target, delta, alive), np.ones(len(alive), bool)
            columns, turns = (going, going, rival[alive]), range(start, stop)
            delta[alive], held[alive], going, _ = repeat(
                _until_fooled, target.detector, spot, *columns, turns=turns, **settings
            )
            alive = alive[going]


def _all_the_way(
    detector: Detector, target: Target, epsilon: float, norm: Norm, steps: int
) -> Matrix:
    spot, turns = Spot.of(target, np.zeros_like(target.unit)), range(steps)
    (delta,) = repeat(_onward, detector, spot, turns=turns, steps=steps, epsilon=epsilon, norm=norm)
    moved: Matrix = spot._replace(delta=delta).moved
    return moved


def _onward(look: Look, spot: Spot, **settings: Any) -> Any:
    return (_ahead(spot, look(spot, away_from).gradient, **settings),)


def _until_fooled(
    look: Look, spot: Spot, held: Any, going: Any, rival: Any, **settings: Any
) -> Any:
    logits, gradient, fooled = look(spot, lambda logits, y: away_from(contenders(logits, rival), y))
    xp, epsilon = logits.__array_namespace__(), settings["epsilon"]
    margin = (lead(logits, spot.y, rival) * logits).sum(axis=1)
    best = ascend(0 * spot.delta, gradient, epsilon, epsilon, settings["norm"])
    hopeless = HOPELESS * (gradient * (best - spot.delta)).sum(axis=1) < margin
    held, going = held & ~(going & fooled), going & ~fooled
    # Multiplied, so that a gradient of NaN shows even in a row that stays.
    ahead = _ahead(spot, gradient, **settings)
    delta = xp.where(going[:, None], ahead, spot.delta + 0 * ahead)
    return delta, held, going & ~(hopeless & (settings["turn"] > 0)), rival


def _ahead(spot: Spot, gradient: Any, *, turn: Any, steps: Any, epsilon: Any, norm: Norm) -> Any:
    """The first stride is FGSM's, so PGD is never the weaker. The rest shrink, to find a peak."""
    return ascend(spot.delta, gradient, epsilon * (1 - turn / steps), epsilon, norm)
