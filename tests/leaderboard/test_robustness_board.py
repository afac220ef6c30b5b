import csv

import numpy as np
import pytest

import hedgerow
from hedgerow.contracts import Budget
from hedgerow.leaderboard.report import Report
from hedgerow.results.measures import AttackResult
from hedgerow.results.predictions import Packed

pytestmark = pytest.mark.usefixtures("toys")


@pytest.fixture
def board():
    """Makes the report of two models, given each one's attacks on ten rows."""
    models = ["nearest", "nearest:noise=0.02"]
    results = hedgerow.run(dataset="blobs", models=models, seeds=1, jobs=0).results

    def attack(name, size, held, status="ok"):
        plugin = results[0].plugin.model_copy(update={"name": name, "label": name})
        known = {"key": name, "name": name, "plugin": plugin, "status": status}
        if status != "ok":
            return AttackResult(**known, reason="it cannot")
        return AttackResult(
            **known,
            budget=Budget(size=size),
            access={"pgd": "gradients", "hiss": "none"}.get(name, "queries"),
            rows=10,
            clean_accuracy=1,
            accuracy=len(held) / 10,
            held=Packed.of(np.isin(range(10), held), "<u2"),
        )

    def make(**attacks):
        return Report(
            tuple(
                result.model_copy(
                    update={
                        "attacks": tuple(attack(*each) for each in attacks.get(label, ())),
                        "plugin": result.plugin.model_copy(update={"label": label}),
                    }
                )
                for result, label in zip(results, ("net", "tree", "floor"), strict=True)
            )
        )

    return make


def words(report):
    return " ".join(str(report).partition("Robustness")[2].split())


def test_the_worst_case_is_taken_row_by_row_and_holds_for_larger_budgets(board):
    attacks = [("a", 0.1, range(8)), ("b", 0.1, range(2, 10)), ("a", 0.2, range(5))]
    text = words(board(net=attacks))
    assert "1 net 1.0000 0.4500 0.3000" in text
    assert "net 0.600 0.300" in text
    assert "Not attacked: tree, floor." in text


def test_having_no_gradients_is_no_advantage(board):
    net = [("pgd", 0.1, range(1)), ("query", 0.1, range(6))]
    tree = [("pgd", 0.1, None, "skipped"), ("query", 0.1, range(4))]
    text = words(board(net=net, tree=tree, floor=[("query", 0.1, range(9))]))
    assert "1 net 1.0000 0.6000 0.6000 0.1000 2 tree 1.0000 0.4000 0.4000 n/a floor" in text
    assert "Skipped pgd on tree: it cannot" in text
    assert "mislead" not in text


@pytest.mark.parametrize("status", ["skipped", "timeout"])
def test_with_no_attack_in_common_nothing_is_ranked(board, status):
    text = words(board(net=[("pgd", 0.1, range(1))], tree=[("pgd", 0.1, None, status)]))
    assert "none is ranked" in text
    assert "tree n/a n/a n/a n/a" in text


def test_a_model_is_flagged_when_queries_beat_gradients_at_the_same_budget(board):
    net = [("pgd", 0.1, range(9)), ("query", 0.1, range(6))]
    tree = [("pgd", 0.1, range(9)), ("query", 0.2, range(6)), ("hiss", 0.1, range(2))]
    text = words(board(net=net, tree=tree))
    assert text.count("gradients mislead") == 1
    assert "net: at 0.1 linf, query leaves an accuracy of 0.600 and gradient attacks 0.900" in text


def test_the_curves_reach_markdown_and_html(board, tmp_path):
    report = board(net=[("pgd", 0.1, [1]), ("query", 0.2, [2])], tree=[("query", 0.2, [])])
    report.write(tmp_path / "page")
    (plot,) = (tmp_path / "page/plots").glob("*-robustness.png")
    assert f"](plots/{plot.name})" in (tmp_path / "page/README.md").read_text()
    assert "Worst-case accuracy by budget" in (tmp_path / "page/report.html").read_text()


def test_the_score_and_the_worst_case_reach_the_csv(board):
    attacks = [("a", 0.1, range(8)), ("b", 0.1, range(2, 10)), ("a", 0.2, range(5))]
    rows = {row["model"]: row for row in csv.DictReader(board(net=attacks).csv().splitlines())}
    assert float(rows["net"]["robustness_score"]) == pytest.approx(0.45)
    assert float(rows["net"]["worst_case_accuracy"]) == pytest.approx(0.3)
    assert rows["tree"]["robustness_score"] == ""
