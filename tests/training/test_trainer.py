"""The trainer, through plugins such as a contributor would write."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from scipy.special import log_softmax, softmax

from hedgerow.contracts import ContractError, Rows
from hedgerow.training import FlaxModel, keys
from hedgerow.training.flax_detector import load_weights, save_weights
from hedgerow.training.step import Program
from tests.plugins.models.examples import blobs, problem

PROBLEM, TRAIN, VALIDATION = problem(3, 4), blobs(90, 3, 4), blobs(30, 3, 4, seed=1)


class Linear(FlaxModel):
    l2: float = 0

    def module(self, inputs, outputs, rngs):
        return nnx.Linear(inputs, outputs, rngs=rngs)

    def recipe(self):
        return super().recipe().model_copy(update={"l2": self.l2})


class Ordinary(FlaxModel):
    def module(self, inputs, outputs, rngs):
        return nnx.Sequential(
            lambda x: x[:, :, None],
            nnx.Conv(1, 8, 3, rngs=rngs),
            nnx.BatchNorm(8, rngs=rngs),
            nnx.relu,
            nnx.Dropout(0.2, rngs=rngs),
            lambda x: x.reshape(len(x), -1),
            nnx.Linear(8 * inputs, outputs, rngs=rngs),
        )


class Grouped(FlaxModel):
    def module(self, inputs, outputs, rngs):
        convolution = nnx.Conv(inputs, 2 * outputs, 1, feature_group_count=2, rngs=rngs)
        return nnx.Sequential(lambda x: x[:, None], convolution, lambda x: x[:, 0, ::2])


def test_training_is_adam_on_weighted_cross_entropy_plus_kerass_l2():
    rows = TRAIN[(TRAIN.y > 0) | (np.arange(90) < 15)]
    model = Linear(epochs=5, batch_size=100, learning_rate=0.02, class_weights=True, l2=0.1)
    module = model.module(4, 3, nnx.Rngs(keys.key(0)))
    weights = np.vstack([module.kernel[...], module.bias[...]]).astype(float)
    log = model.train(module, PROBLEM, rows, rows, seed=0)

    x, own = np.column_stack([rows.x, np.ones(len(rows))]), np.eye(3)[rows.y]
    share = (1 / (3 * np.array([5, 30, 30])))[rows.y, None]
    first = second = 0
    for step, epoch in enumerate(log.epochs, 1):
        logits, kernel = x @ weights, weights * [[1], [1], [1], [1], [0]]
        loss = -(share * own * log_softmax(logits, axis=1)).sum() + 0.1 * (kernel**2).sum()
        assert epoch.loss == pytest.approx(loss, rel=1e-4)
        assert epoch.accuracy == pytest.approx((logits.argmax(axis=1) == rows.y).mean())
        gradient = x.T @ (share * (softmax(logits, axis=1) - own)) + 0.2 * kernel
        first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        weights -= 0.02 * first / (1 - 0.9**step) / (np.sqrt(second / (1 - 0.999**step)) + 1e-7)
    assert log.best_epoch == 5
    np.testing.assert_allclose(module.kernel[...], weights[:4], atol=1e-5)


def test_early_stopping_waits_for_its_patience_and_restores_the_best_weights():
    # Learning helps on these rows at first, and then overconfidence costs more than it gains.
    noisy = Rows(VALIDATION.x, np.where(np.arange(30) < 6, VALIDATION.y[::-1], VALIDATION.y))
    detector = Linear(epochs=200, patience=3, learning_rate=0.05).fit(PROBLEM, TRAIN, noisy, 0)
    log, losses = detector.log, [epoch.validation_loss for epoch in detector.log.epochs]
    assert 1 < log.best_epoch == np.argmin(losses) + 1 == len(losses) - 3
    scores = detector.predict(noisy.x).scores
    assert -np.log(scores[np.arange(30), noisy.y]).mean() == pytest.approx(min(losses), rel=1e-5)
    accuracy = (scores.argmax(axis=1) == noisy.y).mean()
    assert log.epochs[log.best_epoch - 1].validation_accuracy == accuracy


def test_every_row_is_trained_on_in_every_epoch_in_a_new_order():
    seen = []

    def record(module, batch, key):
        jax.debug.callback(lambda x: seen.append(np.array(x[:, 0])), batch.x, ordered=True)
        return batch

    class Recorded(Linear):
        def recipe(self):
            return super().recipe().model_copy(update={"transform": record})

    rows = Rows(np.arange(10, dtype=np.float32)[:, None], np.arange(10, dtype=np.int32) % 2)
    Recorded(epochs=2, batch_size=4, scaling="none").fit(problem(2, 1), rows, rows, seed=0)
    first, second = np.reshape(seen[-6:], (2, 12)).tolist()
    assert set(first) == set(second) == set(range(10))
    assert first != second


def test_a_transform_changes_what_is_learnt():
    class Contrary(Linear):
        def recipe(self):
            def flip(module, batch, key):
                return batch._replace(y=1 - batch.y)

            return super().recipe().model_copy(update={"transform": flip})

    rows = blobs(90, 2, 4)
    detector = Contrary(epochs=1, batch_size=1, learning_rate=0.1).fit(problem(2, 4), rows, rows, 0)
    assert (detector.predict(rows.x).decisions != rows.y).mean() > 0.95


def test_ordinary_layers_train_and_batch_norm_is_right_after_a_short_run():
    # So far from 0 and 1 that statistics still holding their first values would ruin the scores.
    train, validation = (Rows(rows.x * 50 + 1000, rows.y) for rows in (TRAIN, VALIDATION))
    model = Ordinary(epochs=2, batch_size=30, learning_rate=1e-4, scaling="none")
    module = model.fit(PROBLEM, train, validation, seed=0).module
    maps, norm = np.asarray(module.layers[1](train.x[:, :, None])), module.layers[2]
    assert (np.abs(norm.mean[...] - maps.mean((0, 1))) < 0.3 * maps.std((0, 1))).all()
    np.testing.assert_allclose(norm.var[...], maps.var((0, 1)), rtol=0.3)

    detector = Ordinary(learning_rate=0.02).fit(PROBLEM, TRAIN, VALIDATION, seed=0)
    assert (detector.predict(VALIDATION.x).decisions == VALIDATION.y).mean() > 0.9


@pytest.mark.parametrize(("kind", "looped"), [(Grouped, False), (Ordinary, True), (Linear, True)])
def test_steps_are_compiled_into_a_loop_unless_they_need_the_convolution_primitive(
    kind, looped, monkeypatch
):
    loops, repeat = [], Program._repeat
    monkeypatch.setattr(Program, "_repeat", lambda *given: loops.append(1) or repeat(*given))
    kind(epochs=1, learning_rate=0.123).fit(PROBLEM, TRAIN, VALIDATION, seed=0)
    assert bool(loops) == looped


def test_another_scaling_compiles_no_step(caplog):
    class Plain(FlaxModel):
        module = Linear.module

    with jax.log_compiles():
        Plain(epochs=3).fit(PROBLEM, TRAIN, VALIDATION, seed=0)
        assert "_repeat" in caplog.text
        caplog.clear()
        Plain(epochs=3, scaling="signed_log").fit(PROBLEM, TRAIN, VALIDATION, seed=0)
        assert "_repeat" not in caplog.text


def test_another_seed_or_batch_size_compiles_nothing(caplog):
    def scores(seed, sizes):
        detector = Linear(epochs=2).fit(PROBLEM, TRAIN, VALIDATION, seed)
        return np.vstack([detector.predict(blobs(size, 3, 4).x).scores for size in sizes])[0]

    with jax.log_compiles():
        first = scores(0, [1, 2])
        assert "Compiling" in caplog.text
        caplog.clear()
        second = scores(1, [1, 3, 256, 700])
        assert "Compiling" not in caplog.text
    assert (first != second).all()


def test_a_loss_that_is_not_finite_fails_the_fit():
    with pytest.raises(FloatingPointError, match="epoch 1; lower learning_rate"):
        Linear(learning_rate=1e38).fit(PROBLEM, TRAIN, VALIDATION, seed=0)


@pytest.mark.parametrize("width", [1, 2, 4])
def test_a_module_with_the_wrong_number_of_outputs_is_refused(width):
    class Wrong(FlaxModel):
        def module(self, inputs, outputs, rngs):
            return nnx.Linear(inputs, width, rngs=rngs)

    with pytest.raises(ContractError, match="a logit for each class"):
        Wrong().fit(PROBLEM, TRAIN, VALIDATION, seed=0)


def test_the_pure_logits_can_be_passed_into_compiled_code():
    detector = Linear(epochs=2).fit(PROBLEM, TRAIN, VALIDATION, seed=0)
    found = jax.jit(lambda logits, x: logits(x))(detector.pure_logits, TRAIN.x)
    np.testing.assert_allclose(found, detector.logits(TRAIN.x), atol=1e-5)


def test_weights_in_any_memory_order_are_saved_intact(tmp_path):
    saved, loaded = (nnx.Linear(3, 2, rngs=nnx.Rngs(keys.key(0))) for _ in range(2))
    saved.kernel = nnx.Param(np.arange(6, dtype=np.float32).reshape(2, 3).T)
    save_weights(saved, tmp_path)
    load_weights(loaded, tmp_path)
    assert loaded.kernel[...].tolist() == [[0, 3], [1, 4], [2, 5]]


def test_this_jax_gets_the_last_row_right():
    """jax 0.10.2 does not, which is why it is excluded."""
    x = np.zeros((32_769, 3), np.float32)
    x[:, 0] = np.arange(len(x))
    found = jax.jit(jax.vmap(lambda row: jnp.sum((jnp.eye(3) @ row) ** 2)))(x)
    np.testing.assert_allclose(found, x[:, 0] ** 2, rtol=1e-6)
