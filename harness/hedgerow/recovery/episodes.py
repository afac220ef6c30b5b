"""Episodes, as pure `reset` and `step` functions.

All chance is drawn beforehand, for every step, whatever a policy will do there. So all policies
meet the same attacks, the same lost commands and the same flows.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from hedgerow.contracts import Action, Condition, Observation, Scalar
from hedgerow.recovery.node import Node, Rules, advance
from hedgerow.recovery.scenarios import Scenario
from hedgerow.recovery.scores import Scores


class Episodes(NamedTuple):
    rules: Rules
    steps: int
    cell: jax.Array
    """By episode, like `compute`. The arrays after those two are by step and episode."""
    compute: jax.Array
    arrives: jax.Array
    attack: jax.Array
    benign_score: jax.Array
    attack_score: jax.Array


class Tally(NamedTuple):
    """What has happened so far in one episode."""

    cost: Scalar
    downtime: Scalar
    attacks: Scalar
    recovery_time: Scalar
    """The part of the downtime that began with an attack."""
    false_interventions: Scalar
    down: Scalar
    """Whether the node was not healthy after the latest step."""


class State(NamedTuple):
    episode: Scalar
    time: Scalar
    node: Node
    attacked: Scalar
    """Whether the node has yet to come back from an attack."""
    over: Scalar
    tally: Tally


def scored(scenario: Scenario, scores: Scores) -> Episodes:
    """The held-out episodes, cell after cell."""
    cell = np.repeat(np.arange(len(scenario.cells)), scenario.episodes)
    return _draw(scenario, scores, cell, np.random.RandomState([scenario.seed, 0]))


def training(scenario: Scenario, scores: Scores) -> Episodes:
    """Other episodes, each in a cell drawn at random."""
    rng = np.random.RandomState([scenario.seed, 1])
    cell = rng.randint(len(scenario.cells), size=scenario.training_episodes)
    return _draw(scenario, scores, cell, rng)


def reset(episodes: Episodes, episode: Scalar) -> tuple[State, Observation]:
    zero, no = jnp.int32(0), jnp.bool_(False)
    tally = Tally(jnp.float32(0), zero, zero, zero, zero, no)
    state = State(episode, zero, Node(jnp.int32(Condition.HEALTHY), zero), no, no, tally)
    return state, _observe(episodes, state, Action.WAIT, no)


def step(episodes: Episodes, state: State, action: Scalar) -> tuple[State, Observation, Scalar]:
    """The next state and observation, and the step's cost. Once over, nothing more counts."""
    now = state.time, state.episode
    compute = episodes.compute[state.episode]
    node, acknowledged, cost, needless = advance(
        episodes.rules, state.node, action, compute, episodes.arrives[now], episodes.attack[now]
    )
    live, before, time = ~state.over, state.tally, state.time + 1
    down = node.condition != Condition.HEALTHY
    struck = (node.condition == Condition.COMPROMISED) & ~state.attacked
    tally = Tally(
        cost=before.cost + live * cost,
        downtime=before.downtime + (live & before.down),
        attacks=before.attacks + (live & struck),
        recovery_time=before.recovery_time + (live & state.attacked),
        false_interventions=before.false_interventions + (live & needless),
        down=jnp.where(live, down, before.down),
    )
    over = state.over | ((time >= episodes.steps) & ~down) | (time >= len(episodes.attack))
    state = State(state.episode, time, node, down & (state.attacked | struck), over, tally)
    return state, _observe(episodes, state, action, acknowledged), live * cost


def _observe(episodes: Episodes, state: State, action: Scalar, acknowledged: Scalar) -> Observation:
    now, condition = (state.time, state.episode), state.node.condition
    healthy, compromised = condition == Condition.HEALTHY, condition == Condition.COMPROMISED
    return Observation(
        score=healthy * episodes.benign_score[now] + compromised * episodes.attack_score[now],
        heard=healthy | compromised,
        command=jnp.int32(action),
        acknowledged=acknowledged,
        condition=jnp.where(episodes.rules.lenient, condition, Condition.HIDDEN),
    )


def _draw(
    scenario: Scenario, scores: Scores, cell: NDArray[np.intp], rng: np.random.RandomState
) -> Episodes:
    """RandomState's draws never change between versions, and the scores come last.

    So the attacks and the link are the same on every machine, and for every detector.
    """
    link, compute = np.array(scenario.cells)[cell].T
    shape = scenario.limit, len(cell)
    arrives = rng.random_sample(shape) < link
    attack = rng.random_sample(shape) < scenario.hazard()[:, None]
    flows = scores.draw(rng, scenario.limit + 1, len(cell))
    arrays = cell.astype(np.int32), compute.astype(np.int32), arrives, attack, *flows
    return Episodes(scenario.rules, scenario.steps, *jax.device_put(arrays))
