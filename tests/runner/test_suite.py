import json
from pathlib import Path

import pytest

import hedgerow
from hedgerow.registry import DATASETS
from hedgerow.runner.chosen import Chosen
from hedgerow.runner.recover import Trials
from hedgerow.runner.suite import BUILT_IN, load_parts, load_suite

pytestmark = pytest.mark.usefixtures("toys")


def suite(text, name="suite.toml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def run(text):
    return hedgerow.run(suite(f'datasets = ["blobs"]\nseeds = 2\n{text}'), jobs=0)


def test_a_dry_run_lists_every_combination_and_runs_none(cli):
    path = suite("""
        datasets = ["blobs", "blobs:seed=1"]
        tasks = ["binary", "multiclass"]
        models = [{ name = "nearest", grid = { noise = [0, 1, 2] } }]
        attacks = ["shove"]
        seeds = [4, 7]
        split_seeds = 2
        folds = 5
        train_fractions = [0.5, 1]
    """)
    jobs = json.loads(cli("run", path, "--dry-run", "--json")[1])
    assert len(jobs) == 2 * 2 * (3 + 1) * 2 * 2 * 5 * 2
    assert len({job["study"] for job in jobs}) == 16
    assert {(job["seed"], *job["attacks"]) for job in jobs} == {(4, "shove"), (7, "shove")}
    assert cli("run", path, "--dry-run")[1].endswith("640 jobs, 640 to run.\n")
    assert not Path("results").exists()


def test_a_grid_shows_its_winner_and_a_sweep_every_setting():
    report = run('models = [{name="nearest", grid={noise=[3, 0, 9]}, sweep={delay=[0, 0.001]}}]')
    labels = {entry.label for entry in report.boards[0].entries}
    assert labels == {"nearest:noise=0.0", "nearest:noise=0.0,delay=0.001", "majority"}
    assert report.boards[0].entries[0].first.grid.size == 3
    assert [e.label for e in hedgerow.rank("results").boards[0].entries if "=9" in e.label] == []


def test_folds_make_one_board_that_tests_every_row():
    report = run('models = ["nearest"]\nfolds = 5')
    (board,) = report.boards
    assert (len(board.entries[0].results), board.entries[0].seeds) == (10, [0, 1])
    assert "600 tested" in str(report)


def test_unseen_attacks_report_how_much_of_each_is_caught():
    report = run('models = ["nearest:noise=0"]\nunseen = true')
    seen, *held = report.boards
    assert [board.study.plan.holdout for board in held] == ["flood", "scan"]
    # A scan lies no nearer to the floods than benign rows do, so it is missed.
    assert held[1].entries[0].recalls["scan"] < 0.3 < 0.7 < seen.entries[0].recalls["scan"]
    assert f"{held[1].entries[0].recalls['scan']:.2%}" in str(report).partition("Unseen attacks")[2]


def test_transfer_tests_on_every_row_of_the_other_dataset():
    report = run('models = ["nearest"]\ntest_dataset = "blobs:seed=1,features=3,gap=0"')
    result = report.results[0]
    assert (result.split.features, len(result.outcomes()[0])) == (("x0", "x1", "x2"), 600)
    assert abs(result.metrics.mcc) < 0.15 < result.validation.mcc
    assert "tested on blobs:features=3,gap=0.0,seed=1" in str(report)


def test_paths_start_from_the_suite_file_and_overrides_from_here():
    path = suite('\ufeffdatasets = [{ name = "blobs", data = "rows.csv" }]\r\n', "far/suite.toml")
    with pytest.raises(hedgerow.InputError, match=r"at far/rows\.csv"):
        hedgerow.plan(path, models="nearest")
    with pytest.raises(hedgerow.InputError, match=r"at far/rows\.csv"):
        hedgerow.plan(path, models="nearest", dataset="blobs")
    Path("here.csv").touch()
    assert hedgerow.plan(path, models="nearest", data="here.csv").jobs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('model = ["dnn"]', "no option 'model'. Did you mean 'models'?"),
        ("models = [dnn]", "not valid TOML"),
        ("models = []", "at least 1 item"),
        ("models = [3]", "models.0=3"),
        ('models = [{name="nearest", grids={}}]', "no option 'models.0.grids'"),
        ('models = [{name="nearest", grid={nois=[1]}}]', "Did you mean 'noise'?"),
        (
            f'models = [{{name="nearest", grid={{noise={[0] * 40}, delay={[0] * 40}}}}}]',
            "at most 1000",
        ),
        ("folds = 1", "folds=1"),
        ('split_seeds = "5"', "without quotes"),
        ('protocol = "strict:test_fraction=0.3"', "belongs to random"),
        ('models = "nearest"\ntasks = "multiclass"\nunseen = true', "binary task"),
        ("[[parts]]", r"such as \[parts.attacks\]"),
        ("[parts.slow]\nseed = 1", "part 'slow' has no option 'seed'"),
        ('recovery = { scenarios = "feild" }', "Did you mean 'field'?"),
        ('bundles = "int4"', "'float32' or 'int8'"),
        ("format = 2", "format=2"),
    ],
)
def test_a_wrong_suite_is_refused_with_the_cause(text, message):
    with pytest.raises(hedgerow.InputError, match=message):
        run(text)


@pytest.mark.parametrize("name", [path.stem for path in sorted(BUILT_IN.glob("*.toml"))])
def test_every_built_in_suite_names_real_plugins_and_options(name):
    for part in load_parts(name):
        assert all(Chosen(DATASETS, each).plugin for each in part.datasets)
        assert not part.recovery or all(each.plugin for each in Trials.of(part.recovery).policies)
    assert len(hedgerow.plan(name, dataset="blobs", seeds=1).jobs) > 1


def test_the_tuned_suite_gives_every_model_the_same_budget():
    assert {len(row) for model in load_suite("tuned").models for row in model.rows()} == {4}
