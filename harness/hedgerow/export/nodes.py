"""An ONNX graph under construction."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from hedgerow.contracts import ANY_ROWS, Tensor, Unsupported
from hedgerow.device.runtime import INPUT

OPSETS = {"": 17, "ai.onnx.ml": 3}
IR_VERSION = 8
"""With these opsets, what ONNX Runtime has read since 1.13. A gateway's may be years old."""

Value: TypeAlias = Tensor | NDArray[Any]
Shape: TypeAlias = Sequence[int]


class Nodes:
    """Names are short and constants are shared, since a small model's graph is much of its size."""

    def __init__(self, features: int) -> None:
        self.x = Tensor(INPUT, (ANY_ROWS, features), np.dtype(np.float32))
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, NDArray[Any]] = {}
        self._names: dict[object, str] = {}
        self._count = 0

    def fresh(self) -> str:
        self._count += 1
        return f"t{self._count}"

    def name(self, value: Value | str) -> str:
        if isinstance(value, str | Tensor):
            return value if isinstance(value, str) else value.name
        key = value.dtype.str, value.shape, value.tobytes()
        if key not in self._names:
            self._names[key] = self.fresh()
            self.constants[self._names[key]] = value
        return self._names[key]

    def add(self, op: str, *inputs: Value | str, **attributes: Any) -> str:
        """Append a node, and give the name of its output."""
        names, output = [self.name(each) for each in inputs], self.fresh()
        self.nodes.append(helper.make_node(op, names, [output], **attributes))
        return output

    def op(self, op: str, shape: Shape, *inputs: Value, **attributes: Any) -> Tensor:
        """Append a node whose output has the type of its first input."""
        return Tensor(self.add(op, *inputs, **attributes), tuple(shape), inputs[0].dtype)

    def cast(self, x: Value, dtype: Any) -> Value:
        if x.dtype == dtype:
            return x
        if not isinstance(x, Tensor):
            return x.astype(dtype)
        return Tensor(self.add("Cast", x, to=_type(dtype)), x.shape, np.dtype(dtype))

    def reshape(self, x: Value, shape: Shape) -> Value:
        if x.shape == tuple(shape):
            return x
        if not isinstance(x, Tensor):
            return x.reshape(shape)
        sizes = [-1 if varies(size) else size for size in shape]
        if sizes.count(-1) > 1:
            raise Unsupported("it compares the rows of a batch with one another")
        return self.op("Reshape", shape, x, ints(sizes))

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        if list(order) == sorted(order):
            return x
        if not isinstance(x, Tensor):
            return x.transpose(order)
        return self.op("Transpose", [x.shape[axis] for axis in order], x, perm=list(order))

    def expand(self, x: Value, shape: Shape) -> Value:
        """Broadcast to a shape, which may hold the number of rows."""
        if x.shape == tuple(shape):
            return x
        sizes: Value | str = ints([size // ANY_ROWS if varies(size) else size for size in shape])
        if any(map(varies, shape)):
            rows = self.add("Shape", self.x, end=1)
            factors = self.add("Where", np.array([varies(n) for n in shape]), rows, ints([1]))
            sizes = self.add("Mul", sizes, factors)
        elif not isinstance(x, Tensor):
            return np.broadcast_to(x, tuple(shape))
        return Tensor(self.add("Expand", x, sizes), tuple(shape), x.dtype)

    def model(self, outputs: Mapping[str, Tensor]) -> onnx.ModelProto:
        """With only the nodes and constants that the outputs need."""
        ends = [helper.make_node("Identity", [t.name], [name]) for name, t in outputs.items()]
        needed, kept = set(outputs), []
        for node in reversed([*self.nodes, *ends]):
            if needed.intersection(node.output):
                needed.update(node.input)
                kept.append(node)
        graph = helper.make_graph(
            kept[::-1],
            "detector",
            [_declared(INPUT, self.x)],
            [_declared(name, tensor) for name, tensor in outputs.items()],
            [
                numpy_helper.from_array(v, name)
                for name, v in self.constants.items()
                if name in needed
            ],
        )
        _without_ends(graph, ends)
        opsets = [helper.make_opsetid(*each) for each in OPSETS.items()]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="hedgerow"
        )


def _without_ends(graph: onnx.GraphProto, ends: Sequence[onnx.NodeProto]) -> None:
    """Let nodes write the outputs themselves, which saves the runtime a copy."""
    for end in ends:
        (old,), (new,) = end.input, end.output
        if end in graph.node and any(old in node.output for node in graph.node):
            graph.node.remove(end)
            for names in (each for node in graph.node for each in (node.input, node.output)):
                names[:] = [new if name == old else name for name in names]


def varies(size: int) -> bool:
    """Whether an axis grows with the number of rows."""
    return size > 0 and size % ANY_ROWS == 0


def ints(values: Any) -> NDArray[np.int64]:
    return np.array(values, np.int64)


def _type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _declared(name: str, tensor: Tensor) -> onnx.ValueInfoProto:
    shape = ["rows" if n == ANY_ROWS else None if varies(n) else n for n in tensor.shape]
    return helper.make_tensor_value_info(name, _type(tensor.dtype), shape)
