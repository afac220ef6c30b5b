"""Planning on a belief.

The gateway cannot see whether the node is compromised, nor its link and compute, so it tracks
them all by Bayes' rule. Within one cell its own commands settle everything but the chance of
compromise, and that leaves a problem small enough to solve on a grid of chances. The plan knows
that waiting brings evidence as well as damage.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from pydantic import Field

from hedgerow.contracts import (
    Action,
    Condition,
    Dynamics,
    Observation,
    Recovery,
    Scalar,
    Simulator,
)
from hedgerow_recovery.levels import edges, level

_CHANCES = np.concatenate([[0], 1 / (1 + np.exp(-np.linspace(-6, 6, 31))), [1]])
_DOUBT = 1e-6
"""The weight left on what the model rules out, such as a lost command on a perfect link."""


class Plan(NamedTuple):
    edges: Scalar
    conditions: Scalar
    alike: Scalar
    """By two states, whether they differ at most in being compromised."""
    moves: Scalar
    """By action, acknowledgement, cell, state and next state."""
    evidence: Scalar
    """By level of score, with silence last, and by state: the chance of that level."""
    outlook: Scalar
    """By cell, state, chance of compromise and action: the cost to come."""


class Planner(Recovery):
    """Tracks its belief that the node is compromised, and takes the cheapest action on it."""

    traceable = True

    discount: float = Field(0.99, ge=0, le=0.9999)
    """How much the next step counts beside this one."""

    def learn(self, simulator: Simulator, seed: int) -> Any:
        model, cuts = simulator.dynamics, edges(simulator)
        online = model.conditions <= Condition.COMPROMISED
        same_work = model.work[:, None] == model.work
        alike = np.eye(len(online), dtype=bool) | (same_work & online[:, None] & online)
        evidence = _evidence(simulator, cuts, model.conditions)
        cells = range(len(model.moves))
        outlook = np.array([self._solve(model, cell, alike, evidence) for cell in cells])

        moves = np.moveaxis(model.moves, 0, 2).copy()
        moves[:, 0] += _DOUBT * moves[Action.WAIT, 0]
        belief = np.zeros(model.costs[:, 0].shape, np.float32)
        belief[:, 0] = 1
        plan = cuts, model.conditions, 1.0 * alike, moves, evidence, outlook
        return Plan(*map(jnp.asarray, plan)), belief

    def act(self, memory: Any, observation: Observation) -> tuple[Any, Scalar]:
        plan, belief = memory
        score, heard, command, acknowledged, condition = observation
        belief = (belief[:, :, None] * plan.moves[command, 1 * acknowledged]).sum(axis=1)
        possible = (condition == Condition.HIDDEN) | (condition == plan.conditions)
        likely = plan.evidence[jnp.where(heard, level(plan.edges, score), -1)] * possible
        belief = (belief + _DOUBT**2) * likely
        belief /= belief.sum()

        state, below, nearness = _locate(belief, plan.conditions, plan.alike, jnp)
        cells = jnp.arange(len(belief))
        low, high = plan.outlook[cells, state, below], plan.outlook[cells, state, below + 1]
        outlook = belief.sum(axis=1)[:, None] * (low + nearness[:, None] * (high - low))
        return (plan, belief), outlook.sum(axis=0).argmin()

    def _solve(self, model: Dynamics, cell: int, alike: Scalar, evidence: Scalar) -> Scalar:
        """One cell's outlook, by policy iteration over the beliefs on the grid."""
        compromised = model.conditions == Condition.COMPROMISED
        beliefs = alike[:, None] * np.where(compromised, _CHANCES[:, None], 1 - _CHANCES[:, None])
        offline = model.conditions > Condition.COMPROMISED
        beliefs[offline] = alike[offline, None]
        beliefs = beliefs.reshape(-1, len(alike))
        points = np.arange(len(beliefs))

        # By action, acknowledgement, belief and level of score, and not yet scaled to sum to 1.
        after = (beliefs @ model.moves[cell])[..., None, :] * evidence
        action, _, point, _ = reached = np.nonzero(after.sum(axis=-1))
        chance = after[reached].sum(axis=-1)
        state, below, nearness = _locate(after[reached], model.conditions, alike, np)
        moves = np.zeros((len(Action), len(points), len(points)))
        for up, share in enumerate([1 - nearness, nearness]):
            np.add.at(moves, (action, point, state * len(_CHANCES) + below + up), chance * share)

        costs = model.costs[cell] @ beliefs.T
        best = costs.argmin(axis=0)
        while True:
            ahead = np.eye(len(points)) - self.discount * moves[best, points]
            value = np.linalg.solve(ahead, costs[best, points])
            outlook = costs + self.discount * moves @ value
            # Only a clear gain counts, or rounding could swap two equal actions for ever.
            better = outlook.min(axis=0) < outlook[best, points] - 1e-9 * value.max()
            if not better.any():
                return (outlook - value).T.reshape(len(alike), len(_CHANCES), len(Action))
            best = np.where(better, outlook.argmin(axis=0), best)


def _evidence(simulator: Simulator, cuts: Scalar, conditions: Scalar) -> Scalar:
    bounds = np.concatenate([[0], cuts, [1]])
    # Where training has no rows, the score is taken at its word.
    hint = ((bounds[:-1] + bounds[1:]) / 2).clip(0.01, 0.99)
    evidence = np.zeros((len(bounds), len(conditions)))
    evidence[-1, conditions > Condition.COMPROMISED] = 1
    online = Condition.HEALTHY, Condition.COMPROMISED
    for condition, scores, prior in zip(online, simulator.scores, (1 - hint, hint), strict=True):
        counts = np.bincount(level(cuts, scores[:, None]), minlength=len(hint))
        chances = counts / len(scores) + prior / max(map(len, simulator.scores))
        evidence[:-1, conditions == condition] = (chances / chances.sum())[:, None]
    return evidence


def _locate(belief: Scalar, conditions: Scalar, alike: Scalar, xp: Any) -> tuple[Scalar, ...]:
    """Each belief's state, the grid chance just below its own, and how near it is to the next."""
    compromised = (belief * (conditions == Condition.COMPROMISED)).sum(axis=-1)
    chance, grid = compromised / belief.sum(axis=-1), xp.asarray(_CHANCES)
    below = level(grid[1:-1], chance[..., None])
    nearness = (chance - grid[below]) / (grid[below + 1] - grid[below])
    return (belief @ alike).argmax(axis=-1), below, nearness
