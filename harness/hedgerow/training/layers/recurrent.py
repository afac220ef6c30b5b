"""Recurrent layers, with Keras's gates, weights and first values.

Each reads `(position, row, channel)` and gives its last state. Inside, a state is laid out
`(unit, row)`, so that each gate is a block of memory.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from hedgerow.training.layers.first_values import glorot, orthogonal, zeros

State: TypeAlias = tuple[jax.Array, ...]
Step: TypeAlias = Callable[[State, jax.Array], State]


class Recurrent(nnx.Module):
    def __init__(self, inputs: int, units: int, gates: int, rngs: nnx.Rngs) -> None:
        self.units = units
        self.kernel = nnx.Param(glorot(rngs.params(), (inputs, gates * units)))
        self.recurrent_kernel = nnx.Param(orthogonal(rngs.params(), (units, gates * units)))

    @abstractmethod
    def start(self, rows: int) -> tuple[State, Step]:
        """The first state, whose first part is the output, and the step from each to the next."""

    def __call__(self, x: jax.Array) -> jax.Array:
        return _read([self], [x])


class LSTM(Recurrent):
    """Keras's `LSTM`."""

    def __init__(self, inputs: int, units: int, *, rngs: nnx.Rngs) -> None:
        super().__init__(inputs, units, 4, rngs)
        self.bias = nnx.Param(jax.device_put(np.array([0, 1, 0, 0], np.float32).repeat(units)))

    def start(self, rows: int) -> tuple[State, Step]:
        weights = jnp.vstack([self.recurrent_kernel[...], self.kernel[...], self.bias[...]])

        def step(state: State, x: jax.Array) -> State:
            return _lstm_cell(jnp.split(_affine(weights, state[0], x), 4), state[1])

        return (jnp.zeros((self.units, rows)),) * 2, step

    def __call__(self, x: jax.Array) -> jax.Array:
        if len(x) > 1:
            return super().__call__(x)
        # The state starts at zero, so a single step needs no product with the recurrent kernel.
        gates = jnp.split(x[0] @ self.kernel[...] + self.bias[...], 4, axis=1)
        return _lstm_cell(gates, jnp.zeros(()))[0]


class GRU(Recurrent):
    """Keras's `GRU`, which resets after the product with the recurrent kernel."""

    def __init__(self, inputs: int, units: int, *, rngs: nnx.Rngs) -> None:
        super().__init__(inputs, units, 3, rngs)
        self.bias = nnx.Param(zeros(None, (2, 3 * units)))

    def start(self, rows: int) -> tuple[State, Step]:
        # The two gates add the input's share to the state's. The candidate keeps them apart.
        inputs, gates = jnp.vstack([self.kernel[...], self.bias[0]]), 2 * self.units
        weights = jnp.vstack([self.recurrent_kernel[...], inputs.at[:, gates:].set(0)])
        weights = weights.at[-1].add(self.bias[1])

        def step(state: State, x: jax.Array) -> State:
            update, reset, recalled = jnp.split(_affine(weights, state[0], x), 3)
            candidate = jnp.tanh(_affine(inputs[:, gates:], x) + _sigmoid(reset) * recalled)
            return (candidate + _sigmoid(update) * (state[0] - candidate),)

        return (jnp.zeros((self.units, rows)),), step


class Bidirectional(nnx.Module):
    """The last states of two layers side by side, the second having read backwards."""

    def __init__(self, forward: Recurrent, backward: Recurrent) -> None:
        self.forward, self.backward = forward, backward

    def __call__(self, x: jax.Array) -> jax.Array:
        return _read([self.forward, self.backward], [x, x[::-1]])


def _read(layers: Sequence[Recurrent], sequences: Sequence[jax.Array]) -> jax.Array:
    """One loop for all the layers, within which XLA can give each a core."""
    first, steps = zip(*(layer.start(sequences[0].shape[1]) for layer in layers), strict=True)

    def advance(states: Sequence[State], xs: Sequence[jax.Array]) -> tuple[Sequence[State], None]:
        return tuple(step(s, x.T) for step, s, x in zip(steps, states, xs, strict=True)), None

    # Working the gates out again from the products is quicker than storing them.
    policy = jax.checkpoint_policies.dots_saveable
    last, _ = jax.lax.scan(
        jax.checkpoint(advance, policy=policy, prevent_cse=False), first, sequences
    )
    return jnp.vstack([state[0] for state in last]).T


def _affine(weights: jax.Array, *parts: jax.Array) -> jax.Array:
    """One product for several inputs and a bias, which is the last row of the weights."""
    inputs = jnp.vstack([*parts, jnp.ones(parts[0].shape[1])])
    return jnp.tensordot(weights, inputs, (0, 0))


def _sigmoid(x: jax.Array) -> jax.Array:
    """Through tanh, so that all the gates of a cell are the same kind of operation."""
    return 0.5 * jnp.tanh(0.5 * x) + 0.5


def _lstm_cell(gates: Sequence[jax.Array], cell: jax.Array) -> State:
    write, keep, candidate, read = gates
    cell = _sigmoid(keep) * cell + _sigmoid(write) * jnp.tanh(candidate)
    return _sigmoid(read) * jnp.tanh(cell), cell
