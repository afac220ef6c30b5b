"""The node as a Markov model, and the oracle that solves it."""

from itertools import product

import jax
import numpy as np
from numpy.typing import NDArray

from hedgerow.contracts import Action, Condition, Dynamics, Observation, Scalar
from hedgerow.recovery.episodes import Episodes, State, Tally
from hedgerow.recovery.node import ROLLBACK_TICKS, Node, advance
from hedgerow.recovery.play import compiled
from hedgerow.recovery.scenarios import Scenario

_STATES = (max(Condition) + 1) * ROLLBACK_TICKS
_advance_all = jax.jit(jax.vmap(advance, (None, 0, 0, 0, 0, 0)))


def dynamics(scenario: Scenario, attack_rate: float) -> Dynamics:
    """Found by trying every case on the node itself, so the two cannot disagree."""
    cells, actions = len(scenario.cells), len(Action)
    cases = product(range(cells), range(actions), range(_STATES), (0, 1), (0, 1))
    cell, action, state, arrives, attack = np.array(list(cases), np.int32).T
    link, compute = np.array(scenario.cells)[cell].T
    chance = np.where(arrives, link, 1 - link) * np.where(attack, attack_rate, 1 - attack_rate)
    luck = compute.astype(np.int32), arrives == 1, attack == 1
    found = jax.device_get(_advance_all(scenario.rules, _node(state), action, *luck))

    moves = np.zeros((cells, actions, 2, _STATES, _STATES))
    costs = np.zeros((cells, actions, _STATES))
    np.add.at(moves, (cell, action, 1 * found.acknowledged, state, _index(found.node)), chance)
    np.add.at(costs, (cell, action, state), chance * found.cost)
    conditions, work = _node(np.arange(_STATES, dtype=np.int32))
    return Dynamics(conditions, work, moves, costs)


def solve(scenario: Scenario) -> tuple[NDArray[np.int8], NDArray[np.float64]]:
    """The best action by step, cell and state, and each cell's expected cost if it is taken.

    Backward induction is exact, so no policy can expect to pay less.
    """
    hazard = scenario.hazard()
    models = {rate: dynamics(scenario, rate) for rate in set(hazard)}
    value = np.zeros((len(scenario.cells), _STATES))
    best = np.zeros((scenario.limit, *value.shape), np.int8)
    for time in reversed(range(scenario.limit)):
        model = models[hazard[time]]
        outlook = model.costs + np.einsum("cakst,ct->cas", model.moves, value)
        best[time], value = outlook.argmin(axis=1), outlook.min(axis=1)
        if time >= scenario.steps:
            value[:, model.conditions == Condition.HEALTHY] = 0
    return best, value[:, 0]


def oracle(scenario: Scenario, episodes: Episodes) -> Tally:
    """It sees the node's true state, its link and its compute, but not the future."""
    return _play_oracle(episodes, (solve(scenario)[0], episodes.cell))


def _decide(memory: Scalar, state: State, _: Observation) -> tuple[Scalar, Scalar]:
    best, cell = memory
    return memory, best[state.time, cell[state.episode], _index(state.node)]


_play_oracle = compiled(_decide)


def _index(node: Node) -> Scalar:
    return node.condition * ROLLBACK_TICKS + node.work


def _node(index: Scalar) -> Node:
    return Node(*divmod(index, ROLLBACK_TICKS))
