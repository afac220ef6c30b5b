"""One-dimensional convolution as matrix products, which stay fast inside a compiled loop."""

from collections.abc import Sequence
from typing import cast

import jax
import jax.numpy as jnp
from flax import nnx

from hedgerow.contracts import ANY_ROWS
from hedgerow.training.layers.sums import add_bias
from hedgerow.training.layers.winograd import TILE, winograd


class Conv(nnx.Module):
    """Keras's `Conv1D(padding="same")`, over `(position, row, channel)`."""

    def __init__(self, inputs: int, outputs: int, width: int, *, rngs: nnx.Rngs) -> None:
        glorot = nnx.initializers.glorot_uniform()
        self.kernel = nnx.Param(glorot(rngs.params(), (width, inputs, outputs)))
        self.bias = nnx.Param(jnp.zeros(outputs))

    def __call__(self, x: jax.Array) -> jax.Array:
        return _convolve(x, self.kernel[...], self.bias[...])


class ParallelConv(nnx.Module):
    """A `Conv` of each width on the same input, with their channels side by side."""

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int], *, rngs: nnx.Rngs) -> None:
        self.branches = nnx.List([Conv(inputs, outputs, width, rngs=rngs) for width in widths])

    def __call__(self, x: jax.Array) -> jax.Array:
        # Widened with zeros, the kernels are one kernel, and the outputs need no joining.
        kernels = [branch.kernel[...] for branch in self.branches]
        reach = _reach(max(map(len, kernels)))
        margins = [[a - b for a, b in zip(reach, _reach(len(k)), strict=True)] for k in kernels]
        wide = [jnp.pad(k, (m, (0, 0), (0, 0))) for k, m in zip(kernels, margins, strict=True)]
        bias = jnp.concatenate([branch.bias[...] for branch in self.branches])
        return _convolve(x, jnp.concatenate(wide, axis=-1), bias)


def _reach(width: int) -> tuple[int, int]:
    """How many positions a kernel sees before and after its own."""
    return (width - 1) // 2, width // 2


def _convolve(x: jax.Array, kernel: jax.Array, bias: jax.Array) -> jax.Array:
    (length, rows, _), (width, inputs, outputs) = x.shape, kernel.shape
    if rows == ANY_ROWS and length > 1:
        # An export is being traced, and ONNX Runtime has a fast convolution of its own.
        layout = "WNC", "WIO", "WNC"
        return jax.lax.conv_general_dilated(x, kernel, [1], "SAME", dimension_numbers=layout) + bias
    # With few channels or positions, mixing costs more than the products that it saves.
    if width == 3 and inputs >= 32 and length >= TILE and rows > 1:
        return cast(jax.Array, winograd(x, kernel, bias))
    before, after = _reach(width)
    if length == 1:
        windows, kernel = x, kernel[before]
    else:
        padded = jnp.pad(x, ((before, after), (0, 0), (0, 0)))
        windows = jnp.concatenate([padded[i : i + length] for i in range(width)], axis=-1)
    products = windows.reshape(length * rows, -1) @ kernel.reshape(-1, outputs)
    return add_bias(products, bias).reshape(length, rows, outputs)
