"""The compiled episodes beside a plain Python loop."""

import numpy as np
import pytest

from hedgerow.contracts import Action, Recovery
from hedgerow.recovery import episodes
from hedgerow.recovery.play import player
from hedgerow.recovery.scenarios import Field
from hedgerow_recovery.threshold import Threshold
from tests.recovery import plain

SCENARIO = Field()
CUTOFF = 0.625


class PlainThreshold(Recovery):
    def act(self, memory, observation):
        return memory, Action.ROLLBACK if observation.score > memory else Action.WAIT


@pytest.fixture(scope="module")
def luck():
    return episodes.scored(SCENARIO, SCENARIO.signal().test)


@pytest.fixture(scope="module")
def loop(luck):
    """Its random numbers are drawn and turned into lists before the clock starts."""
    lists = plain.luck(luck)

    def decide(score):
        return plain.ROLLBACK if score > CUTOFF else plain.WAIT

    return lambda: [plain.play(SCENARIO, decide, *episode)[0] for episode in lists]


@pytest.mark.benchmark(group="2,700 episodes of a threshold policy")
@pytest.mark.parametrize("way", ["plain Python loop", "compiled", "host loop"])
def test_episodes(benchmark, luck, loop, way):
    play = player(Threshold() if way == "compiled" else PlainThreshold())
    work = loop if way == "plain Python loop" else lambda: play(luck, CUTOFF).cost
    costs = benchmark.pedantic(work, rounds=5, warmup_rounds=1)
    np.testing.assert_allclose(costs, loop(), rtol=1e-5)
