"""What a policy is given to learn from."""

from collections.abc import Sequence
from typing import Any

from hedgerow.contracts import Dynamics, Observation, Recovery, Scalar
from hedgerow.recovery import episodes
from hedgerow.recovery.dynamics import dynamics
from hedgerow.recovery.play import player
from hedgerow.recovery.scenarios import Scenario
from hedgerow.recovery.scores import Scores


class Practice:
    """A `Simulator`. It holds no scored episode, and no score from a test row."""

    def __init__(self, scenario: Scenario, scores: Scores) -> None:
        self._scenario = scenario.assumed
        self._episodes = episodes.training(self._scenario, scores)
        self.episodes, self.steps = scenario.training_episodes, scenario.limit
        # Copies, so that one policy cannot change what the next one learns from.
        self.scores = scores.benign.copy(), scores.attack.copy()

    @property
    def dynamics(self) -> Dynamics:
        return dynamics(self._scenario, self._scenario.hazard()[: self._scenario.steps].mean())

    def reset(self, episode: Scalar) -> tuple[Any, Observation]:
        return episodes.reset(self._episodes, episode)

    def step(self, state: Any, action: Scalar) -> tuple[Any, Observation, Scalar, Scalar]:
        state, observation, cost = episodes.step(self._episodes, state, action)
        return state, observation, cost, state.over

    def costs(self, policy: Recovery, memories: Sequence[Any]) -> list[float]:
        play = player(policy)
        return [float(play(self._episodes, memory).cost.mean()) for memory in memories]
