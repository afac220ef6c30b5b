import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from hedgerow.contracts import ContractError, Detector, Prediction, Problem
from hedgerow.evaluation.metrics import measure, operating_points
from hedgerow.evaluation.scoring import predict


def problem(classes):
    return Problem(
        task="binary" if classes == 2 else "multiclass",
        features=["a"],
        classes=[f"c{i}" for i in range(classes)],
        benign=[i == 0 or i == 3 for i in range(classes)],
    )


def measured(truth, decisions, classes):
    prediction = Prediction.highest(np.eye(classes)[decisions])
    return measure(problem(classes), np.array(truth), prediction, np.ones(len(truth)))


@given(st.integers(0, 9999), st.integers(2, 6), st.integers(12, 300), st.floats(-1, 3))
def test_metrics_equal_scikit_learns(seed, classes, rows, skill):
    rng = np.random.RandomState(seed)
    truth = np.append(np.arange(classes), rng.choice(classes, rows, p=rng.dirichlet([1] * classes)))
    # Rounding makes ties, which areas under curves often get wrong.
    weights = np.exp(rng.normal(skill * np.eye(classes)[truth]).round())
    prediction = Prediction.highest(weights / weights.sum(axis=1, keepdims=True))
    decisions, scores, repeats = (
        prediction.decisions,
        prediction.scores,
        rng.randint(1, 99, len(truth)),
    )
    found = measure(problem(classes), truth, prediction, repeats)

    by_class = reference.precision_recall_fscore_support(
        truth, decisions, average=None, zero_division=np.nan
    )
    macro = reference.precision_recall_fscore_support(
        truth, decisions, average="macro", zero_division=np.nan
    )
    one_hot, ranked = np.eye(classes)[truth], 1 if classes == 2 else slice(None)
    attack, alarm = (~np.isin(each, [0, 3]) for each in (truth, decisions))
    expected = {
        "accuracy": reference.accuracy_score(truth, decisions),
        "mcc": reference.matthews_corrcoef(truth, decisions),
        "kappa": reference.cohen_kappa_score(truth, decisions),
        "precision": macro[0],
        "recall": macro[1],
        "f1": macro[2],
        "roc_auc": reference.roc_auc_score(one_hot[:, ranked], scores[:, ranked]),
        "pr_auc": reference.average_precision_score(one_hot[:, ranked], scores[:, ranked]),
        "detection_rate": reference.recall_score(attack, alarm),
        "weighted_detection_rate": reference.recall_score(attack, alarm, sample_weight=repeats),
        "true_negative_rate": reference.recall_score(~attack, ~alarm),
        "false_alarm_rate": reference.recall_score(~attack, alarm),
    }
    assert found.model_dump(include=set(expected)) == pytest.approx(expected, abs=1e-7)
    each = np.array([[c.precision, c.recall, c.f1, c.rows] for c in found.classes], float)
    np.testing.assert_allclose(each.T, by_class)
    assert np.array_equal(found.confusion, reference.confusion_matrix(truth, decisions))


def test_what_is_undefined_is_none_and_every_class_stays_listed():
    found = measured([1, 1, 2, 2], [1, 1, 1, 1], classes=3)
    assert [(c.precision, c.recall, c.f1) for c in found.classes] == [
        (None, None, None),
        (0.5, 1, pytest.approx(2 / 3)),
        (None, 0, 0),
    ]
    assert (found.false_alarm_rate, found.true_negative_rate) == (None, None)


def test_a_negative_mcc_stays_negative():
    assert measured([0, 0, 1, 1], [1, 1, 0, 0], classes=2).mcc == -1


def test_mcc_survives_millions_of_rows():
    truth = np.arange(4_000_000) % 2
    decisions = np.where(np.arange(len(truth)) < 400_000, 1 - truth, truth)
    assert measured(truth, decisions, classes=2).mcc == pytest.approx(0.8)


def test_a_false_alarm_threshold_comes_from_the_validation_rows():
    validation = np.arange(1000.0)
    one, tenth = operating_points(validation, np.array([989.5, 998.5, 5, 5]), np.array([990.0, 0]))
    assert (validation > one.threshold).sum() == 10
    assert (validation > tenth.threshold).sum() == 1
    assert (one.detection_rate, one.false_alarm_rate, tenth.detection_rate) == (0.5, 0.5, 0.25)


def test_tied_scores_never_exceed_the_false_alarm_target_and_too_few_rows_give_none():
    (point,) = operating_points(np.ones(999), np.ones(5), np.ones(5))
    assert (point.target, point.detection_rate, point.false_alarm_rate) == (0.01, 0, 0)


@pytest.mark.parametrize(
    ("scores", "decisions", "message"),
    [
        ([[np.nan, np.nan]], [0], "NaN"),
        ([[3.0, -2.0]], [0], "not probabilities"),
        ([[0.2, 0.2]], [0], "not probabilities"),
        ([[1.0]], [0], "shape"),
        ([[0.5, 0.5]], [2], "decisions"),
        ([[0.5, 0.5]], [0.5], "decisions"),
    ],
)
def test_an_answer_that_breaks_the_contract_is_never_scored(scores, decisions, message):
    class Broken(Detector):
        def predict(self, x):
            return Prediction(np.array(scores), np.array(decisions))

    with pytest.raises(ContractError, match=message):
        predict(Broken(), problem(2), np.zeros((1, 1), np.float32))
