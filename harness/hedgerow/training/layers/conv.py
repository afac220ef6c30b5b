"""One-dimensional convolution as matrix products, which stay fast inside a compiled loop."""

from collections.abc import Sequence
from typing import Any, cast

import jax
import jax.numpy as jnp
from flax import nnx

from hedgerow.contracts import ANY_ROWS
from hedgerow.training.layers.first_values import glorot, zeros
from hedgerow.training.layers.sums import add_bias
from hedgerow.training.layers.winograd import TILE, winograd

_PRIMITIVE = jax.lax.conv_general_dilated


class Conv(nnx.Module):
    """Keras's `Conv1D(padding="same")`, over `(position, row, channel)`."""

    def __init__(self, inputs: int, outputs: int, width: int, *, rngs: nnx.Rngs) -> None:
        self.kernel = nnx.Param(glorot(rngs.params(), (width, inputs, outputs)))
        self.bias = nnx.Param(zeros(None, (outputs,)))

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
    (length, rows, _), (width, inputs, _) = x.shape, kernel.shape
    if rows == ANY_ROWS and length > 1:
        # An export is being traced, and ONNX Runtime has a fast convolution of its own.
        layout = "WNC", "WIO", "WNC"
        return _PRIMITIVE(x, kernel, [1], "SAME", dimension_numbers=layout) + bias
    # With few channels or positions, mixing costs more than the products that it saves.
    if width == 3 and inputs >= 32 and length >= TILE and rows > 1:
        return cast(jax.Array, winograd(x, kernel, bias))
    before, after = _reach(width)
    if length == 1:
        return _products([x], kernel[before], bias)
    padded = jnp.pad(x, ((before, after), (0, 0), (0, 0)))
    return _products([padded[i : i + length] for i in range(width)], kernel, bias)


def _products(taps: Sequence[jax.Array], kernel: jax.Array, bias: jax.Array) -> jax.Array:
    """One matrix product, of the input as each of the kernel's taps sees it."""
    *places, inputs = taps[0].shape
    kernel = kernel.reshape(-1, len(bias))
    if inputs == 1:
        products = _outer_products(jnp.stack([tap.ravel() for tap in taps]), kernel)
    else:
        products = jnp.concatenate(taps, axis=-1).reshape(-1, len(kernel)) @ kernel
    return add_bias(products, bias).reshape(*places, -1)


@jax.custom_vjp
def _outer_products(taps: jax.Array, kernel: jax.Array) -> Any:
    """`taps.T @ kernel`. With so few terms, a plain sum is several times quicker."""
    return sum(tap[:, None] * weights for tap, weights in zip(taps, kernel, strict=True))


_outer_products.defvjp(
    lambda *given: (_outer_products(*given), given),
    lambda given, dy: ((dy @ given[1].T).T, given[0] @ dy),
)


def speed_up(module: nnx.Module) -> None:
    """Have each `nnx.Conv` in the module take matrix products too, where it can."""
    for _, node in nnx.iter_graph(module):
        if isinstance(node, nnx.Conv) and node.conv_general_dilated is _PRIMITIVE:
            node.conv_general_dilated = _in_place_of_the_primitive


def _in_place_of_the_primitive(
    x: jax.Array, kernel: jax.Array, strides: Sequence[int], padding: Any, **options: Any
) -> jax.Array:
    """Over `(row, position, channel)`, as `nnx.Conv` calls it."""
    plain = options["feature_group_count"] == 1 and set(options["lhs_dilation"]) == {1}
    if not plain or x.ndim != 3 or x.dtype != jnp.float32 or len(x) == ANY_ROWS:
        return _PRIMITIVE(x, kernel, strides, padding, **options)
    (stride,), (gap,), width = strides, options["rhs_dilation"], len(kernel)
    span, bias = (width - 1) * gap + 1, jnp.zeros(kernel.shape[-1])
    if isinstance(padding, str):
        padding = jax.lax.padtype_to_pads(x.shape[1:2], [span], strides, padding)
    ((before, after),) = padding
    if (stride, gap, (before, after)) == (1, 1, _reach(width)):
        return _convolve(x.swapaxes(0, 1), kernel, bias).swapaxes(0, 1)
    padded = jax.lax.pad(x, 0.0, [(0, 0, 0), (before, after, 0), (0, 0, 0)])
    starts = padded.shape[1] - span + 1
    taps = [jax.lax.slice_in_dim(padded, i, i + starts, stride, 1) for i in range(0, span, gap)]
    return _products(taps, kernel, bias)
