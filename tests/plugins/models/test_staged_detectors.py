"""The two detectors that hold others: the hybrid and the hierarchical one."""

import numpy as np
import pytest
from pydantic import ValidationError

from hedgerow.contracts import Detector, Prediction
from hedgerow_models.hierarchical import Stages, families
from hedgerow_models.hybrid import Hybrid
from tests.plugins.models.examples import blobs, problem, quick


def test_the_hybrid_hands_over_the_band_and_its_edges_and_nothing_else():
    task, (train, validation, test) = problem(2, 5), (blobs(200, 2, 5, s, 0.7) for s in range(3))
    hybrid = quick("hybrid").fit(task, train, validation, 0)
    forest = quick("random_forest").fit(task, train, validation, 0).predict(test.x)
    autoencoder = quick("autoencoder", batch_size=None, learning_rate=1e-3)
    second = autoencoder.fit(task, train, validation, 0).predict(test.x)

    votes = np.round(forest.scores[:, 1] * 20)
    assert {7, 13} <= set(votes)
    unsure = (votes >= 7) & (votes <= 13)
    answer = hybrid.predict(test.x)
    assert (answer.decisions != forest.decisions).any()
    assert (answer.decisions == np.where(unsure, second.decisions, forest.decisions)).all()
    assert (answer.scores[~unsure] == forest.scores[~unsure]).all()
    assert (np.abs(answer.scores[unsure] - 0.5) <= 0.15).all()
    assert hybrid.figures(test.x)["handed_over"] == unsure.mean()


@pytest.mark.parametrize("band", [(0.7, 0.3), (-0.1, 0.5), (0.5,)])
def test_an_impossible_band_is_refused(band):
    with pytest.raises(ValidationError):
        Hybrid(band=band)


def test_families_come_from_the_dataset_or_else_are_benign_and_attack():
    assert families(problem(4, 1)) == [[0], [1, 2, 3]]
    named = problem(5, 1, families={"c1": "flood", "c3": "flood"})
    assert families(named) == [[0], [1, 3], [2], [4]]
    two_benign = named.model_copy(update={"benign": (True, False, False, False, True)})
    assert families(two_benign) == [[0, 4], [1, 3], [2]]


class Fixed(Detector):
    def __init__(self, *scores):
        self.scores = scores

    def predict(self, x):
        return Prediction.highest(np.tile(self.scores, (len(x), 1)))


def test_the_family_is_decided_first_even_if_another_class_scores_highest():
    stages = Stages([[1], [0, 2]], [Fixed(0.4, 0.6), Fixed(1.0), Fixed(0.45, 0.55)])
    answer = stages.predict(np.zeros((1, 3)))
    np.testing.assert_allclose(answer.scores, [[0.27, 0.4, 0.33]], rtol=1e-6)
    assert answer.decisions.tolist() == [2]
