"""Policies that learn nothing."""

from typing import Any

import jax.numpy as jnp
from pydantic import Field

from hedgerow.contracts import Action, Observation, Recovery, Scalar, Simulator


class Never(Recovery):
    """Does nothing, whatever the detector says."""

    traceable = True

    def act(self, memory: Any, observation: Observation) -> tuple[Any, Scalar]:
        return memory, Action.WAIT


class AlwaysRollback(Recovery):
    """Sends a rollback at every step, whatever the detector says."""

    traceable = True

    def act(self, memory: Any, observation: Observation) -> tuple[Any, Scalar]:
        return memory, Action.ROLLBACK


class FixedDelay(Recovery):
    """A person on call: after an alarm, waits, isolates the node, and then rolls it back.

    The baseline of "Beyond Detection: Testing the Assumptions Behind Intrusion Recovery for
    Resource-Constrained Agricultural IoT".
    """

    traceable = True

    delay: int = Field(6, ge=0, le=10_000)
    """Steps between the alarm and the first command."""
    alarm: float = Field(0.5, ge=0, le=1)
    """A score above this is an alarm."""

    def learn(self, simulator: Simulator, seed: int) -> Any:
        return 0, False

    def act(self, memory: Any, observation: Observation) -> tuple[Any, Scalar]:
        since_alarm, restoring = memory
        heard = jnp.asarray(observation.heard)
        restoring |= observation.acknowledged & (observation.command == Action.ROLLBACK)
        restoring &= ~heard
        open_case = heard & ((since_alarm > 0) | (observation.score > self.alarm))
        since_alarm = jnp.where(open_case, since_alarm + 1, 0)
        action = jnp.where(heard | restoring, Action.WAIT, Action.ROLLBACK)
        return (since_alarm, restoring), jnp.where(since_alarm > self.delay, Action.ISOLATE, action)
