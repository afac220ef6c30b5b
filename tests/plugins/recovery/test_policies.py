from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from hedgerow.recovery import episodes, play
from hedgerow.recovery.dynamics import oracle
from hedgerow.recovery.practice import Practice
from hedgerow.recovery.scenarios import Field, Paper
from hedgerow.recovery.scores import Scores
from hedgerow_recovery.fixed import AlwaysRollback, Never
from hedgerow_recovery.planner import Planner
from hedgerow_recovery.q_learning import QLearning
from hedgerow_recovery.threshold import Threshold

FIELD = Field()
player = cache(play.player)


@cache
def cost(policy, scenario):
    signal = scenario.signal()
    memory = policy.learn(Practice(scenario, signal.training), 0)
    return player(policy)(episodes.scored(scenario, signal.test), memory).cost.mean()


def test_in_the_field_a_tuned_threshold_beats_doing_nothing_and_doing_everything():
    rivals = Never(), AlwaysRollback(), Threshold(cutoff=0.5)
    assert all(cost(Threshold(), FIELD) < cost(rival, FIELD) for rival in rivals)


def test_in_the_field_the_planner_comes_closest_to_the_oracle_and_q_learning_next():
    bound = oracle(FIELD, episodes.scored(FIELD, FIELD.signal().test)).cost.mean()
    assert bound < cost(Planner(), FIELD) < cost(QLearning(), FIELD) < cost(Threshold(), FIELD)


@pytest.mark.parametrize(("link", "rate"), [(1.0, 0.002), (0.4, 0.05)])
def test_the_planner_beats_the_threshold_when_both_assumed_another_link_and_attack_rate(link, rate):
    scenario = Field(training_links=[link], training_attack_rate=rate, training_episodes=1000)
    assert cost(Planner(), scenario) < cost(Threshold(), scenario)


@pytest.mark.parametrize("policy", [QLearning(), Planner()])
def test_shown_the_true_state_a_policy_learns_to_roll_back_at_once(policy):
    assert cost(policy, Paper()) == pytest.approx(cost(AlwaysRollback(), Paper()), rel=0.01)


def test_with_a_perfect_detector_and_one_cell_the_planner_matches_the_oracle():
    scenario = Field(links=[0.7], computes=[1], benign_score=0, attack_score=1, score_spread=0)
    bound = oracle(scenario, episodes.scored(scenario, scenario.signal().test)).cost.mean()
    assert cost(Planner(), scenario) == pytest.approx(bound, rel=0.002)


def test_the_planner_loses_little_by_having_to_work_out_its_link_and_compute():
    signal, planner = FIELD.signal(), Planner()
    luck = episodes.scored(FIELD, signal.test)

    def told(memory, state, observation):
        plan, belief = memory
        own = np.arange(9) == luck.cell[state.episode]
        return planner.act((plan, belief * own[:, None]), observation)

    best = play.compiled(told)(luck, planner.learn(Practice(FIELD, signal.training), 0)).cost.mean()
    assert best < cost(planner, FIELD) < 1.03 * best


def test_with_a_blind_detector_the_planner_falls_back_on_the_clock():
    scenario = Field(benign_score=0.5, attack_score=0.5, score_spread=0)
    assert cost(Planner(), scenario) < 0.7 * cost(AlwaysRollback(), FIELD)


def test_the_planner_believes_a_score_that_training_never_showed():
    training = Scores(np.zeros(500, np.float32), np.ones(50, np.float32), np.zeros(50, np.int32))
    memory = Planner().learn(Practice(FIELD, training), 0)
    luck = episodes.scored(FIELD, replace(training, attack=0.8 * training.attack))
    assert player(Planner())(luck, memory).cost.mean() < 0.5 * cost(AlwaysRollback(), FIELD)
