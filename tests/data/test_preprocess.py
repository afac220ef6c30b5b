import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from hedgerow.contracts import Problem
from hedgerow.data.preprocess import Preprocessor

SCALINGS = ["none", "zscore", "minmax", "signed_log"]
NAN = np.nan
HOSTILE = np.array(
    [
        [-2.1e11, 2.0**64, 3e38, 0.1, NAN, 1e-44],
        [20, 0, -3e38, 0.1, NAN, 0],
        [32, 5, 3e38, 0.1, NAN, 0],
    ],
    np.float32,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def fit(x, scaling, **categories):
    features = tuple("abcdef"[: x.shape[1]])
    problem = Problem(
        task="binary", features=features, classes=("n", "y"), benign=(True, False), **categories
    )
    return Preprocessor.fit(problem, x, scaling)


def signed_log(x):
    return np.sign(x) * np.log1p(np.abs(x))


@pytest.mark.parametrize(
    ("scaling", "first", "scaler"),
    [
        ("zscore", np.asarray, StandardScaler()),
        ("minmax", np.asarray, MinMaxScaler()),
        ("signed_log", signed_log, StandardScaler()),
    ],
)
def test_it_agrees_with_scikit_learn_on_new_rows(scaling, first, scaler):
    random = np.random.default_rng(0)
    train, test = (random.standard_cauchy((2, 200, 4)) * [1, 1e3, 1e-3, 1e9]).astype(np.float32)
    train[::7, 1] = test[::5, :2] = NAN
    imputer = SimpleImputer(strategy="median").fit(train.astype(float))
    scaler.fit(first(imputer.transform(train.astype(float))))
    expected = scaler.transform(first(imputer.transform(test.astype(float))))
    np.testing.assert_allclose(fit(train, scaling)(test), expected, rtol=1e-4, atol=1e-5)


def test_without_scaling_the_numbers_keep_every_bit():
    x = HOSTILE[:, [0, 1, 3]]
    np.testing.assert_array_equal(fit(x, "none")(x), x)


def test_each_category_of_the_training_rows_gets_a_column_and_any_other_gets_zeros():
    train = np.array([[0, 5], [2, 6], [NAN, 7]], np.float32)
    preprocessor = fit(train, "none", categories={"a": ("tcp", "icmp", "udp")})
    test = np.array([[0, 1], [2, 1], [1, 1], [NAN, NAN]], np.float32)
    assert preprocessor(test).tolist() == [[1, 1, 0], [1, 0, 1], [1, 0, 0], [6, 0, 0]]
    assert preprocessor.sources.tolist() == [1, 0, 0]


def test_a_table_of_categories_alone_works(tmp_path):
    x = np.array([[0], [1]], np.float32)
    fit(x, "zscore", categories={"a": ("on", "off")}).save(tmp_path)
    assert Preprocessor.load(tmp_path)(x).tolist() == [[1, 0], [0, 1]]


def test_extreme_columns_are_scaled_and_constant_or_empty_ones_become_zero():
    scaled = fit(HOSTILE, "zscore")(HOSTILE)
    np.testing.assert_allclose(scaled[:, :3].std(axis=0), 1, rtol=1e-5)
    np.testing.assert_allclose(scaled[:, 3:], 0, atol=1e-30)


@given(*[arrays(np.float32, (4, 3), elements=st.floats(width=32))] * 2, st.sampled_from(SCALINGS))
def test_whatever_goes_in_comes_out_finite(train, test, scaling):
    result = fit(train, scaling)(test)
    assert result.dtype == np.float32
    assert np.isfinite(result).all()


@pytest.mark.parametrize("scaling", SCALINGS)
def test_jax_and_a_saved_copy_give_what_numpy_gives(scaling, tmp_path):
    train = np.column_stack([HOSTILE[:, :5], [0, 1, NAN]]).astype(np.float32)
    preprocessor = fit(train, scaling, categories={"f": ("tcp", "udp")})
    test = np.vstack([train, np.full(6, 3e38), np.full(6, NAN)], dtype=np.float32)
    expected = preprocessor(test)
    np.testing.assert_allclose(jax.jit(lambda x: preprocessor(x))(test), expected, 1e-5, 1e-5)
    preprocessor.save(tmp_path)
    np.testing.assert_array_equal(Preprocessor.load(tmp_path)(test), expected)


def test_the_signed_log_has_a_gradient_at_zero():
    train = np.array([[0], [np.e**4 - 1]], np.float32)  # Logs of 0 and 4 deviate by 2.
    preprocessor = fit(train, "signed_log")
    assert jax.grad(lambda x: preprocessor(x).sum())(jnp.zeros((1, 1))) == pytest.approx(0.5)
