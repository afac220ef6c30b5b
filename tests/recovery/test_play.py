import jax.numpy as jnp
import numpy as np
import pytest

from hedgerow.contracts import Action, ContractError, Recovery
from hedgerow.recovery import episodes
from hedgerow.recovery.play import hosted, player
from hedgerow.recovery.scenarios import Field
from hedgerow_recovery.fixed import FixedDelay

SCENARIO = Field(episodes=40, steps=30, attack_rate=0.05)


@pytest.fixture(scope="module")
def luck():
    return episodes.scored(SCENARIO, SCENARIO.signal().test)


class OnCall(Recovery):
    """`fixed_delay` as an outsider might write it, with a memory that it changes in place."""

    def act(self, plan, seen):
        if seen.acknowledged:
            plan.pop(0)
        if not plan and seen.heard and seen.score > 0.5:
            plan += [Action.WAIT] * 6 + [Action.ISOLATE, Action.ROLLBACK]
        if plan and plan[0] == Action.WAIT:
            return plan, plan.pop(0)
        return plan, plan[0] if plan else Action.WAIT


def test_a_plain_python_policy_scores_exactly_as_its_compiled_twin(luck):
    twin = FixedDelay()
    expected = player(twin)(luck, twin.learn(None, 0))
    assert expected.attacks.any() & expected.false_interventions.any()
    np.testing.assert_equal(player(OnCall())(luck, []), expected)


def answering(answer, compiled):
    class Answering(Recovery):
        traceable = compiled

        def act(self, memory, observation):
            return memory, answer

    return Answering()


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("answer", [4, -1, 2.0, True, np.array([1, 2])])
def test_what_is_not_an_action_is_refused(luck, answer, compiled):
    with pytest.raises(ContractError, match="no Action"):
        player(answering(answer, compiled))(luck, 0)


@pytest.mark.parametrize("answer", [2, np.int64(2), jnp.int32(2)])
def test_any_kind_of_whole_number_is_an_action(luck, answer):
    assert hosted(answering(answer, False), luck, 0).false_interventions.all()


@pytest.mark.parametrize("compiled", [False, True])
def test_an_action_without_its_memory_is_refused(luck, compiled):
    class Forgetful(Recovery):
        traceable = compiled

        def act(self, memory, observation):
            return Action.WAIT

    with pytest.raises(ContractError, match="a pair"):
        player(Forgetful())(luck, 0)
