"""A whole study from a cold start, beside the script in `study_script.py`."""

import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier

from hedgerow.registry import DATASETS
from tests.benchmarks.processes import command, importing, python

SEEDS = 5
SUITE = f"""
datasets = [{{ name = "table", data = "flows.csv" }}]
tasks = ["binary"]
models = ["dnn", "cnn", "autoencoder", "random_forest", "logistic_regression"]
seeds = {SEEDS}
attacks = ["pgd:restarts=0"]
companions = ["transfer"]
"""


def as_own_table(dataset, path):
    """A seeded order stands in for time, so that pandas can make the very same split."""
    table = DATASETS.load(dataset)().load(path)
    label = pl.col(table.schema.label)
    label = pl.when(label.is_in(table.schema.benign)).then(pl.lit("benign")).otherwise(label)
    flows = table.frame.select(*table.schema.numeric, label=label).collect()
    return flows.with_columns(time=np.random.default_rng(0).permutation(len(flows)))


def limit(flows, rows):
    """Both sides must import their libraries, and have scikit-learn grow the same forests."""
    flows = flows.drop("time").unique(maintain_order=True).sample(rows, seed=0)
    start = time.perf_counter()
    RandomForestClassifier(n_jobs=-1).fit(flows[:, :-1].to_numpy(), flows["label"] == "benign")
    forests = SEEDS * (time.perf_counter() - start)
    return "imports and the forests alone", importing("flax.nnx", "sklearn.ensemble") + forests


@pytest.mark.parametrize(
    ("title", "dataset", "data"),
    [
        ("RT-IoT2022", "rt_iot2022", "rt_iot2022"),
        ("CIC-DDoS2019 sample", "cic_ddos2019", "cic_ddos2019/kaggle"),
    ],
    ids=["small", "large"],
)
def test_study(title, dataset, data, shared, tmp_path, row):
    flows = as_own_table(dataset, shared(data))
    flows.write_csv(tmp_path / "flows.csv")
    (tmp_path / "study.toml").write_text(SUITE)
    script = Path(__file__).with_name("study_script.py")
    ours = command("run", "run", "study.toml", "--json", folder=tmp_path)
    theirs = python(script, "flows.csv", "board.md", SEEDS, folder=tmp_path)

    classes = ours.json[0]["split"]["classes"]
    sizes = [sum(each[part] for each in classes) for part in ("train", "validation", "test")]
    # A row whose copies' labels tie may go to another class.
    assert sizes == pytest.approx(theirs.json["rows"], abs=len(classes))
    scores = []
    for model, their_mcc in theirs.json["mcc"].items():
        mcc = np.mean([each["metrics"]["mcc"] for each in ours.json if each["model"] == model])
        scores.append(f"{model} {mcc:.3f} / {their_mcc:.3f}")
    row(
        f"Study: 5 models, {SEEDS} seeds, 2 attacks",
        f"{title}, {sum(sizes):,} distinct rows",
        ours.seconds,
        limit(flows, sizes[0]),
        {"pandas, Keras, scikit-learn and ART": theirs.seconds},
        3,
        f"MCC, ours / theirs: {', '.join(scores)}",
    )
