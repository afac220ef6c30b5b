"""The compiled part of training: one step, a run of steps, and the loss on validation rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import nnx

from hedgerow.training.recipe import Batch, Recipe
from hedgerow.training.skeleton import Arrays, Skeleton, arrays


class Lesson(NamedTuple):
    """What stays the same throughout an epoch."""

    x: jax.Array
    y: jax.Array
    class_weights: jax.Array
    batches: jax.Array
    """For each step of the epoch, the numbers of its rows."""
    key: jax.Array


class State(NamedTuple):
    """What each step changes."""

    params: Arrays
    rest: Arrays
    optimiser: Any
    step: jax.Array
    totals: jax.Array
    """Loss and accuracy, summed over this epoch's steps."""


class Program:
    """The compiled functions for one kind of module and one recipe. Seeds share them."""

    def __init__(self, skeleton: Skeleton, recipe: Recipe, steps: int) -> None:
        self._skeleton, self._recipe, self._steps = skeleton, recipe, steps
        self._optimiser = recipe.optimiser(steps)
        self.start = jax.jit(self._start)
        self.judge = jax.jit(self._judge)
        self.step = jax.jit(self._step)
        self._loop = jax.jit(self._repeat)
        self.convolves: bool | None = None

    def advance(self, state: State, lesson: Lesson, steps: int) -> State:
        """Take some steps, and wait for them."""
        if self.convolves is None:
            self.convolves = "conv_general_dilated" in str(self.step.trace(state, lesson).jaxpr)
        # A compiled loop saves a dispatch a step, but on a CPU the gradient of a convolution
        # primitive is 20 to 35 times slower inside one.
        if self.convolves:
            for _ in range(steps):
                state = self.step(state, lesson)
        else:
            state = self._loop(state, lesson, steps)
        state.step.block_until_ready()
        return state

    def _start(self, params: Arrays, rest: Arrays) -> State:
        return State(params, rest, self._optimiser.init(params), jnp.int32(0), jnp.zeros(2))

    def _repeat(self, state: State, lesson: Lesson, steps: int) -> Any:
        return jax.lax.fori_loop(0, steps, lambda _, state: self.step(state, lesson), state)

    def _step(self, state: State, lesson: Lesson) -> State:
        rows = lesson.batches[state.step % len(lesson.batches)]
        batch = Batch(lesson.x[rows], lesson.y[rows], state.step / self._steps)
        if transform := self._recipe.transform:
            key = jax.random.fold_in(lesson.key, state.step)
            batch = transform(self._skeleton.build(state.params, state.rest), batch, key)

        def objective(params: Arrays) -> tuple[jax.Array, tuple[Arrays, jax.Array]]:
            module = self._skeleton.build(params, state.rest)
            module.train()
            with _warming_up(module, state.step):
                losses, right = self._recipe.loss(module, batch)
            loss = (losses * lesson.class_weights[batch.y]).mean() + self._penalty(module)
            accuracy = 0.0 if right is None else right.mean()
            return loss, (arrays(module)[1], jnp.array([loss, accuracy]))

        gradients, (rest, figures) = jax.grad(objective, has_aux=True)(state.params)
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
def _warming_up(module: nnx.Module, step: jax.Array) -> Iterator[None]:
    """Let batch norm's momentum start at 0 and rise to the layer's own.

    At a fixed 0.99, the running statistics would still be 37% their arbitrary first values after
    100 steps, and a short run would be scored as if it had barely been trained.
    """
    layers = [node for _, node in nnx.iter_graph(module) if isinstance(node, nnx.BatchNorm)]
    before = [(layer.momentum, layer.mean[...], layer.var[...]) for layer in layers]
    for layer in layers:
        layer.momentum = 0.0
    yield
    for layer, (own, mean, var) in zip(layers, before, strict=True):
        momentum = jnp.minimum(own, step / (step + 10))
        layer.mean[...] = momentum * mean + (1 - momentum) * layer.mean[...]
        layer.var[...] = momentum * var + (1 - momentum) * layer.var[...]
