import numpy as np
import pytest

from hedgerow.contracts import InputError, Rows, Target
from hedgerow.contracts.options import build
from hedgerow.training import Preprocessor
from hedgerow.training.adversarial import boxed
from hedgerow_attacks.pgd import Pgd
from tests.plugins.attacks.targets import outcome
from tests.plugins.models.examples import MODELS, blobs, problem, quick


def test_clipping_holds_values_to_three_deviations_of_the_training_rows():
    train = np.float32([[8], [12], [np.nan]])
    clipped = Preprocessor.fit(problem(2, 1), train, "none", clip=3)
    assert clipped(np.float32([[-1e9], [5], [15], [17], [np.nan]]))[:, 0].tolist() == [
        4,
        5,
        15,
        16,
        10,
    ]


@pytest.mark.parametrize("name", ["logistic_regression", "dnn"])
def test_a_clipped_detector_is_the_one_that_is_attacked_and_saved(name, tmp_path):
    rows, model = blobs(300, 2, 4), quick(name, clip=3)
    model.fit(problem(2, 4), rows, rows, seed=0).save(tmp_path)
    detector = model.load(problem(2, 4), tmp_path)
    mean, width = rows.x.mean(axis=0), 3 * rows.x.std(axis=0)
    wild = np.random.default_rng(0).normal(0, 100, rows.x.shape).astype(np.float32)
    tamed = wild.clip(mean - width, mean + width)
    np.testing.assert_allclose(*(detector.predict(x).scores for x in (wild, tamed)), atol=1e-4)


@pytest.mark.parametrize("scaling", ["zscore", "minmax", "signed_log"])
def test_adversarial_training_has_the_attacks_unit_whatever_the_scaling(scaling):
    x = np.float32([[0, 0], [100, 1], [np.nan, 1]])
    named = problem(2, 2, categories={"f1": ("a", "b")})
    prepare = Preprocessor.fit(named, x, scaling)
    box = boxed(prepare, Rows(x, np.int32([0, 1, 1])), 0.1 * named.deviations(x)).x
    assert np.array_equal(box[:, 0], prepare(np.float32([[-5, 0], [95, 1], [np.nan, 1]])))
    assert np.array_equal(box[:, 2], prepare(np.float32([[5, 0], [105, 1], [np.nan, 1]])))


def test_adversarial_training_finds_the_one_sturdy_feature_among_many_frail_ones():
    """The example of Tsipras et al. (2019): one feature is right nine times in ten."""
    random, y = np.random.default_rng(0), np.arange(1500, dtype=np.int32) % 2
    x = random.normal(0.4 * (2 * y[:, None] - 1), size=(1500, 40)).astype(np.float32)
    x[:, 0] = y ^ (random.random(1500) < 0.1)
    rows, named = Rows(x, y), problem(2, 40)
    unit = np.tile(named.deviations(x), (300, 1))

    def attacked(**options):
        detector = quick("dnn", epochs=30, **options).fit(
            named, rows[:1000], rows[1000:1200], seed=0
        )
        return outcome(Pgd(epsilon=0.5), Target(detector, named, rows[1200:], unit, rows[:1000]))

    plain, hardened = attacked(), attacked(adversarial=0.5)
    assert plain.clean_accuracy > 0.96
    assert hardened.accuracy > 0.75 > 0.4 > plain.accuracy


@pytest.mark.parametrize("name", ["autoencoder", "gcn", "random_forest"])
def test_adversarial_training_is_refused_where_it_does_not_suit(name):
    with pytest.raises(InputError, match="adversarial"):
        build(MODELS[name], name, {"adversarial": "0.1"})
