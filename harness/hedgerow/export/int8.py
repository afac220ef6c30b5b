"""Static quantisation: each large matrix product in 8 bits, with every range fixed beforehand.

Both factors are unsigned. With signed weights, x86 processors without VNNI saturate a 16-bit sum.
Smaller tables of weights are only stored in 8 bits, and unpacked as the model loads.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import product
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from hedgerow.contracts import Matrix, Problem, Rows, Tensor, Unsupported
from hedgerow.device.bundle import Onnx
from hedgerow.device.runtime import CHUNK, INPUT, open_session
from hedgerow.export.nodes import Nodes
from hedgerow.progress import progress

FEWEST_WEIGHTS = 1024
"""A smaller layer would save less than the nodes around it cost."""
FEWEST_TO_RUN = 8192
"""A smaller dense layer takes less time in float32 than converting its inputs would."""
CALIBRATION_ROWS = 2048
VALIDATION_ROWS = 4096
COVERAGES = (1, 0.999, 0.99)
"""The share of a channel's values that its range holds. A flow's outliers can stretch it far."""
_KEPT = 1 << 22
_MIDDLE = np.array(128, np.uint8)

Outputs = Mapping[str, Tensor]


def quantised(graph: Nodes, outputs: Outputs, exact: Onnx, train: Rows, validation: Rows) -> Onnx:
    """Ranges come from training rows. Of a few rules for them, validation rows choose one."""
    layers = _layers(graph, outputs)
    if not layers and not any(_has_table(graph, node) for node in graph.nodes):
        raise Unsupported(
            f"int8 is for layers of {FEWEST_WEIGHTS:,} weights or more, and it has none"
        )
    if not layers:
        return Onnx(_rewritten(graph, {}, {}, 1).model(outputs).SerializeToString(), exact.problem)
    seen = [_inputs(graph, outputs, layers, x) for x in _calibration(exact.problem, train)]
    x = np.random.default_rng(0).permutation((validation or train).x)[:VALIDATION_ROWS]
    expected, rivals = exact.predict(x), []
    with progress("Calibrating", len(seen) * len(COVERAGES), "rule") as bar:
        for inputs, coverage in product(seen, COVERAGES):
            model = _rewritten(graph, layers, inputs, coverage).model(outputs)
            rival = Onnx(model.SerializeToString(), exact.problem)
            found = rival.predict(x)
            changed = (found.decisions != expected.decisions).sum()
            rivals.append(((changed, np.abs(found.scores - expected.scores).mean()), rival))
            bar.update()
    return min(rivals, key=lambda each: each[0])[1]


def _layers(graph: Nodes, outputs: Outputs) -> dict[str, onnx.NodeProto]:
    """By the name of its output, each product with a large constant."""
    return {
        node.output[0]: node
        for node in graph.model(outputs).graph.node
        if node.op_type in ("Conv", "Gemm", "MatMul")
        and (weights := graph.constants.get(node.input[1])) is not None
        and weights.size >= (FEWEST_WEIGHTS if node.op_type == "Conv" else FEWEST_TO_RUN)
        and weights.dtype == np.float32
        and (node.op_type == "Conv" or weights.ndim == 2)
        and all(_options(node).get(name, 1) == 1 for name in ("alpha", "beta", "group"))
        and not _options(node).get("transA")
    }


def _options(node: onnx.NodeProto) -> dict[str, Any]:
    return {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}


def _calibration(problem: Problem, train: Rows) -> Iterator[Matrix]:
    """Every class alike; and benign rows alone, since attacks lie far out for an autoencoder."""
    random, classes = np.random.default_rng(0), range(len(problem.classes))
    for kinds in (classes, [c for c in classes if problem.benign[c]]):
        if members := [np.flatnonzero(train.y == c) for c in kinds]:
            chosen = [
                random.permutation(each)[: CALIBRATION_ROWS // len(members)] for each in members
            ]
            yield train.x[np.concatenate(chosen)]


def _inputs(
    graph: Nodes, outputs: Outputs, layers: Mapping[str, onnx.NodeProto], x: Matrix
) -> dict[str, Matrix]:
    """For each weight, a sample of what it multiplies, with a column for each channel."""
    model, names = graph.model(outputs), sorted({node.input[0] for node in layers.values()})
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session, random = open_session(model.SerializeToString()), np.random.default_rng(0)
    found = defaultdict(list)
    for start in range(0, len(x), CHUNK):
        chunk = dict(zip(names, session.run(names, {INPUT: x[start : start + CHUNK]}), strict=True))
        uses = defaultdict(list)
        for node in layers.values():
            values = np.moveaxis(chunk[node.input[0]], 1 if node.op_type == "Conv" else -1, -1)
            uses[node.input[1]].append(values.reshape(-1, values.shape[-1]))
        for weights, parts in uses.items():
            values = np.concatenate(parts)
            most = max(_KEPT * CHUNK // (len(x) * values.shape[1]), CHUNK)
            found[weights].append(values[random.permutation(len(values))[:most]])
    return {weights: np.concatenate(parts) for weights, parts in found.items()}


def _rewritten(
    graph: Nodes,
    layers: Mapping[str, onnx.NodeProto],
    inputs: Mapping[str, Matrix],
    coverage: float,
) -> Nodes:
    steps = {weights: _steps(values, coverage) for weights, values in inputs.items()}
    new = deepcopy(graph)
    new.nodes = []
    for node in graph.nodes:
        if node.output[0] in layers:
            _integer_layer(new, node, *steps[node.input[1]])
        elif _has_table(graph, node):
            inputs_now = node.input[0], _packed(new, node), *node.input[2:]
            new.add(node.op_type, *inputs_now, **_options(node))
            new.nodes[-1].output[0] = node.output[0]
        else:
            new.nodes.append(node)
    return new


def _has_table(graph: Nodes, node: onnx.NodeProto) -> bool:
    """Whether it multiplies by many weights, with enough in each column to be worth a scale."""
    if node.op_type not in ("Gemm", "MatMul", "Mul"):
        return False
    table = graph.constants.get(node.input[1])
    if table is None or table.dtype != np.float32 or table.size < FEWEST_WEIGHTS:
        return False
    return bool(table.size >= 4 * table.shape[-1] and np.isfinite(table).all())


def _packed(graph: Nodes, node: onnx.NodeProto) -> str:
    table = graph.constants[node.input[1]]
    scale = np.abs(table).reshape(-1, table.shape[-1]).max(axis=0).clip(1e-30) / np.float32(127)
    whole = np.round(table / scale).astype(np.int8)
    return graph.add("Mul", graph.add("Cast", whole, to=onnx.TensorProto.FLOAT), scale)


def _steps(values: Matrix, coverage: float) -> tuple[Matrix, NDArray[np.uint8]]:
    """The size of a step for each channel, and the integer that stands for zero."""
    reach = np.quantile(np.abs(values), coverage, axis=0)
    # A channel that is nearly always 0, such as a rare category's, must still be heard.
    reach = np.maximum(reach, np.median(reach[reach > 0]) if reach.any() else 1)
    signed = bool((values < 0).any())
    return (reach / (127 if signed else 255)).astype(np.float32), np.array(128 * signed, np.uint8)


def _integer_layer(
    graph: Nodes, node: onnx.NodeProto, step: Matrix, zero: NDArray[np.uint8]
) -> None:
    x, name, *bias = node.input
    weights, options, convolved = graph.constants[name], _options(node), node.op_type == "Conv"
    # From here on, the weights are (outputs, inputs, ...), with the inputs' steps inside.
    weights = weights if convolved or options.get("transB") else weights.T
    channels = (-1, *[1] * (weights.ndim - 2))
    weights = weights * step.reshape(channels)
    scale = np.abs(weights).reshape(len(weights), -1).max(axis=1).clip(1e-30) / np.float32(127)
    whole = (np.round(weights / scale.reshape(*channels, 1)) + _MIDDLE).astype(np.uint8)

    y = graph.add("Div", x, step.reshape(channels))
    y = graph.add("QuantizeLinear", y, np.array(1, np.float32), zero)
    if convolved:
        y = graph.add("ConvInteger", y, whole, zero, _MIDDLE, **options)
    else:
        y = graph.add("MatMulInteger", y, whole.T, zero, _MIDDLE)
    y = graph.add("Mul", graph.add("Cast", y, to=onnx.TensorProto.FLOAT), scale.reshape(channels))
    for each in filter(None, bias):
        graph.add("Add", y, graph.constants[each].reshape(channels) if convolved else each)
    graph.nodes[-1].output[0] = node.output[0]
