"""JAX's steps that work cell by cell, as ONNX nodes."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hedgerow.contracts import Tensor, Unsupported
from hedgerow.export.nodes import Nodes, Value

_TESTS = {"eq": "Equal", "ge": "GreaterOrEqual", "gt": "Greater", "le": "LessOrEqual", "lt": "Less"}
_NAMESAKES = "Abs Add And Ceil Cos Div Erf Exp Floor Log Min Mul Neg Not Or Pow Sign Sin Sqrt Sub"
_SAME = {op.lower(): op for op in _NAMESAKES.split()} | {"logistic": "Sigmoid", "tanh": "Tanh"}


def _cells(op: str, nodes: Nodes, *inputs: Any, **_: Any) -> Tensor:
    """Python's numbers take the type of the arrays beside them."""
    dtype = [each.dtype for each in inputs if hasattr(each, "dtype")][-1]
    values = [each if hasattr(each, "dtype") else np.array(each, dtype) for each in inputs]
    shape = np.broadcast_shapes(*(each.shape for each in values))
    test = op in (*_TESTS.values(), "IsNaN")
    return Tensor(nodes.add(op, *values), shape, np.dtype(bool) if test else dtype)


def _max(nodes: Nodes, a: Value, b: Value, **_: Any) -> Value:
    if isinstance(b, np.ndarray) and b.size == 1 and b == 0 and b.dtype == np.float32:
        return _cells("Relu", nodes, a)  # The runtime fuses this with the layer before it.
    return _cells("Max", nodes, a, b)


def _clamp(nodes: Nodes, low: Value, x: Value, high: Value, **_: Any) -> Value:
    if low.shape == high.shape == ():
        return nodes.op("Clip", x.shape, x, low, high)
    return _cells("Min", nodes, _cells("Max", nodes, x, low), high)


def _differs(nodes: Nodes, a: Value, b: Value) -> Value:
    if a is b and a.dtype.kind == "f":
        return _cells("IsNaN", nodes, a)
    return _cells("Not", nodes, _cells("Equal", nodes, a, b))


def _select(nodes: Nodes, which: Value, *cases: Value) -> Value:
    if which.dtype != bool:
        raise Unsupported("it selects among more than two cases at once")
    no, yes = (nodes.cast(each, np.int32) if each.dtype == bool else each for each in cases)
    return _cells("Where", nodes, which, yes, no)


def _log1p(nodes: Nodes, x: Value, **_: Any) -> Value:
    """ONNX has none, and log(1 + x) would lose the small times in a flow (Goldberg, 1991)."""
    rounded = _cells("Add", nodes, x, 1)
    correction = _cells("Div", nodes, x, _cells("Sub", nodes, rounded, 1))
    logarithm = _cells("Mul", nodes, _cells("Log", nodes, rounded), correction)
    return _cells("Where", nodes, _cells("Equal", nodes, rounded, 1), x, logarithm)


def _power(nodes: Nodes, x: Value, *, y: int) -> Value:
    return _cells("Mul", nodes, x, x) if y == 2 else _cells("Pow", nodes, x, y)


def _unchanged(nodes: Nodes, x: Value, **_: Any) -> Value:
    return x


RULES: dict[str, Callable[..., Value]] = {
    **{name: partial(_cells, op) for name, op in (_SAME | _TESTS).items()},
    "clamp": _clamp,
    "convert_element_type": _unchanged,  # Every result is cast to the type that JAX gives it.
    "copy": _unchanged,
    "erfc": lambda n, x, **_: _cells("Sub", n, 1, _cells("Erf", n, x)),
    "expm1": lambda n, x, **_: _cells("Sub", n, _cells("Exp", n, x), 1),
    "integer_pow": _power,
    "is_finite": lambda n, x: _cells("Less", n, _cells("Abs", n, x), math.inf),
    "log1p": _log1p,
    "max": _max,
    "ne": _differs,
    "rsqrt": lambda n, x, **_: _cells("Reciprocal", n, _cells("Sqrt", n, x)),
    "select_n": _select,
    "square": partial(_power, y=2),
    "stop_gradient": _unchanged,
}
