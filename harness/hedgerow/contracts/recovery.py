"""The recovery contract: what a gateway does about a node, one step at a time."""

from abc import abstractmethod
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple, Protocol

from numpy.typing import ArrayLike

from hedgerow.contracts.plugin import Plugin


class Action(IntEnum):
    WAIT = 0
    ISOLATE = 1
    ROLLBACK = 2
    REROUTE = 3


class Observation(NamedTuple):
    """What a gateway sees at one step. A tuple of scalars, so that JAX can trace it."""

    score: ArrayLike
    """The detector's attack score for the node's latest flow."""
    command: ArrayLike
    """The action sent at the last step."""
    acknowledged: ArrayLike
    """Whether the node confirmed that action."""


class Simulator(Protocol):
    """Training episodes, as pure functions of a key and a state."""

    def reset(self, key: Any) -> tuple[Any, Observation]:
        """The first state and observation of an episode."""

    def step(self, key: Any, state: Any, action: ArrayLike) -> tuple[Any, Observation, ArrayLike]:
        """The next state and observation, and what the step cost."""


class Recovery(Plugin):
    """A policy. Whatever it learns or tracks lives in its memory, which the harness carries."""

    traceable: ClassVar[bool] = False
    """Whether `act` is pure JAX, and so may be compiled."""

    def learn(self, simulator: Simulator, seed: int) -> Any:
        """The memory with which every episode starts."""
        return 0

    @abstractmethod
    def act(self, memory: Any, observation: Observation) -> tuple[Any, ArrayLike]:
        """The next memory, and an `Action`."""
