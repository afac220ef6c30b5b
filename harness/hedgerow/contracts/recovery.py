"""The recovery contract: what a gateway does about a node, one step at a time."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hedgerow.contracts.plugin import Plugin

Scalar: TypeAlias = Any
"""A plain Python number or bool, or a JAX scalar where the code is traced."""


class Action(IntEnum):
    WAIT = 0
    ISOLATE = 1
    """Take the node off the network at once. Only a rollback brings it back."""
    ROLLBACK = 2
    """Restore a clean image, which takes compute, and then reboot."""
    REROUTE = 3
    """Have a backup node do this node's work for one step."""


class Condition(IntEnum):
    HIDDEN = -1
    HEALTHY = 0
    COMPROMISED = 1
    ISOLATED = 2
    RECOVERING = 3


class Observation(NamedTuple):
    """What a gateway sees at one step."""

    score: Scalar
    """The detector's attack score for the node's latest flow, or 0 if there was none."""
    heard: Scalar
    """Whether there was a flow. An isolated or rebooting node is silent."""
    command: Scalar
    """The action sent at the last step."""
    acknowledged: Scalar
    """Whether that command was taken. If not, it had no effect."""
    condition: Scalar
    """`Condition.HIDDEN`, unless the scenario shows the truth."""


@dataclass(frozen=True)
class Dynamics:
    """The node in the training episodes, as a Markov model. It starts in state 0.

    A cell is a link with a compute budget. A policy is never told which cell it is in.
    """

    conditions: NDArray[np.int32]
    """By state, its `Condition`."""
    work: NDArray[np.int32]
    """By state, the ticks of compute that a rollback under way still needs."""
    moves: NDArray[np.float64]
    """By cell, action, acknowledgement, state and next state, the chance of that outcome."""
    costs: NDArray[np.float64]
    """By cell, action and state, the expected cost of a step."""


class Simulator(Protocol):
    """The training episodes. None of them is scored."""

    @property
    def episodes(self) -> int:
        """How many there are."""

    @property
    def steps(self) -> int:
        """The most steps that one can last."""

    @property
    def scores(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The detector's scores on benign flows, and on attacks."""

    @property
    def dynamics(self) -> Dynamics:
        """The model behind them, for a policy that plans."""

    def reset(self, episode: Scalar) -> tuple[Any, Observation]:
        """The first state and observation of an episode, counted from 0. Pure JAX."""

    def step(self, state: Any, action: Scalar) -> tuple[Any, Observation, Scalar, Scalar]:
        """The next state and observation, the cost, and whether the episode is over. Pure JAX."""

    def costs(self, policy: "Recovery", memories: Sequence[Any]) -> list[float]:
        """The policy's mean cost for each memory that it might start with."""


class Recovery(Plugin):
    """A policy. Whatever it learns or tracks lives in its memory, which the harness carries."""

    traceable: ClassVar[bool] = False
    """Whether `act` is pure JAX, and so may be compiled."""

    def learn(self, simulator: Simulator, seed: int) -> Any:
        """The memory with which every episode starts. Each gets a copy of its own."""
        return 0

    @abstractmethod
    def act(self, memory: Any, observation: Observation) -> tuple[Any, Scalar]:
        """The next memory, and an `Action`."""
