from fractions import Fraction

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import LinearSVC

from hedgerow.contracts import Rows, Unsupported
from hedgerow.training import EstimatorModel
from tests.plugins.models.examples import MODELS, blobs, problem


class Forest(EstimatorModel):
    def estimator(self, seed):
        return RandomForestClassifier(10, min_samples_leaf=3, n_jobs=-1, random_state=seed)


class Margins(EstimatorModel):
    def estimator(self, seed):
        return LinearSVC(random_state=seed)


def test_a_forest_scores_and_counts_as_scikit_learn_does():
    train, test = blobs(200, 3, 4, apart=1), blobs(50, 3, 4, seed=1, apart=1)
    detector = Forest().fit(problem(3, 4), train, train, seed=5)
    plain = Forest().estimator(5).fit(train.x, train.y)
    np.testing.assert_allclose(detector.predict(test.x).scores, plain.predict_proba(test.x), 1e-6)
    assert detector.parameters == sum(2 * tree.get_n_leaves() - 1 for tree in plain)


@pytest.mark.parametrize("classes", [2, 3])
def test_an_estimator_without_probabilities_keeps_its_decisions(classes):
    rows = blobs(90, classes, 4, apart=1)
    detector = Margins().fit(problem(classes, 4), rows, rows, seed=0)
    expected = Margins().estimator(0).fit(rows.x, rows.y).predict(rows.x)
    np.testing.assert_array_equal(detector.predict(rows.x).decisions, expected)


def test_a_category_has_one_importance_however_many_columns_it_takes():
    noise = blobs(300, 3, 1, apart=0)
    rows = Rows(np.column_stack([noise.x, noise.y]).astype(np.float32), noise.y)
    detector = Forest().fit(problem(3, 2, categories={"f1": ("a", "b", "c")}), rows, rows, seed=0)
    assert detector.importances() == pytest.approx([0, 1], abs=0.05)


def test_a_saved_file_that_names_a_foreign_type_is_refused(tmp_path):
    rows = blobs(20, 2, 2)
    detector = Margins().fit(problem(2, 2), rows, rows, seed=0)
    detector.estimator.extra = Fraction
    detector.save(tmp_path)
    with pytest.raises(Unsupported, match=r"fractions\.Fraction"):
        Margins().load(problem(2, 2), tmp_path)


@pytest.mark.filterwarnings("error::FutureWarning")
def test_c_is_the_inverse_of_the_penalty_in_every_version_of_scikit_learn():
    rows = blobs(90, 2, 4, apart=1)
    model = MODELS["logistic_regression"](c=0.05, scaling="none")
    detector = model.fit(problem(2, 4), rows, rows, seed=0)
    # At the optimum, the penalty's gradient cancels the loss's.
    pull = (rows.y - detector.predict(rows.x).scores[:, 1]) @ rows.x
    np.testing.assert_allclose(detector.estimator.coef_[0], 0.05 * pull, rtol=0.01)
