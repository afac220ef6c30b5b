"""Two lanes must take the step that one would."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from hedgerow.training import BatchNorm, Dense, Dropout, FlaxModel, on_all_cores, plan
from hedgerow.training.cost import Cost
from tests.plugins.models.examples import blobs, problem

PROBLEM, ROWS = problem(3, 4), blobs(96, 3, 4, apart=1)


@pytest.fixture
def always_worth_it(monkeypatch):
    monkeypatch.setattr(plan, "LONG", 0)
    monkeypatch.setattr(plan, "MERGING", 0)


class Normed(FlaxModel):
    def module(self, inputs, outputs, rngs):
        return nnx.Sequential(
            Dense(inputs, 8, rngs=rngs),
            nnx.tanh,
            BatchNorm(8, rngs=rngs),
            Dense(8, 8, rngs=rngs),
            nnx.tanh,
            nnx.BatchNorm(8, rngs=rngs),
            Dense(8, outputs, rngs=rngs),
        )

    def recipe(self):
        return super().recipe().model_copy(update={"l2": 0.01})


def uses_lanes(module, recipe, rows=8):
    return plan.Plan.of(module, recipe, Cost.of(module, (4,)), rows).lanes


def test_lanes_learn_what_the_whole_batch_would(request):
    model = Normed(epochs=2, batch_size=8, learning_rate=0.01, class_weights=True)
    whole = model.fit(PROBLEM, ROWS[:90], ROWS, seed=0)
    assert not uses_lanes(whole.module, model.recipe())
    request.getfixturevalue("always_worth_it")
    halved = model.fit(PROBLEM, ROWS[:90], ROWS, seed=0)
    assert uses_lanes(halved.module, model.recipe())
    np.testing.assert_allclose(halved.logits(ROWS.x), whole.logits(ROWS.x), atol=1e-3)
    for ours, expected in zip(halved.log.epochs, whole.log.epochs, strict=True):
        assert dict(ours) == pytest.approx(dict(expected), rel=1e-4)


@pytest.mark.usefixtures("always_worth_it")
def test_each_lane_and_step_drops_other_cells_and_a_seed_repeats_them():
    masks = []

    def record(x):
        jax.debug.callback(lambda x: masks.append(np.packbits(np.array(x) == 0).tobytes()), x)
        return x

    class Dropping(FlaxModel):
        def module(self, inputs, outputs, rngs):
            first, last = Dense(inputs, 32, rngs=rngs), Dense(32, outputs, rngs=rngs)
            return nnx.Sequential(first, Dropout(0.5, rngs=rngs), record, last)

    def drawn():
        masks.clear()
        Dropping(epochs=1, batch_size=8).fit(PROBLEM, ROWS, ROWS, seed=0)
        return {mask for mask in masks if any(mask)}

    first = drawn()
    assert len(first) == 2 * 12
    assert drawn() == first


@pytest.mark.usefixtures("always_worth_it")
def test_what_might_mix_rows_keeps_the_whole_batch():
    module, recipe = nnx.Linear(4, 3, rngs=nnx.Rngs(0)), Normed().recipe()
    assert uses_lanes(module, recipe)
    assert not uses_lanes(module, recipe, rows=7)
    for part in ("loss", "transform"):
        assert not uses_lanes(module, recipe.model_copy(update={part: lambda *_: None}))
    module.seen = nnx.BatchStat(jnp.zeros(4))
    assert not uses_lanes(module, recipe)


def test_chunks_come_back_in_order_from_any_number_of_cores():
    x = np.arange(1001)
    for cores in (1, 2, 4):
        assert on_all_cores(np.negative, x, size=16, cores=cores).tolist() == (-x).tolist()


def test_an_error_in_any_chunk_is_raised():
    def fragile(rows):
        return 1 // int(rows[0] - 32) * rows

    with pytest.raises(ZeroDivisionError):
        on_all_cores(fragile, np.arange(100), size=16, cores=2)
