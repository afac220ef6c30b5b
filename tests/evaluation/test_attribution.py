from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats
from statsmodels.stats.multitest import multipletests

import hedgerow
from hedgerow.contracts import Problem, Rows
from hedgerow.evaluation import attribution
from hedgerow.registry import MODELS


class Linear:
    weights = np.array([[0, 2.0], [0, -1.0], [0, 0.0]])

    def logits(self, x):
        return np.nan_to_num(x) @ self.weights

    def gradients(self, x, weights):
        return weights @ self.weights.T


def test_integrated_gradients_match_the_closed_form_even_for_an_outlier():
    x = np.array([[1, 0.5, 9], [900, 40, 1], [1, np.nan, 1]], np.float32)
    start = np.where(np.isnan(x), x, 0)
    found = attribution.integrated_gradients(Linear(), Rows(x, np.ones(3, np.int32)), start)
    terms = np.nan_to_num(x) * Linear.weights[:, 1]
    total = terms.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(
        found.values, terms / total * (special.expit(total) - 0.5), atol=0.005
    )


def test_integrated_gradients_sum_to_the_change_in_a_networks_output():
    rng = np.random.RandomState(0)
    x = rng.lognormal(3, 1.5, (600, 6)).astype(np.float32)
    rows = Rows(x, np.digitize(x[:, 0] / x[:, 1], [0.5, 2]).astype(np.int32))
    problem = Problem(task="multiclass", features=[*"abcdef"], classes=[*"xyz"], benign=[1, 0, 0])
    detector = MODELS.load("dnn")(epochs=8).fit(problem, rows[:500], rows[500:], 0)
    test = rows[500:540]
    start = attribution.average_row(problem, rows[:500], test.x)
    change = (detector.predict(test.x).scores - detector.predict(start).scores)[range(40), test.y]
    found = attribution.integrated_gradients(detector, test, start)
    assert np.abs(change).max() > 0.2
    np.testing.assert_allclose(found.values.sum(axis=1), change, atol=attribution.TOLERANCE)


def test_separations_rank_by_effect_with_corrected_p_values():
    rng = np.random.RandomState(0)
    a, b = rng.normal([0, 0.3, -9, 0], [1, 1, 1, 0], (80, 4)), rng.normal(0, [1, 1, 1, 0], (90, 4))
    found = attribution.separations(a, b)
    expected = multipletests(stats.mannwhitneyu(a[:, :3], b[:, :3]).pvalue, method="holm")[1]
    assert (found[0].feature, found[0].effect, len(found)) == (2, -1, 3)
    assert [each.p for each in found] == pytest.approx([expected[each.feature] for each in found])


def test_centroid_similarity_is_the_cosine_in_z_scores():
    y = np.arange(300) % 3
    x = np.random.RandomState(0).normal(np.array([[1, 1], [1, 2], [-3, 0]])[y]) * [1, 1000]
    first, second = (stats.zscore(x)[y == c].mean(axis=0) for c in (0, 1))
    expected = first @ second / np.linalg.norm(first) / np.linalg.norm(second)
    assert attribution.centroid_similarity(x, y, 0, 1) == pytest.approx(expected)


def test_explain_finds_the_features_that_matter_and_reuses_the_detector(toys):
    blobs = {"dataset": "blobs:scan=$a^{$", "task": "multiclass"}
    hedgerow.run(models="nearest", seeds=1, jobs=0, **blobs)
    models = ["nearest", "random_forest:trees=10", "dnn:epochs=10"]
    nearest, forest, network = hedgerow.explain(models=models, **blobs)
    assert len(Path("fits.txt").read_text().splitlines()) == 1
    for weights in (
        nearest.importance,
        forest.importance,
        forest.own_importance,
        network.importance,
    ):
        assert set(sorted(weights, key=weights.get)[-2:]) == {"x0", "x1"}
    assert (nearest.method, network.method) == ("permutation", "integrated_gradients")
    assert max(network.by_class["flood"], key=network.by_class["flood"].get) == "x0"
    pair = next(each for each in nearest.confusions if each.classes == ("flood", "normal"))
    assert (pair.separators[0].feature, pair.separators[0].effect > 0.8) == ("x0", True)
    assert {p.name for p in network.folder.iterdir()} == {
        "README.md",
        "importance.png",
        "by-class.png",
    }


def test_explain_draws_an_autoencoders_precision_recall_curve(toys):
    (found,) = hedgerow.explain(dataset="blobs", models="autoencoder:epochs=2")
    assert (found.folder / "precision-recall.png").read_bytes().startswith(b"\x89PNG")
