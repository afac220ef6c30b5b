"""The compiled part of training: one step, a run of steps, and the loss on validation rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from hedgerow.training import lanes
from hedgerow.training.compiler import compiled
from hedgerow.training.plan import Plan
from hedgerow.training.recipe import Batch, Recipe
from hedgerow.training.skeleton import Arrays, Skeleton, arrays

T = TypeVar("T")


class Lesson(NamedTuple):
    """What stays the same throughout an epoch."""

    x: Any
    y: Any
    class_weights: Any
    batches: Any
    """For each step of the epoch, the numbers of its rows."""
    key: jax.Array


class State(NamedTuple):
    """What each step changes."""

    params: Arrays
    rest: Arrays
    optimiser: Any
    step: Any
    totals: Any
    """Loss and accuracy, summed over this epoch's steps."""


class Program:
    """The compiled functions for one kind of module and one recipe. Seeds share them."""

    def __init__(self, skeleton: Skeleton, recipe: Recipe, steps: int, plan: Plan) -> None:
        self._skeleton, self._recipe, self._steps, self._plan = skeleton, recipe, steps, plan
        self._optimiser = recipe.optimiser(steps)
        self._first = jax.jit(self._optimiser.init)
        self.judge = compiled(self._judge)
        take = self._repeat if plan.looped else self._step
        self._take = compiled(lanes.in_every_lane(take) if plan.lanes else take, plan.threads)

    def start(self, params: Arrays, rest: Arrays) -> State:
        state = State(params, rest, self._first(params), np.int32(0), np.zeros(2, np.float32))
        return self.placed(state)

    def placed(self, arrays: T) -> T:
        """Where the steps need them."""
        return cast(T, lanes.spread(arrays) if self._plan.lanes else jax.device_put(arrays))

    def weights(self, state: State) -> Any:
        """What `Skeleton.build` and `judge` take."""
        weights = state.params, state.rest
        return lanes.collected(weights) if self._plan.lanes else weights

    def advance(self, state: State, lesson: Lesson, steps: int) -> State:
        """Take some steps, and wait for them. Taking none compiles them."""
        if self._plan.looped:
            state = self._take(state, lesson, steps)
        elif not steps:
            self._take(state, lesson)
        else:
            for _ in range(steps):
                state = self._take(state, lesson)
                if self._plan.lanes:  # Queued steps could hold the threads that a lane waits for.
                    state.step.block_until_ready()
        state.step.block_until_ready()
        return state

    def _repeat(self, state: State, lesson: Lesson, steps: int) -> Any:
        return jax.lax.fori_loop(0, steps, lambda _, state: self._step(state, lesson), state)

    def _step(self, state: State, lesson: Lesson) -> State:
        rows, rest, key = lesson.batches[state.step % len(lesson.batches)], state.rest, lesson.key
        if self._plan.lanes:
            rows, (rest, key) = lanes.own_rows(rows), lanes.own_keys((rest, key))
        batch = Batch(lesson.x[rows], lesson.y[rows], state.step / self._steps)
        if transform := self._recipe.transform:
            key = jax.random.fold_in(key, state.step)
            batch = transform(self._skeleton.build(state.params, rest), batch, key)

        def objective(params: Arrays) -> tuple[jax.Array, tuple[Arrays, jax.Array]]:
            module = self._skeleton.build(params, rest)
            module.train()
            with _normalising(module, state.step, lanes.AXIS if self._plan.lanes else None):
                losses, right = self._recipe.loss(module, batch)
            loss = (losses * lesson.class_weights[batch.y]).mean() + self._penalty(module)
            accuracy = 0.0 if right is None else right.mean()
            return loss, (arrays(module)[1], jnp.array([loss, accuracy]))

        gradients, (rest, figures) = jax.grad(objective, has_aux=True)(state.params)
        if self._plan.lanes:
            gradients, figures = lanes.mean((gradients, figures))
            rest = lanes.shared_keys(state.rest, rest)
        updates, optimiser = self._optimiser.update(gradients, state.optimiser, state.params)
        params = optax.apply_updates(state.params, updates)
        return State(params, rest, optimiser, state.step + 1, state.totals + figures)

    def _judge(
        self, params: Arrays, rest: Arrays, class_weights: jax.Array, x: jax.Array, y: jax.Array
    ) -> tuple[jax.Array, jax.Array | None]:
        module = self._skeleton.build(params, rest)
        losses, right = self._recipe.loss(module, Batch(x, y, jnp.float32(1)))
        return losses * class_weights[y] + self._penalty(module), right

    def _penalty(self, module: nnx.Module) -> Any:
        if not self._recipe.l2:
            return 0.0
        kernels = jax.tree.leaves(nnx.state(module, nnx.All(nnx.Param, nnx.PathContains("kernel"))))
        return self._recipe.l2 * sum(jnp.sum(kernel**2) for kernel in kernels)


@contextmanager
def _normalising(module: nnx.Module, step: jax.Array, axis: str | None) -> Iterator[None]:
    """Let batch norm see every lane, and its momentum start at 0 and rise to the layer's own.

    At a fixed 0.99, the running statistics would still be 37% their arbitrary first values after
    100 steps, and a short run would be scored as if it had barely been trained.
    """
    layers = [node for _, node in nnx.iter_graph(module) if isinstance(node, nnx.BatchNorm)]
    before = [(layer.momentum, layer.mean[...], layer.var[...]) for layer in layers]
    for layer in layers:
        layer.momentum, layer.axis_name = 0.0, axis or layer.axis_name
    yield
    for layer, (own, mean, var) in zip(layers, before, strict=True):
        momentum = jnp.minimum(own, step / (step + 10))
        layer.mean[...] = momentum * mean + (1 - momentum) * layer.mean[...]
        layer.var[...] = momentum * var + (1 - momentum) * layer.var[...]
