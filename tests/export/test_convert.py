"""An export gives the detector's answers, or it fails."""

from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import onnx
import pytest
from flax import nnx

from hedgerow.contracts import Detector, JobFailed, Prediction, Rows, Unsupported
from hedgerow.device.runtime import open_session
from hedgerow.export import trees
from hedgerow.export.convert import converted
from hedgerow.export.graph import Writer
from hedgerow.export.training_rows import made_up, spreads
from hedgerow.training import FlaxDetector, Preprocessor
from tests.plugins.models.examples import MODELS, blobs, problem

FEATURES = 6
SMALL = {"trees": 5, "epochs": 1, "hidden_nodes": 8, "nodes": 50, "band": (0.2, 0.8)}
REFUSED = {"knn", "naive_bayes"}
TREES = ["decision_tree", "extra_trees", "gradient_boosting", "lightgbm", "random_forest"]


def split(classes):
    """Overlapping classes, with a category in the last column."""

    def rows(count, seed):
        each = blobs(count, classes, FEATURES, seed, apart=1)
        each.x[:, -1] = np.random.default_rng(seed).integers(3, size=count)
        return each

    kinds = problem(classes, FEATURES, categories={f"f{FEATURES - 1}": ("a", "b", "c", "unseen")})
    return SimpleNamespace(
        problem=kinds, train=rows(240, 0), validation=rows(90, 1), test=rows(300, 2)
    )


def fitted(name, parts, **options):
    cls = MODELS[name]
    model = cls(**{key: v for key, v in SMALL.items() if key in cls.model_fields} | options)
    return model.fit(parts.problem, parts.train, parts.validation, 0)


def untrained(name, parts):
    """A network of random arrays, which spares compiling a trainer."""
    model, random = MODELS[name](), np.random.default_rng(0)
    preprocessor = Preprocessor.fit(parts.problem, parts.train.x, model.scaling)
    sizes = len(preprocessor.sources), len(parts.problem.classes)
    graph, state = nnx.split(nnx.eval_shape(lambda: model.module(*sizes, nnx.Rngs(0))))

    def filled(a):
        if a.dtype != np.float32:
            return np.uint32(0) if a.dtype == np.uint32 else jax.random.key(0)
        spread = np.prod(a.shape[:-1]) ** -0.5
        made = (
            random.normal(0, spread, a.shape) if a.ndim > 1 else random.uniform(0.1, 0.5, a.shape)
        )
        return np.asarray(made, "f4")

    module = nnx.merge(graph, jax.tree.map(filled, state))
    return FlaxDetector(preprocessor, module, None, {})


def odd_rows(x):
    """A missing cell, a value far beyond the training rows, and a category never seen."""
    x = x[:40].copy()
    x[:10, 0], x[10:15, 1], x[15:20, 2], x[20:30, -1], x[30:, -1] = np.nan, 3e38, -np.inf, 3, np.nan
    return x


def assert_alike(detector, exported, x, tolerance=1e-4):
    expected, found = detector.predict(x), exported.predict(x)
    assert found.scores == pytest.approx(expected.scores, abs=tolerance)
    assert np.array_equal(found.decisions, expected.decisions)


@pytest.mark.parametrize(
    ("name", "classes"),
    [(name, 2) for name in (*TREES, "logistic_regression", "isolation_forest", "hybrid", "gcn")]
    + [(name, 4) for name in (*TREES, "logistic_regression", "hierarchical", "majority")],
)
def test_fitted_models_export_with_their_preprocessing(name, classes):
    parts = split(classes)
    detector = fitted(name, parts)
    (exported,) = converted(detector, parts, int8=False)
    assert_alike(detector, exported, parts.test.x)
    assert detector.keeps_rows == (name == "gcn")
    if name != "gcn":  # From far away, every node is as near as rounding can tell.
        assert_alike(detector, exported, odd_rows(parts.test.x))


@pytest.mark.parametrize("name", ["ficnet", "bilstm", "gru", "transformer", "cnn", "vae"])
def test_each_kind_of_network_exports(name):
    parts = split(2 if name == "vae" else 3)
    detector = untrained(name, parts)
    (exported,) = converted(detector, parts, int8=False)
    assert_alike(detector, exported, parts.test.x)
    assert exported.predict(parts.test.x[3:4]).scores == pytest.approx(
        detector.predict(parts.test.x).scores[3:4], abs=1e-4
    )


@pytest.mark.parametrize("name", sorted(REFUSED))
def test_other_estimators_are_refused_with_the_reason(name):
    parts = split(2)
    with pytest.raises(Unsupported, match="is neither linear nor"):
        converted(fitted(name, parts), parts, int8=False)


@pytest.mark.parametrize("scaling", ["none", "zscore", "minmax", "signed_log"])
def test_every_scaling_is_exported_to_the_last_digits_even_of_tiny_values(scaling):
    parts = split(2)
    x = parts.train.x * np.array([1, 1e-9, 1e12, 1, 0, 1], "f4")
    preprocessor = Preprocessor.fit(parts.problem, x, scaling)
    x = np.vstack([x, odd_rows(x)])
    assert traced(preprocessor, x) == pytest.approx(preprocessor(x), rel=1e-5, abs=1e-5)


def on_the_thresholds(exported, x):
    """A row on each threshold of the trees, and rows a float32 step to either side."""
    (node,) = (n for n in onnx.load_from_string(exported.model).graph.node if "Tree" in n.op_type)
    found = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    columns, values = np.array(found["nodes_featureids"]), np.array(found["nodes_values"], "f4")
    columns, values = columns[columns < FEATURES - 1], values[columns < FEATURES - 1]
    rows = []
    for shift in range(8):
        for edge in (np.nextafter(values, -np.inf), values, np.nextafter(values, np.inf)):
            rows.append(np.resize(np.roll(x, shift, axis=0), (len(values), FEATURES)))
            rows[-1][np.arange(len(values)), columns] = edge
    return np.vstack(rows)


@pytest.mark.parametrize("name", [*TREES, "isolation_forest"])
def test_trees_agree_on_a_threshold_and_one_step_either_side(name):
    parts = split(2)
    detector = fitted(name, parts)
    (exported,) = converted(detector, parts, int8=False)
    assert_alike(detector, exported, on_the_thresholds(exported, parts.test.x), 1e-6)


def test_thresholds_rounded_to_the_nearest_are_caught_by_the_agreement_check(monkeypatch):
    parts = split(2)
    detector = fitted("gradient_boosting", parts)
    x = on_the_thresholds(converted(detector, parts, int8=False)[0], parts.test.x)
    parts.test = Rows(x, np.zeros(len(x), np.int32))
    monkeypatch.setattr(trees, "_rounded_down", lambda values: values.astype(np.float32))
    with pytest.raises(JobFailed, match="disagrees with the detector on"):
        converted(detector, parts, int8=False)


def test_an_export_with_the_right_scores_but_another_rule_for_deciding_fails():
    class Wary(Detector):
        def predict(self, x):
            scores = inner.predict(x).scores
            return Prediction(scores, (scores[:, 1] > 0.1).astype(np.int32))

        def onnx(self, graph, x):
            return inner.onnx(graph, x)

    parts = split(2)
    inner = fitted("logistic_regression", parts)
    with pytest.raises(JobFailed, match="disagrees"):
        converted(Wary(), parts, int8=False)


def test_the_model_is_valid_and_asks_no_more_than_an_old_runtime_has():
    parts = split(2)
    for detector, int8 in (
        (fitted("random_forest", parts), False),
        (untrained("vae", parts), True),
    ):
        model = onnx.load_from_string(converted(detector, parts, int8)[-1].model)
        onnx.checker.check_model(model, full_check=True)
        # The limits of ONNX Runtime 1.13, from its table of compatibility.
        assert model.ir_version <= 8
        assert {each.domain: each.version for each in model.opset_import} == {
            "": 17,
            "ai.onnx.ml": 3,
        }


def traced(function, x):
    graph = Writer(x.shape[1])
    model = graph.model({"y": graph.trace(function, graph.x)})
    return open_session(model.SerializeToString()).run(None, {"rows": x})[0]


CONV = nnx.Conv(1, 4, (2,), strides=2, bias_init=jax.random.normal, rngs=nnx.Rngs(0))
SQUARE = nnx.Conv(1, 3, (2, 2), bias_init=jax.random.normal, rngs=nnx.Rngs(0))
TABLE = np.arange(12, dtype="f4").reshape(4, 3)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: nnx.gelu(x) + nnx.gelu(x, approximate=False) + nnx.elu(x) + nnx.silu(x),
        lambda x: nnx.softplus(x) + nnx.leaky_relu(x) + jnp.clip(x, -1, 1) ** 3,
        lambda x: nnx.log_softmax(x) + x.std(axis=1, keepdims=True) - x.min(axis=1)[:, None],
        lambda x: nnx.max_pool(2 - nnx.tanh(CONV(x[:, :, None])) * 3, (2,), padding="SAME"),
        lambda x: nnx.avg_pool(SQUARE(x.reshape(-1, 2, 3, 1)), (2, 2)),
        lambda x: (SQUARE(x.reshape(-1, 2, 3, 1)) * np.arange(3.0) - 1).mean(axis=(1, 2)),
        lambda x: CONV(x[:, :, None]) * np.arange(3.0)[:, None] + x[:, :1, None],
        lambda x: jnp.einsum("rab,cb->rca", x.reshape(-1, 2, 3), TABLE),
        lambda x: jnp.asarray(TABLE)[(x > 0).astype(jnp.int32) * 2 - 1],
        lambda x: x[:, ::-1][:, 1::2] + x[:, np.array([4, 0, -1])] + jnp.ones((len(x), 3)),
        lambda x: jax.lax.scan(lambda h, now: (h / 2 + now, h), jnp.zeros(len(x)), x.T)[1].T,
    ],
)
def test_the_steps_of_outside_modules_are_written_as_jax_computes_them(function):
    x = blobs(7, 2, 6, apart=0).x
    assert traced(function, x) == pytest.approx(np.asarray(jax.jit(function)(x)), abs=1e-5)


@pytest.mark.parametrize(
    ("function", "reason"),
    [(lambda x: x - x.mean(axis=0), "other rows of its batch"), (jnp.sort, "JAX's sort")],
)
def test_a_step_that_cannot_be_written_is_named(function, reason):
    with pytest.raises(Unsupported, match=reason):
        traced(function, blobs(7, 2, 6).x)


@pytest.mark.parametrize("name", ["autoencoder", "ficnet"])
def test_int8_is_small_close_and_the_same_for_a_row_in_any_batch(name):
    parts = split(2)
    exact, small = converted(untrained(name, parts), parts, int8=True)
    x = parts.test.x
    alone = np.vstack([small.predict(row).scores for row in x[:20, None]])
    beside_outliers = small.predict(np.vstack([x[:20], 1000 * x[:20]])).scores[:20]
    assert beside_outliers == pytest.approx(alone, abs=1e-5)
    assert np.abs(small.predict(x).scores - exact.predict(x).scores).mean() < 0.01
    assert len(small.model) < 0.4 * len(exact.model)

    # Signed weights would saturate on x86 without VNNI.
    graph = onnx.load_from_string(small.model).graph
    types = {each.name: each.data_type for each in graph.initializer}
    products = [node for node in graph.node if node.op_type.endswith("Integer")]
    assert {types[name] for node in products for name in node.input[1:]} == {onnx.TensorProto.UINT8}


def test_int8_sees_no_test_row_and_is_refused_for_trees():
    parts = split(2)
    detector = untrained("autoencoder", parts)
    before = converted(detector, parts, int8=True)[1].model
    parts.test.x[:] *= 3
    assert converted(detector, parts, int8=True)[1].model == before
    with pytest.raises(Unsupported, match="int8 is for layers"):
        converted(fitted("decision_tree", parts), parts, int8=True)


def test_sample_rows_are_like_their_class_but_none_is_a_real_row():
    train = blobs(301, 3, 8, apart=20)
    train.x[train.y == 1], train.y[-1], train.x[-1] = 20, 3, 777
    x = made_up(problem(4, 8), train)
    assert not {row.tobytes() for row in x} & {row.tobytes() for row in train.x}
    assert np.ptp(x, axis=1).max() < 10
    assert set(np.round(x.mean(axis=1) / 20)) == {0, 1, 2}


def test_quantiles_pass_over_missing_cells():
    x = np.column_stack([np.arange(1002.0), np.full(1002, np.nan)]).astype("f4")
    x[-1] = np.nan
    found = spreads(problem(2, 2), Rows(x, (np.arange(1002) > 100).astype(np.int32)))
    assert found["f0"].quantiles == (0, 1, 10, 50, 250, 500, 750, 950, 990, 999, 1000)
    assert found["f0"].benign_quantiles[-1] == 100
    assert (found["f1"].missing, found["f1"].quantiles) == (1, ())
