"""The simplest policy that listens to the detector."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from pydantic import Field

from hedgerow.contracts import Action, Observation, Recovery, Scalar, Simulator
from hedgerow_recovery.levels import edges


class Threshold(Recovery):
    """Sends a rollback whenever the score is above a cutoff, tuned on the training episodes."""

    traceable = True

    cutoff: float | None = Field(None, ge=0, le=1)
    """A cutoff to use in place of the tuned one."""

    def learn(self, simulator: Simulator, seed: int) -> Any:
        if self.cutoff is not None:
            return np.float32(self.cutoff)
        cutoffs = np.union1d(edges(simulator), np.linspace(0, 1, 21, dtype=np.float32))
        costs = np.array(simulator.costs(self, list(cutoffs)))
        # Where the classes lie far apart many cutoffs tie, and the middle one is the safest.
        best = cutoffs[costs == costs.min()]
        return best[len(best) // 2]

    def act(self, memory: Any, observation: Observation) -> tuple[Any, Scalar]:
        return memory, jnp.where(observation.score > memory, Action.ROLLBACK, Action.WAIT)
