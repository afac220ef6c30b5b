from math import ceil

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgerow.contracts import Action, Condition, InputError, Recovery
from hedgerow.recovery import episodes
from hedgerow.recovery.dynamics import dynamics, oracle, solve
from hedgerow.recovery.play import hosted, player
from hedgerow.recovery.practice import Practice
from hedgerow.recovery.scenarios import Field, Paper, choose
from hedgerow.recovery.scores import Scores
from hedgerow_recovery.fixed import AlwaysRollback, FixedDelay, Never
from tests.recovery import plain


def drawn(scenario):
    return episodes.scored(scenario, scenario.signal().test)


def played(policy, scenario):
    return player(policy)(drawn(scenario), policy.learn(None, 0))


def near(values, expected):
    """Within four standard errors."""
    return abs(values.mean() - expected) <= 4 * values.std() / len(values) ** 0.5 + 1e-9


class Bands(Recovery):
    """Its memory holds an action for each eighth of the scores."""

    traceable = True

    def act(self, memory, observation):
        return memory, memory[jnp.int32(observation.score * 8)]


play_bands = player(Bands())


@given(
    bands=st.lists(st.integers(0, 3), min_size=9, max_size=9),
    costs=st.lists(st.integers(0, 20), min_size=5, max_size=5),
    seed=st.integers(0, 1000),
)
def test_the_node_agrees_with_a_plain_python_one_whatever_is_sent(bands, costs, seed):
    prices = dict(zip(["downtime", "damage", "rollback", "backup", "command"], costs, strict=True))
    scenario = Field(episodes=30, steps=20, attack_rate=0.1, seed=seed, **prices)
    luck = drawn(scenario)
    expected = [plain.play(scenario, lambda s: bands[int(s * 8)], *e) for e in plain.luck(luck)]
    assert np.array_equal(np.transpose(play_bands(luck, np.array(bands))), expected)


@pytest.mark.parametrize(
    ("policy", "delay", "commands"), [(AlwaysRollback(), 0, 1), (FixedDelay(), 6, 2)]
)
def test_each_command_waits_one_over_the_link_and_a_rollback_its_compute(policy, delay, commands):
    scenario = Paper(episodes=2000)
    times = played(policy, scenario).recovery_time.reshape(9, -1)
    for (link, compute), cell in zip(scenario.cells, times, strict=True):
        assert near(cell, delay + commands / link + ceil(3 / compute))


def test_an_attack_that_is_left_alone_counts_until_the_episode_ends():
    tally = played(Never(), Field(episodes=1000))
    assert near(tally.attacks, 1 - 0.99**100)
    assert np.array_equal(tally.down, tally.attacks == 1)
    # An attack tried at step t takes hold at t + 1, and lasts until step 150.
    steps = sum(0.99**t * 0.01 * (149 - t) for t in range(100))
    assert near(tally.recovery_time, steps)
    assert near(tally.cost, (1 + 4) * steps)


def test_acting_on_a_healthy_node_costs_downtime_in_the_field_and_nothing_in_the_paper():
    field = played(AlwaysRollback(), Field(links=[1], computes=[3], attack_rate=0, episodes=30))
    assert set(field.false_interventions) == set(field.downtime) == {50}
    assert field.cost == pytest.approx(50 * (1 + 3) + 100 * 0.05, rel=1e-5)
    paper = played(AlwaysRollback(), Paper(links=[1], computes=[3], episodes=30))
    assert set(paper.false_interventions) == {0}
    assert set(paper.cost) == set(paper.downtime) == {2}


@pytest.mark.parametrize("scenario", [Field(episodes=1000, attack_rate=0.03), Paper(episodes=1000)])
def test_the_oracle_pays_what_its_model_expects(scenario):
    costs = oracle(scenario, drawn(scenario)).cost.reshape(9, -1)
    assert all(map(near, costs, solve(scenario)[1]))


def test_in_the_papers_scenario_nothing_beats_rolling_back_at_once():
    scenario = Paper()
    expected = [1 / link + ceil(3 / compute) for link, compute in scenario.cells]
    assert solve(scenario)[1] == pytest.approx(expected)


def test_the_model_gives_each_action_outcomes_that_sum_to_one():
    assert dynamics(Field(), 0.2).moves.sum(axis=(2, 4)) == pytest.approx(1)


def watched(scenario):
    seen = []

    class Watcher(Recovery):
        def act(self, memory, observation):
            seen.append(observation)
            return memory, Action.WAIT

    hosted(Watcher(), drawn(scenario), 0)
    return seen


def test_only_the_papers_scenario_shows_the_true_state():
    blind = Field(episodes=30, steps=20, attack_rate=0.5, attack_score=0.3, score_spread=0)
    (only,) = set(watched(blind))
    assert only == (pytest.approx(0.3), True, Action.WAIT, False, Condition.HIDDEN)
    assert [type(value) for value in only] == [float, bool, int, bool, int]
    first = watched(Paper(episodes=30, steps=20))[::270]
    assert [seen.condition for seen in first[4:6]] == [Condition.HEALTHY, Condition.COMPROMISED]


def test_the_detector_changes_neither_the_attacks_nor_the_link():
    scenario, few = Field(episodes=30), np.float32([0.1, 0.9, 0.4])
    one, other = drawn(scenario), episodes.scored(scenario, Scores(few, few, np.int32([0, 1, 1])))
    assert np.array_equal(one.attack, other.attack)
    assert np.array_equal(one.arrives, other.arrives)


def test_training_episodes_are_not_the_scored_ones():
    scenario = Field(links=[0.5], computes=[1], episodes=100, training_episodes=100)
    training = episodes.training(scenario, scenario.signal().training)
    assert np.mean(training.arrives == drawn(scenario).arrives) == pytest.approx(0.5, abs=0.03)


def test_an_episode_keeps_to_one_class_of_attack_in_proportion_to_its_rows():
    scores = Scores(np.float32([0]), np.float32([0.8, 0.1, 0.9, 1.0]), np.int32([5, 2, 5, 5]))
    _, attack = scores.draw(np.random.RandomState(0), 40, 2000)
    missed = attack < 0.5
    assert np.array_equal(missed.all(axis=0), missed.any(axis=0))
    assert near(missed[0], 1 / 4)
    assert len(np.unique(attack)) == 4


def test_policies_learn_the_assumed_link_and_attack_rate_and_not_the_real_ones():
    scenario = choose("field:training_links=0.9,training_attack_rate=0.2,training_episodes=100")
    model = Practice(scenario, scenario.signal().training).dynamics
    assert model.moves[:, Action.ISOLATE, 1, 0].sum(axis=1) == pytest.approx([0.9] * 3)
    assert model.moves[0, Action.WAIT, 0, 0, model.conditions == 1].sum() == pytest.approx(0.2)
    assert drawn(scenario).attack.mean() == pytest.approx(0.01, rel=0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("feild", "Did you mean 'field'"),
        ("field:damge=3", "Did you mean 'damage'"),
        ("field:damage=-1", "greater than or equal to 0"),
        ("field:damage=nan", "finite"),
        ("field:links=0.5+1.5", "less than or equal to 1"),
        ("field:links=0.5+0.5", "once"),
        ("field:episodes=1000000", "over 20,000,000 steps"),
        ("paper:damage=3", "no option 'damage'"),
    ],
)
def test_a_wrong_scenario_is_refused_in_one_line(text, message):
    with pytest.raises(InputError, match=message):
        choose(text)
