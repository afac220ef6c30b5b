"""Every built-in model passes the shipped checks, and each kind copes with far worse rows."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import softmax

import hedgerow
from hedgerow.contracts import Detector, Differentiable, Model, Problem, Rows
from hedgerow.contracts.options import unparse
from tests.plugins.models.examples import MODELS, blobs, problem, quick

NUMBERS = 6
CONSTANT, EMPTY, CATEGORY = range(NUMBERS, NUMBERS + 3)
NEURAL = [name for name, kind in MODELS.items() if hasattr(kind, "module")]
# The other networks take the same path as these, and each costs seconds to compile.
KINDS = sorted({*MODELS} - {*NEURAL} | {"dnn", "gcn", "sprout", "vae"})


@pytest.mark.parametrize("name", MODELS)
def test_it_passes_the_shipped_checks(name):
    typed = unparse(name, quick(name).model_dump(exclude_unset=True))
    assert [str(each) for each in hedgerow.check(typed) if each.status == "failed"] == []


def untidy(rows, classes, seed):
    """Separate classes, with missing cells, a constant column, an empty one and a category."""
    random, clean = np.random.default_rng(seed), blobs(rows, classes, NUMBERS, seed, apart=8)
    more = [np.full(rows, 2.0**64), np.full(rows, np.nan), random.choice([0, 1, np.nan], rows)]
    x = np.column_stack([clean.x, *more]).astype(np.float32)
    x[::20, 0] = np.nan
    x.flags.writeable = False
    return Rows(x, clean.y)


def untidy_problem(model):
    classes = 3 if "multiclass" in model.tasks else 2
    return problem(classes, NUMBERS + 3, categories={f"f{CATEGORY}": ("tcp", "udp")})


@dataclass
class Case:
    name: str
    model: Model
    problem: Problem
    train: Rows
    validation: Rows
    test: Rows
    detector: Detector


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    model = quick(request.param)
    task = untidy_problem(model)
    train, validation, test = (untidy(n, len(task.classes), n) for n in (250, 60, 300))
    detector = model.fit(task, train, validation, seed=1)
    return Case(request.param, model, task, train, validation, test, detector)


def assert_well_formed(prediction, rows, classes):
    assert (prediction.scores.dtype, prediction.scores.shape) == (np.float32, (rows, classes))
    assert (prediction.decisions.dtype, prediction.decisions.shape) == (np.int32, (rows,))
    assert (prediction.scores >= 0).all()
    np.testing.assert_allclose(prediction.scores.sum(axis=1), 1, atol=1e-5)


def test_it_tells_separate_classes_apart(case):
    prediction = case.detector.predict(case.test.x)
    assert_well_formed(prediction, len(case.test), len(case.problem.classes))
    accuracy = (prediction.decisions == case.test.y).mean()
    assert accuracy == pytest.approx(1 / 3) if case.name == "majority" else accuracy > 0.9
    assert case.detector.parameters > 0


def test_a_row_gets_the_same_answer_alone_and_in_any_batch(case):
    together = case.detector.predict(case.test.x)
    for chosen in (slice(7, 8), slice(299, 300), slice(None, None, -7), slice(0, 0)):
        apart = case.detector.predict(case.test.x[chosen])
        np.testing.assert_allclose(apart.scores, together.scores[chosen], atol=2e-5)
        np.testing.assert_array_equal(apart.decisions, together.decisions[chosen])


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_wild_values_still_get_scores(case):
    wild = np.tile(case.test.x[1], (4, 1))
    wild[:, :CATEGORY] = np.array([3e38, -3e38, np.nan, -2.1e11])[:, None]
    wild[:, CATEGORY] = 99
    assert_well_formed(case.detector.predict(wild), 4, len(case.problem.classes))


def test_a_loaded_detector_is_the_one_that_was_saved(case, tmp_path):
    case.detector.save(tmp_path)
    kinds = {path.suffix for path in tmp_path.rglob("*") if path.is_file()}
    assert kinds <= {".safetensors", ".skops", ".json"}
    saved, loaded, x = case.detector, case.model.load(case.problem, tmp_path), case.test.x
    np.testing.assert_array_equal(loaded.predict(x).scores, saved.predict(x).scores)
    np.testing.assert_array_equal(loaded.predict(x).decisions, saved.predict(x).decisions)
    assert (loaded.parameters, loaded.log) == (saved.parameters, saved.log)
    assert loaded.figures(x) == saved.figures(x)


def test_a_network_has_true_gradients_in_original_units(case):
    assert isinstance(case.detector, Differentiable) == (case.name in NEURAL)
    if case.name not in NEURAL:
        return
    x = case.test.x[:60]
    logits = case.detector.logits(x)
    np.testing.assert_allclose(softmax(logits, axis=1), case.detector.predict(x).scores, atol=1e-5)

    random = np.random.default_rng(0)
    weights = random.normal(size=logits.shape).astype(np.float32)
    gradients = case.detector.gradients(x, weights)
    assert not gradients[np.isnan(x)].any()
    assert not gradients[:, CATEGORY].any()

    step = np.zeros_like(x)
    step[:, :NUMBERS] = random.normal(0, 0.02, (len(x), NUMBERS))
    change = weights * (case.detector.logits(x + step) - case.detector.logits(x - step)) / 2
    # The median, since a few rows cross a ReLU's corner or get another neighbour.
    assert np.median(np.abs(change.sum(axis=1) / (gradients * step).sum(axis=1) - 1)) < 0.05


@pytest.mark.parametrize("name", KINDS)
def test_a_handful_of_rows_is_enough_even_with_classes_missing_from_validation(name):
    model = quick(name)
    task = untidy_problem(model)
    rows = untidy(4, len(task.classes), seed=0)
    for validation in (rows[1:2], rows[:0]):
        detector = model.fit(task, rows, validation, seed=0)
        assert_well_formed(detector.predict(rows.x), 4, len(task.classes))
