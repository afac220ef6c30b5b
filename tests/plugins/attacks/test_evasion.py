from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgerow.contracts import (
    Attack,
    Budget,
    Changes,
    ContractError,
    Detector,
    InputError,
    Prediction,
    Rows,
    Target,
    Unsupported,
)
from hedgerow.contracts.options import build
from hedgerow.flows import FEATURES
from hedgerow_attacks.evasion import Evasion
from hedgerow_datasets.evasion import FlowmeterRules
from tests.plugins.attacks.targets import changed, outcome
from tests.plugins.datasets.traffic import conversations, flowmeter
from tests.plugins.models.examples import problem


class Rule(Detector):
    def __init__(self, decide):
        self.decide = decide

    def predict(self, x):
        decisions = self.decide(dict(zip(FEATURES, x.T, strict=True))).astype(np.int32)
        return Prediction(np.eye(3, dtype=np.float32)[decisions], decisions)


@cache
def flows():
    return flowmeter(conversations(seed=0, count=60))


def aimed(decide):
    """Every third flow is benign, and the rest are of class 1."""
    x = flows()
    rows = Rows(x, (np.arange(len(x)) % 3 > 0).astype(np.int32))
    named = problem(3, 0).model_copy(update={"features": FEATURES})
    return Target(Rule(decide), named, rows, np.ones_like(x), rows, FlowmeterRules())


@given(
    st.integers(0, 2**31), st.floats(0, 50_000), st.floats(0, 100), st.sampled_from([3, 17, 200])
)
def test_evasion_never_breaks_a_rule(seed, size, seconds, rarity):
    # A detector that gives way at random leads the search anywhere.
    target = aimed(lambda f: np.nansum([np.cbrt(v) * 1e3 for v in f.values()], 0) % rarity >= 1)
    attack = Evasion(bytes=size, seconds=seconds, queries=6)
    x = target.rules.apply(target.rows.x, FEATURES, changed(attack, target, seed))
    old, new = (dict(zip(FEATURES, each.T.astype(float), strict=True)) for each in (flows(), x))

    def same(a, b):
        np.testing.assert_allclose(a, b, rtol=1e-5, atol=1e-5)

    assert np.array_equal(x[target.rows.y == 0], flows()[target.rows.y == 0])
    for name in FEATURES:
        assert (new[name] >= 0).all() or "difference" in name
        if name.startswith(("bwd_pkts_payload", "bwd_header", "resp_")) or "flag" in name:
            assert np.array_equal(new[name], old[name])
        if name.endswith(("pkts_tot", "payload.tot", "payload.min", "payload.max", "ip_bytes")):
            assert (new[name] % 1 == 0).all()
            assert (new[name] >= old[name]).all() or name.endswith("min")
    counts = {way: new[f"{way}_pkts_tot"] for way in ("fwd", "bwd")}
    counts["flow"] = counts["fwd"] + counts["bwd"]
    for way, count in counts.items():
        same(new[f"{way}_pkts_per_sec"] * new["flow_duration"], count * (new["flow_duration"] > 0))
        for name, n in ((f"{way}_pkts_payload", count), (f"{way}_iat", (count - 1).clip(0))):
            least, mean, most = (new[f"{name}.{what}"] for what in ("min", "avg", "max"))
            same(mean * n, new[f"{name}.tot"])
            assert ((least <= mean * 1.00001) & (mean <= most * 1.00001)).all()
            assert (new[f"{name}.std"] <= (most - least) * 0.7072 + most * 1e-5).all()
    same(new["flow_pkts_payload.tot"], new["fwd_pkts_payload.tot"] + new["bwd_pkts_payload.tot"])
    same(new["active.tot"] + new["idle.tot"], new["flow_iat.tot"])
    assert np.array_equal(new["idle.tot"] > 0, new["flow_iat.max"] > 5e6)
    assert (new["fwd_pkts_payload.max"] + new["fwd_header_size_min"] + 20 <= 1500).all()
    assert (new["orig_ip_bytes"] - old["orig_ip_bytes"] <= size).all()
    assert (new["flow_iat.tot"] <= (old["flow_iat.tot"] + seconds * 1e6) * 1.000001).all()
    outcome(attack, target, seed)


def test_exactly_the_flows_that_can_afford_it_evade():
    target = aimed(lambda f: f["fwd_pkts_tot"] < 9)
    f = dict(zip(FEATURES, flows().T, strict=True))
    needed = (9 - f["fwd_pkts_tot"]) * (20 + f["fwd_header_size_min"])
    needed = needed[(target.rows.y == 1) & (needed > 0)]
    result = outcome(Evasion(bytes=200), target)
    assert 0 < result.success_rate == (needed <= 200).mean() < 1
    assert needed[needed <= 200].mean() <= result.bytes <= 200


def test_passing_as_another_attack_is_no_evasion():
    result = outcome(Evasion(bytes=5000, queries=20), aimed(lambda f: 1 + (f["fwd_pkts_tot"] > 30)))
    assert (result.success_rate, result.accuracy) == (0, result.clean_accuracy)


def test_the_budgets_pair_bytes_with_seconds():
    def budgets(**options):
        return [(each.size, each.seconds) for each in build(Evasion, "it", options).budgets()]

    assert budgets() == [(100, 0.1), (1000, 1), (10_000, 10)]
    assert budgets(bytes="50+60", seconds="0") == [(50, 0), (60, 0)]
    with pytest.raises(InputError, match="one for each value of bytes"):
        budgets(seconds="1+2")


class Cheat(Attack):
    change: str
    value: float
    label: int = 1

    def budgets(self):
        return [Budget(size=5000, norm="bytes", seconds=0.5)]

    def perturb(self, target, budget, seed):
        if self.change == "rows":
            return target.rows.x
        chosen = 1.0 * (target.rows.y == self.label)
        honest = Changes(*np.zeros((5, len(chosen))))._replace(packets=chosen)
        room = target.rules.room(target.rows.x, FEATURES).most._asdict()[self.change] > 0
        return honest._replace(**{self.change: self.value * chosen * room})


@pytest.mark.parametrize(
    ("cheat", "fault"),
    [
        (Cheat(change="packets", value=0.5), "whole numbers"),
        (Cheat(change="padding", value=-1), "whole numbers"),
        (Cheat(change="packets", value=1, label=0), "a benign flow"),
        (Cheat(change="payload", value=1473), "no room"),
        (Cheat(change="packets", value=200), "past 5,000 B"),
        (Cheat(change="gap", value=500_001), "past 5,000 B, 0.5 s"),
        (Cheat(change="rows", value=0), "must give Changes"),
    ],
)
def test_the_harness_refuses_changes_that_break_a_rule(cheat, fault):
    target = aimed(lambda f: f["fwd_pkts_tot"] < 9)
    assert outcome(Cheat(change="packets", value=8), target).success_rate == 1
    assert outcome(Cheat(change="gap", value=500_000), target).success_rate == 0
    with pytest.raises(ContractError, match=fault):
        outcome(cheat, target)


def test_evasion_is_skipped_where_it_has_no_meaning():
    target = aimed(lambda f: f["fwd_pkts_tot"] < 9)
    with pytest.raises(Unsupported, match="no rules"):
        outcome(Evasion(bytes=100), replace(target, rules=None))
    hostile = target.problem.model_copy(update={"benign": (False,) * 3})
    with pytest.raises(Unsupported, match="no benign class"):
        outcome(Evasion(bytes=100), replace(target, problem=hostile))
