import hashlib
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgerow.contracts import InputError, Schema, Table
from hedgerow.data import clean
from hedgerow.data import sample as sampling
from hedgerow.data.protocol import TEST, TRAIN, VALIDATION, VERSION, Plan, Protocol
from hedgerow.data.sample import draw
from hedgerow.data.split import cuts
from hedgerow.data.transfer import transfer

STRICT, RANDOM = Protocol(), Protocol(name="random")


def table(frame, **schema):
    fields = {"label": "label", "benign": ["ok"], "numeric": ["a"]} | schema
    return Table(pl.DataFrame(frame).lazy(), Schema(**fields))


def classes(**sizes):
    """Distinct rows, so that `a` names its row."""
    labels = [name for name, size in sizes.items() for _ in range(size)]
    return pl.DataFrame({"a": range(len(labels)), "label": labels})


def cut(data, task="multiclass", protocol=STRICT, max_rows=None, **plan):
    return cuts(protocol.sample(data, max_rows), Plan(protocol=protocol, **plan), task)[0]


def parts(made):
    split = made.split()
    return [
        rows.x[:, 0].astype(int).tolist() for rows in (split.train, split.validation, split.test)
    ]


def sizes(made):
    return {c.name: (c.train, c.validation, c.test) for c in made.facts.classes}


def test_each_class_is_split_70_10_20():
    made = cut(table(classes(ok=1000, flood=100, scan=10)))
    assert sizes(made) == {"ok": (700, 100, 200), "flood": (70, 10, 20), "scan": (7, 1, 2)}


@pytest.mark.parametrize("others", [20, 50, 900])
def test_a_row_exactly_on_a_cut_stays_before_it_whatever_the_other_classes_hold(others):
    # Of the 300 rows that the test rows leave, the 263rd has its middle at seven eighths.
    assert sizes(cut(table(classes(ok=375, flood=others))))["ok"] == (263, 37, 75)


def test_binary_and_multiclass_share_the_split():
    data = table(classes(ok=100, flood=50, scan=30))
    assert parts(cut(data, "binary")) == parts(cut(data, "multiclass"))


PINNED = """
import hashlib, polars as pl
from hedgerow.contracts import Schema, Table
from hedgerow.data.protocol import Plan, Protocol, assign
i = pl.int_range(3000)
frame = pl.select(a=i % 397 / 8, b=(i % 5).cast(pl.String), t=i // 7, g=i % 41, label=i % 11 % 3)
for name, more in [("strict", {}), ("strict", {"time": "t"}), ("strict", {"group": "g"}),
                   ("random", {})]:
    schema = Schema(label="label", benign=["0"], numeric=["a"], categorical=["b"], **more)
    sample = Protocol(name=name).sample(Table(frame.lazy(), schema), max_rows=1500)
    parts = assign(sample, Plan(protocol=Protocol(name=name)))
    print(sample.fingerprint, hashlib.sha256(sample.x.tobytes() + parts.tobytes()).hexdigest())
"""


@pytest.mark.parametrize("threads", [1, 7])
def test_the_split_is_pinned_to_the_protocol_version(threads):
    environment = os.environ | {"POLARS_MAX_THREADS": str(threads)}
    printed = subprocess.check_output([sys.executable, "-c", PINNED], env=environment, text=True)
    assert (VERSION, hashlib.sha256(printed.encode()).hexdigest()[:12]) == (2, "b88b8545cd16"), (
        printed
    )


@given(
    st.integers(0, 999), st.sampled_from([STRICT, RANDOM]), st.sampled_from([None, "time", "group"])
)
def test_row_order_changes_nothing(seed, protocol, by):
    rng = np.random.RandomState(seed)
    frame = pl.DataFrame(
        {
            "a": rng.randint(300, size=400),
            "b": rng.choice(["x", "y"], 400),
            "key": rng.randint(40, size=400),
            "label": rng.choice(["ok", "flood"], 400),
        }
    )
    schema = {"categorical": ["b"]} | ({by: "key"} if by else {})
    first, second = (
        cut(table(each, **schema), protocol=protocol, max_rows=250)
        for each in (frame, frame[rng.permutation(400)])
    )
    assert first.sample.fingerprint == second.sample.fingerprint
    assert first.sample.x.tobytes() == second.sample.x.tobytes()
    assert first.parts.tolist() == second.parts.tolist()
    if protocol is STRICT:
        assert first.facts.test_rows_in_train == 0


def test_streaming_in_small_pieces_draws_the_same_rows(monkeypatch):
    rng = np.random.RandomState(0)
    data = table({"a": rng.randint(2000, size=3000), "label": rng.choice(["ok"] * 9 + ["x"], 3000)})
    whole = draw(data, merge=True, max_rows=500)
    monkeypatch.setattr(clean, "BATCH_ROWS", 170)
    monkeypatch.setattr(sampling, "_ROWS_AT_ONCE", 400)
    pieces = draw(data, merge=True, max_rows=500)
    assert whole.keys.equals(pieces.keys)
    assert (whole.x == pieces.x).all()


def test_the_split_seed_moves_the_split_and_not_the_fingerprint():
    data = table(classes(ok=100, flood=50))
    assert parts(cut(data, seed=1)) != parts(cut(data))
    assert cut(data, seed=1).sample.fingerprint == cut(data).sample.fingerprint


@pytest.mark.parametrize("change", [{"a": pl.col("a") * 2}, {"label": pl.col("label").reverse()}])
def test_other_rows_have_another_fingerprint(change):
    frame = classes(ok=50, flood=50)
    first, second = (draw(table(f), merge=True) for f in (frame, frame.with_columns(**change)))
    assert first.fingerprint != second.fingerprint


def test_a_repeat_keeps_its_earliest_time_its_commonest_label_and_its_count():
    frame = {"a": [1.0, 1.0, 1 + 1e-12, 2.0], "t": [5, 9, 7, 1], "label": ["ok", "x", "x", "ok"]}
    sample = draw(table(frame, time="t"), merge=True)
    row = sample.keys.filter(sample.x[:, 0] == 1).row(0, named=True)
    assert len(sample.x) == 2
    assert (row["time"], sample.classes[row["label"]].name, row["repeats"]) == (5, "x", 3)


def test_tied_labels_favour_no_class():
    frame = {"a": list(range(2000)) * 2, "label": ["ok"] * 2000 + ["x"] * 2000}
    assert draw(table(frame), merge=True).classes[0].distinct == pytest.approx(1000, abs=100)


def test_every_kind_of_missing_cell_and_of_zero_is_one_value():
    values = [None, float("nan"), float("inf"), -1e39, 0.0, -0.0]
    sample = draw(table({"a": values, "label": ["ok"] * 6}), merge=True)
    assert sorted(map(str, sample.x[:, 0])) == ["0.0", "nan"]


def test_label_spellings_are_merged_and_unlabelled_rows_counted():
    labels = ["BENIGN", "Benign", " benign ", "1", "1.0", "", None]
    sample = draw(table({"a": range(7), "label": labels}, benign=["benign"]), merge=True)
    found = [(c.name, c.benign, c.read) for c in sample.classes]
    assert (found, sample.unlabelled) == ([("1", False, 2), ("BENIGN", True, 3)], 2)


def test_sensor_readings_keep_every_row():
    frame = {"a": [0, 1] * 100, "label": ["ok"] * 100 + ["x"] * 100}
    assert sizes(cut(table(frame, repeats="keep"))) == {"ok": (70, 10, 20), "x": (70, 10, 20)}
    with pytest.raises(InputError, match=r"Only 2 of the 200 rows are distinct.*repeats=keep"):
        cut(table(frame))


def test_time_orders_each_class_and_equal_times_stay_together():
    frame = classes(ok=210, flood=140).with_columns(t=pl.col("a") // 7)
    made = parts(cut(table(frame, time="t")))
    for rows in (range(210), range(210, 350)):
        train, validation, test = ({a // 7 for a in part if a in rows} for part in made)
        assert max(train) < min(validation) <= max(validation) < min(test)


def test_rows_without_a_time_are_still_spread_over_all_parts():
    frame = classes(ok=200, flood=100).with_columns(t=pl.when(pl.col("a") < 100).then("a"))
    assert sizes(cut(table(frame, time="t"))) == {"ok": (140, 20, 40), "flood": (70, 10, 20)}


@given(st.integers(0, 999))
def test_groups_stay_whole_even_when_they_hold_several_classes(seed):
    group = np.random.RandomState(seed).randint(25, size=600)
    made = cut(table(classes(ok=400, flood=200).with_columns(g=group, t="a"), group="g", time="t"))
    train, validation, test = ({*group[part]} for part in parts(made))
    assert len(train) + len(validation) + len(test) == len(train | validation | test)
    assert all(0.1 < n[TEST] / sum(n) < 0.33 for n in sizes(made).values())


def test_one_attack_for_each_device_still_has_a_binary_task():
    rows = [(f"device {d}", label) for d in range(10) for label in ["ok", f"attack {d}"] * 20]
    frame = pl.DataFrame(rows, ["g", "label"], orient="row").with_row_index("a")
    assert [len(part) for part in parts(cut(table(frame, group="g"), "binary"))] == [280, 40, 80]


def test_fixed_test_rows_come_first():
    train = classes(ok=100, flood=80).with_columns(test=False)
    test = pl.concat(
        [train[80:100], train[80:90], classes(flood=20).with_columns(pl.col("a") + 500)],
        how="diagonal",
    )
    data = table(pl.concat([train, test.with_columns(test=True)]), test="test")
    assert sizes(cut(data)) == {"ok": (70, 10, 20), "flood": (70, 10, 20)}
    assert sorted(parts(cut(data))[TEST]) == [*range(80, 100), *range(500, 520)]
    untouched = cut(data, protocol=RANDOM)
    assert (sum(sizes(untouched)["ok"][:2]), sizes(untouched)["ok"][TEST]) == (100, 30)
    with pytest.raises(InputError, match="fixes its test rows"):
        cut(data, folds=5)


def test_a_tiny_class_is_omitted_from_multiclass_and_kept_in_binary():
    data = table(classes(ok=40_000, flood=10_000, one=1, two=2))
    made = cut(data)
    assert made.split().problem.classes == ("flood", "ok")
    assert [c.name for c in made.facts.classes if c.target is None] == ["one", "two"]
    binary = sizes(cut(data, "binary"))
    assert (binary["one"], binary["two"]) == ((1, 0, 0), (1, 0, 1))


def test_a_class_seen_at_one_time_only_is_omitted():
    frame = classes(ok=50, flood=50, burst=50).with_columns(t=pl.col("a").clip(0, 100))
    assert cut(table(frame, time="t")).split().problem.classes == ("flood", "ok")


def test_categories_are_coded_from_training_rows_only():
    frame = classes(ok=50, flood=50).with_columns(t="a", b=pl.lit("TCP "))
    frame = frame.with_columns(b=pl.when(pl.col("a") == 99).then(pl.lit("arp")).otherwise("b"))
    split = cut(table(frame, categorical=["b"], time="t")).split()
    assert split.problem.categories == {"b": ("tcp",)}
    assert set(split.train.x[:, 1]) == {0}
    assert np.isnan(split.test.x[split.test.x[:, 0] == 99, 1]).tolist() == [True]


def test_a_row_cap_samples_each_class_from_the_whole_table():
    made = cut(table(classes(ok=5000, flood=2000, last=40)), max_rows=1040)
    assert {c.name: c.kept for c in made.facts.classes} == {"ok": 500, "flood": 500, "last": 40}
    benign = made.sample.x[made.sample.x[:, 0] < 5000, 0]
    assert benign.mean() == pytest.approx(2500, abs=250)
    assert (made.sample.cap, cut(table(classes(ok=50, x=50)), max_rows=100).sample.cap) == (
        1040,
        None,
    )


def test_random_keeps_repeats_and_counts_the_test_rows_that_were_in_train():
    frame = pl.concat([classes(ok=100, flood=100)] * 2)
    made = cut(table(frame), protocol=Protocol(name="random", test_fraction=0.15))
    train, _, test = parts(made)
    assert len(test) == 60
    assert made.facts.test_rows_in_train == sum(row in train for row in test) > 30


def test_folds_test_every_row_once():
    folds = cuts(STRICT.sample(table(classes(ok=100, flood=50))), Plan(folds=5), "multiclass")
    assert sorted(row for fold in folds for row in parts(fold)[TEST]) == list(range(150))
    assert all(sizes(fold) == {"ok": (70, 10, 20), "flood": (35, 5, 10)} for fold in folds)


def test_a_training_fraction_takes_from_the_training_rows_alone():
    data = table(classes(ok=1000, flood=100))
    whole, tenth = parts(cut(data)), parts(cut(data, train_fraction=0.1))
    assert len(tenth[TRAIN]) == 77
    assert set(tenth[TRAIN]) < set(whole[TRAIN])
    assert tenth[VALIDATION:] == whole[VALIDATION:]


def test_a_held_out_class_is_in_test_only():
    made = cut(table(classes(ok=100, flood=100, scan=100)), "binary", holdout="scan")
    assert sizes(made) == {"ok": (70, 10, 20), "flood": (70, 10, 20), "scan": (0, 0, 20)}


def test_transfer_tests_on_the_other_dataset_over_shared_features():
    ours = table(classes(ok=80, flood=80).with_columns(mine=1), numeric=["mine", "a"])
    other = classes(fine=30, worm=30).with_columns(pl.col("a") + 1000, theirs=1)
    theirs = table(
        other.rename({"label": "kind"}), label="kind", benign=["fine"], numeric=["a", "theirs"]
    )
    split = cut(transfer(ours, theirs), "binary").split()
    assert split.problem.features == ("a",)
    assert sorted(split.test.x[split.test.y == 1, 0]) == list(range(1030, 1060))
    assert (len(split.test), split.train.x.max() < 160) == (60, True)
    with pytest.raises(InputError, match="scaled"):
        transfer(ours, table(other, scaled=True))


@pytest.mark.parametrize(
    ("data", "task", "message"),
    [
        (table(classes(ok=50)), "binary", "one class only"),
        (table(classes(ok=50)), "multiclass", "one class only"),
        (table(classes(scan=50, flood=50)), "binary", "no benign rows.*multiclass"),
        (table(classes(ok=50, flood=1)), "binary", "no attack test rows"),
        (table(classes(ok=50, flood=5)), "multiclass", "needs two classes"),
        (table(classes(ok=2, flood=2)), "binary", "no benign validation rows"),
        (
            table(classes(ok=50, flood=50).with_columns(t=pl.col("a") % 2), time="t"),
            "multiclass",
            "two classes for validation",
        ),
        (table(classes(ok=50, flood=50), numeric=["aa"]), "binary", "no column 'aa'.*'a'"),
        (table(classes(ok=50, flood=50), numeric=["a", "label"]), "binary", "'label' a feature"),
        (table(classes(ok=50, flood=50), time="label"), "binary", "datetimes or numbers"),
    ],
)
def test_data_that_cannot_be_split_is_refused_with_the_cause(data, task, message):
    with pytest.raises(InputError, match=message):
        cut(data, task)


def test_quotas_draw_exactly_so_many_rows_of_each_class_on_each_side(monkeypatch):
    frame = classes(ok=400, flood=900, scan=50).with_columns(late=pl.col("a") % 4 == 0)
    whole, drawn = table(frame, test="late"), table(frame, test="late", quotas={"Flood": (80, 30)})
    assert sizes(cut(drawn)) == sizes(cut(whole)) | {"flood": (70, 10, 30)}
    assert (cut(drawn).sample.cap, len(cut(drawn, max_rows=400).parts)) == (None, 400)
    assert cut(drawn).sample.fingerprint != cut(whole).sample.fingerprint
    at_once = parts(cut(drawn))
    monkeypatch.setattr(sampling, "_ROWS_AT_ONCE", 100)
    assert parts(cut(drawn)) == at_once


def test_a_row_cap_leaves_a_small_fixed_test_set_whole():
    frame = classes(ok=3000, flood=3000).with_columns(test=pl.col("a") % 60 == 0)
    assert sizes(cut(table(frame, test="test"), max_rows=580)) == {
        "ok": (210, 30, 50),
        "flood": (210, 30, 50),
    }
