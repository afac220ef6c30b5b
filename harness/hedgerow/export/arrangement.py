"""JAX's steps that move, multiply or reduce whole axes, as ONNX nodes."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, product
from math import prod
from typing import Any

import numpy as np
from onnx import helper

from hedgerow.contracts import Tensor, Unsupported
from hedgerow.export.nodes import Nodes, Shape, Value, ints, varies


def _reshape(nodes: Nodes, shape: Shape, x: Value, **options: Any) -> Value:
    return nodes.reshape(nodes.transpose(x, options["dimensions"] or ()), shape)


def _cut(nodes: Nodes, shape: Shape, x: Value, starts: Any, steps: Any = None) -> Value:
    """The block of the given shape that begins at `starts`."""
    steps = steps or [1] * len(shape)
    axes = [axis for axis, size in enumerate(shape) if size != x.shape[axis]]
    _within_rows(x, axes)
    bounds = [(starts[a], starts[a] + shape[a] * steps[a], a, steps[a]) for a in axes]
    return nodes.op("Slice", shape, x, *map(ints, zip(*bounds, strict=True))) if axes else x


def _dynamic_slice(nodes: Nodes, shape: Shape, x: Value, *starts: Any, **_: Any) -> Value:
    if any(isinstance(start, Tensor) for start in starts):
        raise Unsupported("it cuts an array at a place that depends on the row")
    return _cut(nodes, shape, x, np.clip(starts, 0, np.subtract(x.shape, shape)))


def _split(nodes: Nodes, _: Shape, x: Value, *, sizes: Shape, axis: int) -> list[Value]:
    return [
        _cut(nodes, (*x.shape[:axis], size, *x.shape[axis + 1 :]), x, {axis: end - size})
        for size, end in zip(sizes, accumulate(sizes), strict=True)
    ]


def _stack(nodes: Nodes, shape: Shape, *parts: Value, axis: int) -> Value:
    one = (*shape[:axis], 1, *shape[axis + 1 :])
    return nodes.op("Concat", shape, *(nodes.reshape(part, one) for part in parts), axis=axis)


def _unstack(nodes: Nodes, shape: Shape, x: Value, *, axis: int) -> list[Value]:
    _within_rows(x, [axis])
    return [nodes.op("Gather", shape, x, ints(i), axis=axis) for i in range(x.shape[axis])]


def _reverse(nodes: Nodes, shape: Shape, x: Value, *, dimensions: Sequence[int]) -> Value:
    _within_rows(x, dimensions)
    for axis in dimensions:
        x = nodes.op("Gather", shape, x, ints(range(shape[axis]))[::-1], axis=axis)
    return x


def _pad(nodes: Nodes, shape: Shape, x: Value, fill: Value, *, padding_config: Any) -> Value:
    before, after, between = zip(*padding_config, strict=True)
    if any(between):
        raise Unsupported("it pads between the cells of an array")
    return nodes.op("Pad", shape, x, ints([*before, *after]), fill)


def _gather(nodes: Nodes, shape: Shape, x: Value, places: Value, **options: Any) -> Value:
    """Only as `take` and indexing use it: whole slices along one axis."""
    numbers, (axis, *more) = options["dimension_numbers"], options["dimension_numbers"][2]
    whole = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    if more or numbers.operand_batching_dims or tuple(options["slice_sizes"]) != whole:
        raise Unsupported("it indexes an array along several axes at once")
    _within_rows(x, [axis])
    places = nodes.reshape(places, places.shape[:-1])
    taken = (*x.shape[:axis], *places.shape, *x.shape[axis + 1 :])
    picked = [each for each in range(len(shape)) if each not in numbers.offset_dims]
    order = [*numbers.offset_dims[:axis], *picked, *numbers.offset_dims[axis:]]
    found = nodes.op("Gather", taken, x, places, axis=axis)
    ordered = nodes.reshape(found, [shape[a] for a in order])
    return nodes.transpose(ordered, np.argsort(order).tolist())


def _product(nodes: Nodes, shape: Shape, a: Value, b: Value, **options: Any) -> Value:
    (a_summed, b_summed), (a_batch, b_batch) = options["dimension_numbers"]
    a_free = [axis for axis in range(len(a.shape)) if axis not in (*a_summed, *a_batch)]
    b_free = [axis for axis in range(len(b.shape)) if axis not in (*b_summed, *b_batch)]
    batch = [a.shape[axis] for axis in a_batch]
    m, k = (prod(a.shape[axis] for axis in axes) for axes in (a_free, a_summed))
    n = prod(b.shape[axis] for axis in b_free)
    a = nodes.reshape(nodes.transpose(a, [*a_batch, *a_free, *a_summed]), [*batch, m, k])
    b = nodes.reshape(nodes.transpose(b, [*b_batch, *b_summed, *b_free]), [*batch, k, n])
    return nodes.reshape(nodes.op("MatMul", [*batch, m, n], a, b), shape)


def _pool(op: str, fill: float, nodes: Nodes, shape: Shape, x: Value, **options: Any) -> Value:
    if {*options["base_dilation"], *options["window_dilation"]} != {1}:
        raise Unsupported("it pools over dilated windows")
    margins = [(*pair, 0) for pair in options["padding"]]
    padded = [size + sum(margin) for size, margin in zip(x.shape, margins, strict=True)]
    x = _pad(nodes, padded, x, np.array(fill, x.dtype), padding_config=margins)
    starts = product(*map(range, options["window_dimensions"]))
    cuts = (_cut(nodes, shape, x, start, options["window_strides"]) for start in starts)
    return nodes.op(op, shape, *cuts)


def _reduce(op: str, nodes: Nodes, shape: Shape, x: Value, *, axes: Any, **_: Any) -> Value:
    _within_rows(x, axes)
    if not axes:
        return x
    if op == "ReduceSum":
        return nodes.op(op, shape, x, ints(axes), keepdims=0)
    return nodes.op(op, shape, x, axes=axes, keepdims=0)


def _place(op: str, nodes: Nodes, shape: Shape, x: Value, *, axes: Any, index_dtype: Any) -> Value:
    _within_rows(x, axes)
    place = Tensor(nodes.add(op, x, axis=axes[0], keepdims=0), tuple(shape), np.dtype(np.int64))
    return nodes.cast(place, index_dtype)


def _top(nodes: Nodes, shape: Shape, x: Value, *, k: int, axis: int = -1, **_: Any) -> list[Value]:
    _within_rows(x, [axis])
    values = Tensor(nodes.fresh(), tuple(shape), x.dtype)
    places = Tensor(nodes.fresh(), tuple(shape), np.dtype(np.int64))
    inputs = [nodes.name(x), nodes.name(ints([k]))]
    nodes.nodes.append(helper.make_node("TopK", inputs, [values.name, places.name], axis=axis))
    return [values, nodes.cast(places, np.int32)]


def _within_rows(x: Value, axes: Sequence[int]) -> None:
    if any(varies(x.shape[axis]) for axis in axes):
        raise Unsupported("a row's answer depends on the other rows of its batch")


RULES: dict[str, Callable[..., Any]] = {
    "argmax": partial(_place, "ArgMax"),
    "argmin": partial(_place, "ArgMin"),
    "concatenate": lambda n, shape, *parts, dimension: n.op(
        "Concat", shape, *parts, axis=dimension
    ),
    "dot_general": _product,
    "dynamic_slice": _dynamic_slice,
    "gather": _gather,
    "pad": _pad,
    "reduce_max": partial(_reduce, "ReduceMax"),
    "reduce_min": partial(_reduce, "ReduceMin"),
    "reduce_sum": partial(_reduce, "ReduceSum"),
    "reduce_window_max": partial(_pool, "Max", -np.inf),
    "reduce_window_sum": partial(_pool, "Sum", 0),
    "reshape": _reshape,
    "rev": _reverse,
    "slice": lambda n, shape, x, **o: _cut(n, shape, x, o["start_indices"], o["strides"]),
    "split": _split,
    "squeeze": lambda n, shape, x, **_: n.reshape(x, shape),
    "stack": _stack,
    "top_k": _top,
    "transpose": lambda n, shape, x, permutation: n.transpose(x, permutation),
    "unstack": _unstack,
}
