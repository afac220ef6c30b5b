import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgerow.contracts import Reading, Schema, Table
from hedgerow.data.audit import examine, report

N = 2000
RANDOM = np.random.default_rng(0)
ATTACK = RANDOM.random(N) < 0.3
LABELS = np.where(ATTACK, "attack", "ok")
NOISE = RANDOM.normal(size=(3, N))


def audit(columns, labels=LABELS, reading=None, **roles):
    others = {*roles.get("excluded", ()), roles.get("time"), roles.get("test")}
    numeric = [name for name in columns if name not in others]
    schema = Schema(label="label", benign=("ok",), numeric=numeric, **roles)
    frame = pl.DataFrame({**columns, "label": labels}).lazy()
    return examine(Table(frame, schema, reading or Reading()))


def test_counts_conflicts_and_ceilings_match_a_table_worked_by_hand():
    x = [1, 1, 1, 1, 2, 2, 2.001, 3, 9]
    labels = ["ok", "OK ", "ok", "scan", "scan", "flood", "flood", "ok", None]
    found = audit({"x": [float(n) for n in x], "same": [0] * 8 + [1]}, labels)
    assert (found.rows, found.unlabelled, found.distinct_rows, found.near_repeats) == (9, 1, 4, 1)
    assert found.classes == {"flood": 2, "OK": 4, "scan": 2}
    assert found.constant_columns == ("same",)
    assert found.conflicts.model_dump() == {
        "rows": 6,
        "ceiling": 6 / 8,
        "binary_ceiling": 7 / 8,
        "majority": 4 / 8,
        "binary_majority": 4 / 8,
    }


@given(st.lists(st.tuples(st.integers(0, 4), st.sampled_from(["ok", "a", "b"])), min_size=1))
def test_any_small_table_gets_the_ceiling_of_the_best_lookup(rows):
    x, labels = zip(*rows, strict=True)
    best = sum(max(rows.count((value, label)) for label in labels) for value in set(x))
    found = audit({"x": x}, labels)
    assert (found.distinct_rows, found.conflicts.ceiling) == (len(set(x)), best / len(rows))
    assert "Verdict" in report(found)


def test_honest_data_raises_no_alarm():
    found = audit({"a": NOISE[0] + ATTACK, "b": NOISE[1], "id": NOISE[2]}, excluded={"id": "an id"})
    assert (found.shortcuts, found.strong_features, found.drift) == ((), (), ())
    assert found.verdict == (
        "No single feature gives the label away. Score it with the strict protocol.",
    )


def test_shortcuts_are_named_among_features_and_columns_left_out():
    columns = {
        "honest": NOISE[0],
        "strong": NOISE[1] + 3.3 * ATTACK,
        "leak": np.where(ATTACK, NOISE[2] / 10, 5 * np.sign(NOISE[2]) + NOISE[1]),
        "host": np.where(ATTACK, "10.0.0.9", "10.0.0.1"),
        "unique": [f"flow {n}" for n in range(N)],
    }
    found = audit(columns, excluded={"host": "an address", "unique": "an id"})
    assert {each.column: each.left_out for each in found.shortcuts} == {
        "host": "an address",
        "leak": None,
    }
    # Two normal curves 3.3 apart are told apart 95% of the time.
    [strong] = found.strong_features
    assert (strong.column, strong.balanced_accuracy) == ("strong", pytest.approx(0.95, abs=0.025))
    assert "Do not trust a score yet" in found.verdict[0]


def test_repeated_rows_with_random_labels_leak_but_make_no_shortcut():
    found = audit({"x": np.tile(NOISE[0, :200], 20)}, np.tile(LABELS[:200], 20))
    assert (found.distinct_rows, found.shortcuts, found.strong_features) == (200, (), ())
    assert (found.overlap.random, found.overlap.strict) == (pytest.approx(1), 0)


def test_pairs_overlap_as_often_as_a_row_is_in_training():
    found = audit({"x": np.tile(NOISE[0], 2)}, np.tile(LABELS, 2))
    assert found.overlap.random == pytest.approx(0.7)


def test_a_fixed_splits_overlap_is_counted():
    x = np.r_[NOISE[0, :1600], NOISE[0, :100], NOISE[1, :300]]
    found = audit({"x": x, "held": np.arange(N) >= 1600}, test="held")
    assert (found.split, found.overlap.random, found.overlap.strict) == ("fixed", 0.25, 0)


def test_drift_is_the_distance_between_train_and_test():
    late = np.arange(N) >= 1600
    found = audit({"moves": NOISE[0] + late, "stays": NOISE[1], "held": late}, test="held")
    # Normal curves one deviation apart have a distance of 0.383.
    assert [(d.column, d.distance) for d in found.drift] == [
        ("moves", pytest.approx(0.383, abs=0.06))
    ]


def test_features_that_say_nothing_get_that_verdict():
    found = audit({"x": NOISE[0] > 0}, repeats="keep")
    assert "nothing to learn" in found.verdict[0]
    assert "repeats=keep" in audit({"x": NOISE[0] > 0}).verdict[0]


def test_past_its_memory_limits_the_audit_samples_and_says_so(monkeypatch):
    scan, examining = (sys.modules[f"hedgerow.data.audit.{name}"] for name in ("scan", "examine"))
    monkeypatch.setattr(scan, "MAX_DISTINCT", 1000)
    monkeypatch.setattr(scan, "MAX_SAMPLE_CELLS", 1000)
    monkeypatch.setattr(scan, "BATCH_ROWS", 300)
    monkeypatch.setattr(examining, "MAX_SPLIT_CELLS", 1000)
    x = np.tile(NOISE[0] + 20 * ATTACK, 2)
    found = audit({"x": x, "y": np.tile(NOISE[1], 2)}, np.tile(LABELS, 2), repeats="keep")
    assert len(found.sampled) == 3
    assert (found.rows, found.distinct_rows) == (2 * N, pytest.approx(N, rel=0.15))
    assert [each.column for each in found.shortcuts] == ["x"]


def test_the_report_ends_with_the_verdict_and_keeps_names_as_text():
    reading = Reading(dropped=("Dropped 2 empty rows in a.csv.",), bad_cells={"007": 1234})
    found = audit({"007": NOISE[0]}, np.where(ATTACK, "\x1b[2Jbad", "ok"), reading)
    text = report(found)
    assert text.endswith(found.verdict[-1])
    assert "\x1b" not in text
    assert ["007", "1,234"] in [line.split() for line in text.splitlines()]
    assert "Dropped 2 empty rows" in text
