"""Tabular Q-learning.

The agent of "Beyond Detection: Testing the Assumptions Behind Intrusion Recovery for
Resource-Constrained Agricultural IoT", which gives neither its table's bins nor its settings.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from pydantic import Field

from hedgerow.contracts import Action, Condition, Observation, Recovery, Scalar, Simulator
from hedgerow_recovery.levels import edges, level

_ROWS = 4
_TABLES_TRIED = 20
_SIDE_BY_SIDE = 20
"""Episodes that update the table together."""


class Status(NamedTuple):
    """What the gateway's own commands tell it about the node."""

    silent: Scalar = False
    restoring: Scalar = False

    def after(self, seen: Observation) -> "Status":
        heard = jnp.asarray(seen.heard)
        restoring = self.restoring | (seen.acknowledged & (seen.command == Action.ROLLBACK))
        return Status(~heard, restoring & ~(self.silent & heard))


class QLearning(Recovery):
    """A table of costs by the node's state and the latest score, learnt by trial and error.

    Where the true state is hidden, the gateway's own view takes its place: whether the node is
    silent, and whether a rollback is under way.
    """

    traceable = True

    discount: float = Field(0.95, ge=0, lt=1)
    """How much the next step counts beside this one."""
    exploration: float = Field(0.3, ge=0, le=1)
    """The share of random actions at first. It falls to none by the last episode."""
    decay: float = Field(0.6, gt=0, le=1)
    """An entry's learning rate is its count of updates to the power of minus this."""

    def learn(self, simulator: Simulator, seed: int) -> Any:
        # With every level, entries are visited too seldom to be learnt well.
        cuts, rounds = edges(simulator)[1::3], simulator.episodes // _SIDE_BY_SIDE

        def turn(carry: Any, chance: Any) -> tuple[Any, None]:
            table, updates, state, seen, status, over = carry
            explore, random = chance
            here = _entry(cuts, status, seen)
            action = jnp.where(explore, random, table[here].argmin(axis=1))
            state, seen, cost, ends = jax.vmap(simulator.step)(state, action)
            status = status.after(seen)
            # An episode ends by the clock, and a real node goes on, so the future still counts.
            target = cost + self.discount * table[_entry(cuts, status, seen)].min(axis=1)
            tried, zeros = (*here, action), jnp.zeros_like(table)
            visits = zeros.at[tried].add(1.0 * ~over)
            errors = zeros.at[tried].add(~over * (target - table[tried]))
            updates += visits > 0
            table += jnp.maximum(updates, 1) ** -self.decay * errors / jnp.maximum(visits, 1)
            return (table, updates, state, seen, status, ends), None

        def play(learnt: Any, number: Scalar) -> tuple[Any, Scalar]:
            shape = simulator.steps, _SIDE_BY_SIDE
            keys = jax.random.split(jax.random.fold_in(jax.random.key(seed), number))
            explore = jax.random.uniform(keys[0], shape) < self.exploration * (1 - number / rounds)
            chances = explore, jax.random.randint(keys[1], shape, 0, len(Action))
            episodes = number * _SIDE_BY_SIDE + jnp.arange(_SIDE_BY_SIDE)
            no = jnp.zeros(_SIDE_BY_SIDE, bool)
            start = *learnt, *jax.vmap(simulator.reset)(episodes), Status(no, no), no
            learnt = jax.lax.scan(turn, start, chances)[0][:2]
            return learnt, learnt[0].argmin(axis=-1)

        blank = jnp.zeros((_ROWS, len(cuts) + 1, len(Action)))
        _, choices = jax.lax.scan(play, (blank, blank), jnp.arange(rounds))
        # One score cannot tell all states apart, so the table wanders and its last is not its best.
        kept = np.asarray(choices)[:: -max(rounds // _TABLES_TRIED, 1)]
        memories = [(best, cuts, Status()) for best in kept]
        return memories[np.argmin(simulator.costs(self, memories))]

    def act(self, memory: Any, observation: Observation) -> tuple[Any, Scalar]:
        best, cuts, status = memory
        status = status.after(observation)
        return (best, cuts, status), best[_entry(cuts, status, observation)]


def _entry(cuts: Scalar, status: Status, seen: Observation) -> tuple[Scalar, Scalar]:
    own = 2 * status.silent + status.restoring
    row = jnp.where(seen.condition == Condition.HIDDEN, own, seen.condition)
    return row, level(cuts, jnp.asarray(seen.score)[..., None])
