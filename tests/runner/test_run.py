import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import matthews_corrcoef

import hedgerow
from hedgerow.results import store
from hedgerow.runner.detectors import detectors
from hedgerow.runner.suite import load_parts

pytestmark = pytest.mark.usefixtures("toys")


def run(**more):
    return hedgerow.run(**{"dataset": "blobs", "models": "nearest", "seeds": 2, "jobs": 0} | more)


def fits():
    return len(Path("fits.txt").read_text().splitlines())


def test_a_run_stores_a_whole_record_for_each_job_with_the_baseline():
    report = run(task="multiclass")
    assert [(r.model, r.seed) for r in report.results] == [
        (model, seed) for model in ("nearest", "majority") for seed in (0, 1)
    ]
    assert sorted(store.load_all([Path("results")]), key=lambda r: r.key) == sorted(
        report.results, key=lambda r: r.key
    )
    result = report.results[0]
    assert result.metrics.mcc == pytest.approx(matthews_corrcoef(*result.outcomes()))
    assert (result.parameters, result.plugin.distribution) == (12, "toys")
    assert result.plugin.options == {"noise": 0.05, "delay": 0}
    assert {"jax", "numpy", "polars", "scikit-learn"} <= result.harness.libraries.keys()
    assert report.table()["metrics.mcc"].to_list() == [r.metrics.mcc for r in report.results]
    assert Path("results/leaderboard.md").read_text() == report.markdown()


def test_a_finished_job_runs_again_only_when_its_key_changes_or_on_force():
    first = run()
    assert run().results == first.results
    run(models="nearest:noise=0.05")
    assert fits() == 2
    run(seeds=3)
    assert fits() == 3
    run(models="nearest:noise=0.1")
    run(dataset="blobs:seed=1")
    run(force=True)
    assert fits() == 9


def test_editing_a_plugin_runs_its_jobs_again_and_keeps_the_two_apart(tmp_path):
    run()
    del sys.modules["toys"]
    with (tmp_path / "site" / "toys.py").open("a") as source:
        source.write("# edited\n")
    run()
    labels = [entry.label for entry in hedgerow.rank("results").boards[0].entries]
    assert fits() == 4
    assert len({label for label in labels if label.startswith("nearest @")}) == 2


def test_a_repeat_imports_no_training_library():
    call = "import hedgerow; hedgerow.run(dataset='blobs', models='logistic_regression', seeds=1)"
    run(models="logistic_regression", seeds=1)
    check = "import sys; assert not {'jax', 'sklearn'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", f"{call}; {check}"], check=True)
    assert len(list(Path("results").rglob("*.json"))) == 2


def test_adding_an_attack_never_trains_again():
    clean = run().results[0]
    attacked = run(attacks="shove:size=2").results[0]
    assert fits() == 2
    assert (attacked.metrics, attacked.latency) == (clean.metrics, clean.latency)
    nothing, shoved = attacked.attacks
    assert nothing.accuracy == pytest.approx(clean.metrics.accuracy)
    assert shoved.accuracy < 0.5
    assert run().results[0].attacks == ()


def test_an_attack_past_its_budget_fails_and_leaves_the_clean_score():
    report = run(attacks="shove:cheat=1.01", seeds=1)
    (attack,) = report.results[0].attacks
    assert (report.failed, report.results[0].status, attack.status) == (True, "ok", "invalid")
    assert attack.accuracy is None


@pytest.mark.parametrize("damage", ["delete", "flip a byte"])
def test_a_lost_or_damaged_detector_is_fitted_again(damage):
    expected = run(attacks="shove", seeds=1, out="elsewhere").results[0].attacks
    (weights,) = Path("cache").rglob("centres.npy")
    if damage == "delete":
        shutil.rmtree(weights.parents[1])
    else:
        weights.write_bytes(weights.read_bytes()[:-1] + b"\x7f")
    assert run(attacks="shove", seeds=1).results[0].attacks == expected
    assert fits() == 2


def test_a_damaged_result_is_named_and_made_again(capfd):
    before = run(seeds=1).results[0]
    (path,) = Path("results").rglob("nearest*.json")
    path.write_text(path.read_text()[:200])
    with pytest.raises(hedgerow.InputError, match=f"{path.name} is damaged"):
        hedgerow.rank("results")
    assert run(seeds=1).results[0].metrics == before.metrics
    assert f"{path.name} is damaged" in capfd.readouterr().err


def test_a_result_from_a_newer_release_is_refused_and_left_alone():
    run(seeds=1)
    (path,) = Path("results").rglob("nearest*.json")
    path.write_text(newer := json.dumps(json.loads(path.read_text()) | {"format": 2}))
    with pytest.raises(hedgerow.InputError, match="newer format"):
        run(seeds=1)
    assert path.read_text() == newer


def test_a_model_that_cannot_do_the_task_is_skipped_with_the_reason():
    report = run(models="faulty:how=work", task="multiclass")
    assert not report.failed
    assert "Skipped faulty:how=work: it does the binary task only" in str(report)


def test_a_failed_job_is_tried_again():
    assert run(models="faulty:how=once").failed
    Path("mended").touch()
    assert not run(models="faulty:how=once").failed
    assert not list(Path("results").rglob("*.log"))


def on_table(frame, **more):
    frame.write_parquet("rows.parquet")
    dataset = more.pop("dataset", "table:label=label,benign=ok")
    return run(dataset=dataset, data="rows.parquet", **more).results


def test_repeats_under_new_ids_cannot_be_memorised():
    rng = np.random.RandomState(0)
    rows = pl.DataFrame(rng.rand(200, 5)).with_columns(label=rng.choice(["ok", "bad"], 200))
    frame = pl.concat([rows] * 20).with_row_index("flow_id")
    strict = on_table(frame, models="random_forest:trees=20", seeds=5)[:5]
    assert np.mean([abs(result.metrics.mcc) for result in strict]) < 0.2
    leaky = on_table(frame, models="random_forest:trees=20", seeds=1, protocol="random")[0]
    assert leaky.metrics.mcc == 1


def test_shuffled_labels_give_an_mcc_near_zero():
    table = hedgerow.registry.DATASETS.load("farm_sim")().load(None)
    label = pl.col(table.schema.label).cast(pl.String).replace("Normal", "ok").shuffle(0)
    frame = table.frame.select(*table.schema.features, label=label).collect()
    results = on_table(frame, models=["random_forest:trees=10", "logistic_regression"], seeds=1)
    assert max(abs(result.metrics.mcc) for result in results) < 0.07


def test_a_wild_test_value_changes_nothing_that_is_fitted():
    rng = np.random.RandomState(0)
    frame = pl.DataFrame(rng.rand(400, 3), ["a", "b", "c"]).with_columns(
        when=pl.int_range(400), label=np.array(["ok", "bad"])[np.arange(400) % 2]
    )
    wild = frame.with_columns(a=pl.when(pl.col("when") == 399).then(1e12).otherwise("a"))
    more = {"dataset": "table:label=label,benign=ok,time=when", "seeds": 1}
    before, after = (
        on_table(each, models=["logistic_regression", "dnn:epochs=2"], **more)
        for each in (frame, wild)
    )
    for one, other in zip(before, after, strict=True):
        assert one.study.fingerprint != other.study.fingerprint
        assert one.predictions["validation"] == other.predictions["validation"]
        assert one.training.epochs == other.training.epochs


def test_the_forest_scores_on_rt_iot2022_as_an_independent_script_did(shared):
    real = {"dataset": "rt_iot2022", "data": shared("rt_iot2022"), "task": "multiclass", "seeds": 1}
    strict = run(models="random_forest", **real)
    assert 0.965 <= strict.results[0].metrics.mcc <= 0.985
    assert "123,117 rows read, 18,262 kept" in str(strict)
    assert "85.5% of test rows" in str(run(models="majority", protocol="random", **real))


def test_a_notebook_can_pass_an_estimator_or_a_flax_module_straight_in():
    from flax import nnx
    from sklearn.ensemble import ExtraTreesClassifier

    class Tiny(nnx.Module):
        def __init__(self, inputs, outputs, rngs):
            self.layers = nnx.Sequential(
                nnx.Linear(inputs, 64, rngs=rngs), nnx.relu, nnx.Linear(64, outputs, rngs=rngs)
            )

        def __call__(self, x):
            return self.layers(x)

    forest = ExtraTreesClassifier(n_estimators=5)
    table = run(models=[forest, Tiny, Tiny(4, 2, nnx.Rngs(0)), "nearest"], jobs=1).table()
    assert table["plugin.label"][:3].to_list() == [repr(forest)] * 2 + ["Tiny"]
    assert table["status"].to_list() == ["ok"] * 10
    assert table["metrics.mcc"][:8].min() > 0.45
    assert table["metrics.roc_auc"][0] != table["metrics.roc_auc"][1]
    assert not hasattr(forest, "estimators_")
    with pytest.raises(hedgerow.InputError, match="not a model's name"):
        run(models=[3])


def test_a_failed_attempt_leaves_the_stored_score():
    Path("mended").touch()
    good = run(models="faulty:how=once").results
    Path("mended").unlink()
    assert run(models="faulty:how=once", force=True).failed
    assert run(models="faulty:how=once").results[:2] == good[:2]


def test_a_grids_detector_is_the_one_that_the_board_ranks():
    Path("grid.toml").write_text('models = [{name="nearest", grid={noise=[0.7, 0.8, 0.9, 1]}}]')
    for seeds in ([0, 1, 2], [3, 4, 5], [6, 7, 8]):
        winner = (
            hedgerow.run("grid.toml", dataset="blobs", seeds=seeds, jobs=0).boards[0].grids[0][0]
        )
        (trained,) = detectors(
            load_parts("grid.toml", dataset="blobs", seeds=seeds), Path("results")
        )
        assert trained.result == winner.first
