import getpass
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hedgerow
from hedgerow.contracts import Prediction
from hedgerow.data.cache import file_digest
from hedgerow.evaluation.metrics import measure
from hedgerow.evaluation.scoring import thresholds
from hedgerow.leaderboard import plots
from hedgerow.results import store
from hedgerow.results.predictions import Packed

pytestmark = pytest.mark.usefixtures("toys")

SUITE = 'datasets = ["blobs"]\nmodels = ["nearest"]\nseeds = 2\n'
SUBMISSION = f"""
author = "A contributor"
licence = "MIT"
source = "https://example.org/toys.git"
commit = "{"a" * 40}"
"""


def run(**more):
    return hedgerow.run(**{"dataset": "blobs", "models": "nearest", "seeds": 2, "jobs": 0} | more)


def files(folder):
    return {p.relative_to(folder): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


@pytest.fixture
def blank_plots(monkeypatch):
    """Drawing takes most of a release's time, and one test covers it."""
    monkeypatch.setattr(plots, "render", lambda *_: b"")
    monkeypatch.setattr("hedgerow.leaderboard.html.render", lambda *_: b"")


def edit(result, folder="results", **fields):
    store.save(result.model_copy(update=fields), Path(folder))


def forge(result, folder="results"):
    """Perfect predictions, with figures that follow from them."""
    truth, _ = result.outcomes()
    perfect = result.predictions["test"].model_copy(
        update={"decisions": Packed.of(truth, "<u2"), "attack_scores": Packed.of(truth, "<f4")}
    )
    prediction = Prediction.highest(np.eye(2)[truth])
    edit(
        result,
        folder,
        predictions=result.predictions | {"test": perfect},
        metrics=measure(result.split.problem("binary"), truth, prediction, np.ones(len(truth))),
        operating_points=thresholds(result.split, result.predictions["validation"], perfect),
    )


@pytest.mark.parametrize(
    "suite",
    ["", 'tasks = "multiclass"\nfolds = 2', "unseen = true", 'test_dataset = "blobs:seed=1"'],
)
def test_honest_rows_are_reproduced(suite):
    Path("suite.toml").write_text(SUITE.replace("= 2", "= 1") + suite)
    hedgerow.run("suite.toml", jobs=0)
    Path("fits.txt").unlink()
    assert {each.status for each in hedgerow.verify(train=False)} == {"consistent"}
    assert not Path("fits.txt").exists()
    assert {each.status for each in hedgerow.verify(model="nearest")} == {"reproduced"}


def test_an_edited_mcc_fails_verify(cli):
    result = run().results[0]
    edit(result, metrics=result.metrics.model_copy(update={"mcc": result.metrics.mcc + 0.001}))
    status, out, _ = cli("verify", "--no-train")
    assert (status, "inconsistent: nearest" in out, "test mcc" in out) == (1, True, True)
    assert cli("publish")[0] == 1


def test_forged_robustness_fails_verify():
    def verdict(**options):
        (found,) = hedgerow.verify(model="nearest", **options)
        return found.status, found.detail

    result = run(attacks="shove", seeds=1).results[0]
    assert verdict()[0] == "reproduced"
    boast = [each.model_copy(update={"accuracy": 1.0}) for each in result.attacks]
    edit(result, attacks=tuple(boast))
    assert verdict(train=False)[0] == "inconsistent"
    held = Packed.of(np.ones(boast[0].rows), "<u2")
    edit(result, attacks=tuple(each.model_copy(update={"held": held}) for each in boast))
    assert verdict(train=False)[0] == "consistent"
    assert (verdict()[0], "under shove at 1 linf, 1.0000 stored" in verdict()[1]) == (
        "not reproduced",
        True,
    )


def test_forged_perfect_predictions_fail_verify(cli):
    for result in run().results[:2]:
        forge(result)
    assert cli("verify", "--no-train")[0] == 0
    status, out, _ = cli("verify", "--model", "nearest")
    assert (status, "not reproduced" in out, "MCC 1.0000 stored" in out) == (1, True, True)


def test_a_row_from_outside_ranks_only_once_it_is_reproduced():
    run()
    sent = run(models=["nearest:noise=0.2", "nearest:noise=2"], out="submissions/toys").results
    with pytest.raises(hedgerow.InputError, match=r"needs a submission\.toml"):
        hedgerow.rank("submissions")
    Path("submissions/toys/submission.toml").write_text(SUBMISSION.replace("a" * 40, "main"))
    with pytest.raises(hedgerow.InputError, match="commit=main"):
        hedgerow.rank("submissions")
    Path("submissions/toys/submission.toml").write_text(SUBMISSION)
    forge(sent[2], "submissions/toys")

    def ranked():
        report = hedgerow.rank("results", "submissions")
        return {entry.label for entry in report.boards[0].entries}, " ".join(str(report).split())

    assert ranked()[0] == {"nearest", "majority"}
    assert ranked()[1].count("Not ranked until") == 2
    assert [each.passed for each in hedgerow.verify("submissions", model="nearest")].count(
        True
    ) == 1
    labels, text = ranked()
    assert labels == {"nearest", "nearest:noise=0.2", "majority"}
    assert "nearest:noise=0.2 was sent by A contributor (MIT" in text
    assert text.count("Not ranked until") == 1


@pytest.mark.parametrize(
    ("departure", "message"),
    [
        ({"dataset": "blobs:seed=1"}, "other data"),
        ({"seeds": [7]}, "the seed 7"),
        ({"protocol": "random"}, "a split that the suite lacks"),
        ({"max_rows": 300}, "another row cap"),
        ({"models": "nearest:noise=0.3"}, "tried 2 settings, not 1"),
    ],
)
def test_results_that_depart_from_a_suite_are_refused(departure, message):
    Path("suite.toml").write_text(SUITE)
    run()
    run(out="theirs", **departure)
    assert hedgerow.rank("results", suite="suite.toml").boards
    with pytest.raises(hedgerow.InputError, match=message):
        hedgerow.rank("results", "theirs", suite="suite.toml")


def test_duplicates_merge_unless_they_disagree():
    Path("suite.toml").write_text(SUITE)
    run()
    again = run(out="theirs", force=True).results
    assert len(hedgerow.rank("results", "theirs", suite="suite.toml").boards[0].results) == 4
    forge(again[0], "theirs")
    assert "seed 0, disagree" in str(hedgerow.rank("results", "theirs"))
    with pytest.raises(hedgerow.InputError, match="runs of nearest disagree"):
        hedgerow.rank("results", "theirs", suite="suite.toml")


def test_a_pinned_suite_lists_missing_jobs_without_reading_the_data():
    pin = run(seeds=1).results[0].study.fingerprint
    pinned = f'[{{name = "blobs", data = "gone", fingerprint = "{pin}"}}]'
    Path("suite.toml").write_text(
        SUITE.replace('["blobs"]', pinned) + 'tasks = ["binary", "multiclass"]'
    )
    text = str(hedgerow.rank("results", suite="suite.toml"))
    assert "Missing: nearest, seed 1, on blobs, binary" in text
    assert "Missing: a whole multiclass board of blobs" in text


def test_the_same_results_give_the_same_bytes_and_name_nobody(tmp_path):
    Path("private").mkdir()
    run(models=["nearest", f"faulty:how={tmp_path}/private/plan", "faulty:how=raise"])
    shutil.copytree("results", "elsewhere/copy")
    first, second = hedgerow.publish(), hedgerow.publish("elsewhere", out="other")
    assert files(first) == files(second)
    assert {p.suffix for p in files(first)} == {
        ".md",
        ".png",
        ".html",
        ".json",
        ".csv",
        ".tex",
        ".bib",
    }
    assert hedgerow.publish() == first
    text = " ".join(str(p) + (first / p).read_text() for p in files(first) if p.suffix != ".png")
    for secret in (str(tmp_path), "private", "out of ideas", f"/{getpass.getuser()}/"):
        assert secret not in text
    assert f'"{socket.gethostname()}"' not in text


@pytest.mark.usefixtures("blank_plots")
def test_check_fails_when_the_markdown_and_its_results_disagree(cli):
    mcc = run().boards[0].entries[0].mcc
    release = hedgerow.publish()
    assert cli("publish", "--check")[0] == 0
    readme, manifest = release / "README.md", release / "release.json"
    before = file_digest(readme)
    readme.write_text(readme.read_text().replace(f"{mcc:.4f} ±", "0.9999 ±"))
    assert "README.md is not as it was published" in cli("publish", "--check")[1]
    manifest.write_text(manifest.read_text().replace(before, file_digest(readme)))
    status, out, _ = cli("publish", "--check")
    assert (status, out) == (
        1,
        "Release 1: README.md and the results disagree on blobs, binary, strict.\n",
    )


@pytest.mark.usefixtures("blank_plots")
def test_release_2_after_a_reader_change(cli, tmp_path):
    Path("suite.toml").write_text(
        SUITE.replace('"nearest"', '{name="nearest", grid={noise=[0, 1]}}')
    )
    hedgerow.run("suite.toml", jobs=0)
    first = hedgerow.publish(suite="suite.toml")
    published = files(first)

    reader = tmp_path / "site" / "toys.py"
    reader.write_text(
        reader.read_text().replace("x[:, :2] += self.gap", "x[:, :2] += 1.5 * self.gap")
    )
    del sys.modules["toys"]
    status, _, err = cli("publish", "--suite", "suite.toml")
    assert (status, Path("leaderboards/release-2").exists()) == (1, False)
    assert "Stale on blobs, binary, strict: majority, nearest:noise=0.0, nearest:noise=1.0." in err

    (rerun,) = Path("results").glob("rerun-*.toml")
    hedgerow.run(rerun, jobs=0)
    second = hedgerow.publish(suite="suite.toml")
    assert (
        "Changed: nearest:noise=0.0 on blobs, binary, strict" in (second / "README.md").read_text()
    )
    assert [row["settings_tried"] for row in json.loads((second / "boards.json").read_text())] == [
        2,
        1,
    ]
    assert (files(first), hedgerow.check_releases()) == (published, [])


@pytest.mark.usefixtures("blank_plots")
def test_an_erratum_withdraws_a_row_without_altering_its_release(cli):
    run(models=["nearest", "nearest:noise=1"])
    published = files(first := hedgerow.publish())
    assert cli("publish", "--withdraw", "nearest", "--reason", "It | peeked.")[0] == 0
    assert "It \\| peeked." in Path("leaderboards/README.md").read_text()
    run(task="multiclass", out="more")
    second = hedgerow.publish("results", "more")
    rows = json.loads((second / "boards.json").read_text())
    assert [row["model"] for row in rows] == [
        "nearest:noise=1.0",
        "majority",
        "nearest",
        "majority",
    ]
    assert "Removed: nearest on blobs, binary" in (second / "README.md").read_text()
    assert files(first) == published


def test_the_pull_request_check_takes_consistent_data_and_nothing_else():
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        subprocess.run(
            ["git", "-C", "sent", *identity, *arguments], check=True, capture_output=True
        )

    def checked():
        git("add", ".")
        git("commit", "-m", "Send")
        script = Path(__file__).parents[2] / ".ci" / "submissions"
        environment = os.environ | {"HEDGEROW": str(Path(sys.executable).with_name("hedgerow"))}
        return subprocess.run(
            [script, "sent", "base"], env=environment, capture_output=True, text=True
        )

    result = run(out="sent/submissions/toys").results[0]
    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    git("tag", "base")
    Path("sent/submissions/toys/leaderboard.md").unlink()
    Path("sent/submissions/toys/submission.toml").write_text(SUBMISSION)
    Path("fits.txt").unlink()
    assert (checked().returncode, Path("fits.txt").exists()) == (0, False)

    edit(result, "sent/submissions/toys", metrics=result.metrics.model_copy(update={"mcc": 1.0}))
    assert "inconsistent" in checked().stdout
    Path("sent/submissions/toys/conftest.py").touch()
    assert "may only add" in checked().stderr


@pytest.mark.usefixtures("blank_plots")
def test_the_same_answers_without_attacks_leave_the_published_row_standing():
    run(attacks="shove")
    first = hedgerow.publish()
    run(out="again")
    assert hedgerow.publish("again") == first


@pytest.mark.usefixtures("blank_plots")
def test_a_changed_model_must_face_its_published_attacks_again(cli, tmp_path):
    run(attacks="shove")
    hedgerow.publish()
    model = tmp_path / "site" / "toys.py"
    model.write_text(model.read_text().replace("(0, self.noise,", "(0, 9 * self.noise,"))
    del sys.modules["toys"]
    run(out="again")
    status, _, err = cli("publish", "again")
    assert (status, "nearest (with attacks)" in err) == (1, True)
    hedgerow.run(*Path("again").glob("rerun-*.toml"), out="again", jobs=0)
    assert "# Robustness" in (hedgerow.publish("again") / "README.md").read_text()


@pytest.mark.usefixtures("blank_plots")
def test_an_upgrade_names_stale_recovery_rows_and_ends_once_all_is_run_again(cli, monkeypatch):
    quick = {"dataset": "blobs", "models": "nearest", "scenarios": "field:episodes=30"}
    with monkeypatch.context() as earlier:
        for module in ("jobs", "losses"):
            earlier.setattr(f"hedgerow.runner.{module}.VERSION", 1)
        hedgerow.recover(policies="never", out="old", **quick)
        hedgerow.publish("old")
    monkeypatch.setattr("hedgerow.contracts.Table.sample", True)
    run()
    status, _, err = cli("publish")
    assert (status, "Stale on" in err) == (1, False)
    assert "Stale: the recovery of never with nearest" in err
    hedgerow.recover(policies="never", **quick)
    assert "never with nearest" in (hedgerow.publish() / "README.md").read_text()


def test_recovery_boards_are_merged_and_published_with_the_rest():
    quick = {"scenarios": "field:episodes=30", "policies": "never"}
    cost = hedgerow.recover(dataset="blobs", models="nearest", **quick).results[-1].cost
    assert f"never with nearest a {cost:.2f}" in " ".join(str(hedgerow.rank()).split())
    first = hedgerow.publish()
    assert (first / "README.md").read_text().count("never with nearest") == 2
    assert len(list(first.glob("plots/recovery-*.png"))) == 1
    hedgerow.withdraw("nearest", "It peeked.")
    assert "with nearest" not in (hedgerow.publish() / "README.md").read_text()


@pytest.mark.usefixtures("blank_plots")
def test_two_tables_read_by_one_plugin_stay_two_boards():
    for name, seed in (("north", 0), ("south", 1)):
        table = hedgerow.registry.DATASETS.load("blobs")(seed=seed).load(None)
        table.frame.sink_csv(f"{name}.csv")
    both = '[{name = "table", data = "north.csv"}, {name = "table", data = "south.csv"}]'
    Path("suite.toml").write_text(SUITE.replace('["blobs"]', both))
    hedgerow.run("suite.toml", jobs=0)
    titles = {row["board"] for row in json.loads((hedgerow.publish() / "boards.json").read_text())}
    assert titles == {f"table ({name}.csv), binary, strict" for name in ("north", "south")}
    verdicts = hedgerow.verify(suite="suite.toml", dataset="table", model="nearest")
    assert [each.status for each in verdicts] == ["reproduced"] * 2


@pytest.mark.usefixtures("blank_plots")
def test_a_withdrawn_version_stays_out_and_its_fix_takes_its_place(tmp_path):
    def published():
        rows = json.loads((hedgerow.publish() / "boards.json").read_text())
        return [row["model"] for row in rows]

    def mend():
        del sys.modules["toys"]
        with (tmp_path / "site" / "toys.py").open("a") as source:
            source.write("# mended\n")
        run()

    run(seeds=1)
    assert published() == ["nearest", "majority"]
    hedgerow.withdraw("nearest", "It peeked.")
    run(seeds=2)
    assert published() == ["majority"]
    for _ in range(2):
        mend()
        assert published() == ["nearest", "majority"]


@pytest.mark.parametrize("command", ["leaderboard", "publish"])
def test_a_users_own_readme_is_never_replaced(cli, command):
    run()
    Path("README.md").write_text("mine")
    assert (cli(command, "--out", ".")[0], Path("README.md").read_text()) == (2, "mine")
