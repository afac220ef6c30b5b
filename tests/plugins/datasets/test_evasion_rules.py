"""The rules work on features alone. They must agree with changing the packets and metering anew."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hedgerow.contracts import Changes, Unsupported
from hedgerow.flows import FARM_FLOW_FEATURES, FEATURES
from hedgerow_datasets.cic_ddos2019 import CicDdos2019
from hedgerow_datasets.cicids2017 import Cicids2017
from hedgerow_datasets.evasion import CicFlowMeterRules, FlowmeterRules
from hedgerow_datasets.farm_flow import FarmFlow
from hedgerow_datasets.rt_iot2022 import RtIot2022
from tests.plugins.datasets.traffic import cicflowmeter, conversations, flowmeter


def within(room, seed, spans=None):
    """Random changes that fit. Given the spans, time at most triples, in whole multiples."""
    random = np.random.default_rng(seed)
    wanted = random.integers(0, [[1500], [8], [1500], [10**6], [10**6]], (5, len(room.most.gap)))
    changes = Changes(*np.minimum(wanted * (random.random(wanted.shape) < 0.7), room.most))
    if spans is not None:
        times = np.minimum(random.integers(3, size=len(spans)), room.most.delay // spans.clip(1))
        changes = changes._replace(delay=times * spans)
    return Changes(*(np.array(changes) * (changes.microseconds <= room.microseconds)))


def compare(rules, meter, names, talks, seed):
    x = meter(talks)
    changes = within(rules.room(x, names), seed, np.array([talk.time[-1] for talk in talks]))
    metered = meter([talk.changed(*each) for talk, *each in zip(talks, *changes, strict=True)])
    assert (metered != x).any(axis=1).mean() > 0.5
    for name, ours, theirs in zip(names, rules.apply(x, names, changes).T, metered.T, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=2e-5, atol=1e-4, err_msg=name)


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_flowmeters_features_are_those_of_the_changed_packets(seed):
    compare(FlowmeterRules(), flowmeter, FEATURES, conversations(seed, 40), seed)


def test_farm_flows_29_features_are_enough_to_add_packets_and_slow_down():
    kept = [FEATURES.index(name) for name in FARM_FLOW_FEATURES]
    # They do not say how many packets take padding, but a flow with only one leaves no doubt.
    talks = [t for t in conversations(0, 200) if (t.payload[t.forward] > 0).sum() < 2]
    talks = [talk for talk in talks if talk.time[-1] < 1e6]
    compare(FlowmeterRules(), lambda t: flowmeter(t)[:, kept], FARM_FLOW_FEATURES, talks, 0)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.booleans())
def test_cicflowmeters_features_are_those_of_the_changed_packets(seed, corrected):
    def meter(talks):
        return np.array([list(cicflowmeter(t, corrected).values()) for t in talks], np.float32)

    talks = conversations(seed, 40)
    if corrected:  # Its features do not always tell whether the first packet has a payload.
        talks = [t for t in talks if not t.payload[0] or t.payload[t.forward].all()]
    names = list(cicflowmeter(talks[0], corrected))
    compare(CicFlowMeterRules(corrected=corrected), meter, names, talks, seed)


def test_features_that_do_not_describe_flows_are_refused():
    with pytest.raises(Unsupported, match="do not tell how many packets"):
        FlowmeterRules().room(np.ones((3, 1), np.float32), ["down_up_ratio"])


@pytest.mark.parametrize(
    ("dataset", "path"),
    [
        (RtIot2022(), "rt_iot2022"),
        (Cicids2017(), "cicids2017/original"),
        (Cicids2017(), "cicids2017/corrected"),
        (Cicids2017(), "cicids2017/kaggle_cleaned"),
        (CicDdos2019(), "cic_ddos2019/original"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_rules_know_how_each_real_copy_defines_its_features(dataset, path, shared):
    table = dataset.load(shared(path))
    names, rules = table.schema.numeric, table.schema.rules
    x = table.frame.select(names).gather_every(7).collect().to_numpy().astype(np.float32)
    columns = rules.columns(x, names)
    for name, defined in rules.statistics(rules.read(columns), columns).items():
        known = ~np.isnan(columns[name])
        # The original CICIDS2017 files keep only three digits of many large times.
        agree = np.isclose(defined, columns[name], rtol=5e-3, atol=1e-3)[known]
        assert name not in names or agree.mean() > 0.98, name

    room = rules.room(x, names)
    assert (room.most.packets > 0).mean() > 0.99
    assert np.array_equal(rules.apply(x, names, Changes(*np.zeros((5, len(x))))), x, equal_nan=True)
    after = rules.apply(x, names, within(room, seed=0))
    assert np.array_equal(np.isfinite(after), np.isfinite(x))
    assert (after[x >= 0] >= 0).all()
    for name, old, new in zip(names, x.T, after.T, strict=True):
        if name.endswith(("Packets", "pkts_tot", "payload.tot", "pkt_fwd", "Length Max")):
            assert (new[old % 1 == 0] % 1 == 0).all(), name


def test_scaled_features_have_no_rules(shared):
    assert FarmFlow().load(shared("farm_flow/test_binary_excerpt.csv")).schema.rules is None
    assert FarmFlow().load(shared("farm_flow/raw_excerpt.csv")).schema.rules is not None
