import json
import re

import numpy as np
import pytest
from markdown_it import MarkdownIt

import hedgerow
from hedgerow.leaderboard import document
from hedgerow.leaderboard.report import Report

pytestmark = pytest.mark.usefixtures("toys")


def run(**more):
    return hedgerow.run(**{"dataset": "blobs", "models": "nearest", "seeds": 3, "jobs": 0} | more)


def words(report):
    return " ".join(str(report).split())


def changed(result, part, **fields):
    return result.model_copy(update={part: getattr(result, part).model_copy(update=fields)})


def test_models_rank_by_mcc_with_their_spread_and_ties():
    report = run(models=["nearest:noise=0.02", "nearest"], task="multiclass")
    (board,) = report.boards
    assert [entry.mcc for entry in board.entries] == sorted(e.mcc for e in board.entries)[::-1]
    assert (board.entries[-1].label, board.ties) == ("majority", ["a", "a", "b"])
    scores = [r.metrics.mcc for r in report.results if r.plugin.label == "nearest"]
    assert f"nearest {np.mean(scores):.4f} ± {np.std(scores, ddof=1):.4f}" in words(report)
    assert "Nothing beats" not in words(report)


def test_a_board_says_when_nothing_beats_the_majority_class():
    assert "Nothing beats the majority class" in words(run(dataset="blobs:gap=0"))


def test_different_studies_never_share_a_board():
    variants = [{}, {"task": "multiclass"}, {"protocol": "random"}, {"max_rows": 300}]
    for more in [*variants, {"dataset": "blobs:seed=1"}]:
        run(seeds=1, **more)
    report = hedgerow.rank("results")
    assert [len(board.results) for board in report.boards] == [2] * 5
    assert "0.0% of test rows (0 of 120) were also in train" in words(report)
    first, other = run(seeds=1).results
    assert len(Report((first, changed(other, "study", protocol_version=1))).boards) == 2


def test_a_grids_winner_is_chosen_on_validation_rows_even_if_it_loses_on_test(tmp_path):
    (tmp_path / "grid.toml").write_text('models = [{name="nearest", grid={noise=[0, 9]}}]')
    good, poor, _ = hedgerow.run("grid.toml", dataset="blobs", seeds=1, jobs=0).results
    report = Report((changed(good, "validation", mcc=0.1), changed(poor, "validation", mcc=0.9)))
    assert good.metrics.mcc > poor.metrics.mcc
    assert [entry.label for entry in report.boards[0].entries] == ["nearest:noise=9.0"]
    assert f"{good.metrics.mcc:.4f}" not in words(report)


def test_times_from_two_machines_never_share_a_table():
    ours, theirs = run(seeds=1).results
    text = words(Report((ours, changed(theirs, "hardware", cpu="Cortex-A72"))))
    first, second = text.partition("Classes,")[0].split("Cost on ")[1:]
    assert ("nearest" in first, "majority" in first) == (True, False)
    assert ("Cortex-A72" in second, "nearest" in second) == (True, False)


def test_fewer_seeds_and_failures_are_never_silent():
    results = run(models=["nearest", "faulty:how=raise"]).results
    text = words(Report(results[1:]))
    assert "fewer than the others' 3 seeds: nearest (2)" in text
    assert "Failed (error): faulty:how=raise, seed 0, 1, 2: RuntimeError: out of ideas" in text


def test_small_and_omitted_classes_are_named(tmp_path):
    rows = [f"{i},{'ok' if i < 300 else 'flood' if i < 360 else 'rare'}" for i in range(362)]
    (tmp_path / "rows.csv").write_text(
        "\n".join(["size,label", *(r.replace(",", ".5,") for r in rows)])
    )
    text = words(run(dataset="table:label=label,benign=ok", data="rows.csv", task="multiclass"))
    assert "The class rare is omitted: it has under 10 rows." in text
    assert "flood 60 60 42 6 12*" in text


def test_the_simulated_farm_is_called_simulated():
    report = run(dataset="farm_sim", models="majority", seeds=1)
    assert "farm_sim (simulated)" in str(report)
    assert "farm_sim (simulated)" in report.markdown()
    assert report.results[0].data.simulated


def test_agreement_across_datasets_gives_ranks_drops_and_kendalls_tau(tmp_path):
    (tmp_path / "two.toml").write_text('datasets = ["blobs", "blobs:seed=1"]')
    report = hedgerow.run("two.toml", models=["nearest", "nearest:noise=3"], jobs=0)
    best = report.boards[0].entries[0]
    across = words(report).partition("Across boards")[2]
    assert f"nearest 1 ({best.mcc - best.validation_mcc:+.4f}) 1 (" in across
    assert "Board 1 1.00" in across


@pytest.mark.parametrize(
    "text",
    [
        "a|b",
        "<script>x</script>",
        "*a* _b_ __c__",
        "[a](b) ![c](d)",
        "`a` ~~b~~ &amp;",
        "# a",
        "1. a",
        "12) a",
        "- a",
        "a\\|b",
        "a #",
        "---",
    ],
)
def test_users_text_stays_text_in_markdown(text):
    blocks = [document.Heading(text), text, document.Notes([text]), document.Grid([text], [[text]])]
    tokens = (
        MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(document.markdown(blocks))
    )
    inline = [token.children for token in tokens if token.type == "inline"]
    assert [[(part.type, part.content) for part in each] for each in inline] == [
        [("text", text)]
    ] * 5


def test_control_characters_never_reach_the_terminal():
    assert not re.search("[\x1b\r]", str(run(dataset="blobs:scan=a\x1b[2Jb\rc", seeds=1)))


def test_compare_counts_the_rows_that_each_fixes_without_training(cli, tmp_path):
    results = run(models=["nearest", "nearest:noise=1.5"], task="multiclass").results
    (tmp_path / "fits.txt").unlink()
    (found,) = json.loads(cli("compare", "nearest", "nearest:noise=1.5", "--json")[1])
    for pairing, a, b in zip(found["pairings"], results[:3], results[3:6], strict=True):
        gain = len(pairing["fixed"]) - len(pairing["broken"])
        assert gain == round(120 * (a.metrics.accuracy - b.metrics.accuracy))
    total = sum(len(pairing["fixed"]) for pairing in found["pairings"])
    assert sum(each["fixed"] for each in found["classes"]) == pytest.approx(total / 3)
    assert "nearest beats majority." in cli("compare", "majority", "nearest")[1]
    assert "cannot be told apart" in cli("compare", "nearest", "nearest")[1]
    assert "Did you mean 'nearest'?" in cli("compare", "neares", "majority")[2]
    assert not (tmp_path / "fits.txt").exists()


def test_seeds_from_two_versions_of_the_harness_are_never_averaged():
    older, *newer = sorted(run().results[:3], key=lambda result: result.created)
    (board,) = Report((changed(older, "harness", source="before the fix"), *newer)).boards
    assert board.entries[0].seeds == sorted(result.seed for result in newer)
