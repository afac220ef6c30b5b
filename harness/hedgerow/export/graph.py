"""The graph that a detector's `onnx` method writes into."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
import onnx
from onnx import compose, numpy_helper, version_converter

from hedgerow.contracts import ANY_ROWS, ContractError, Detector, Problem, Tensor, Unsupported
from hedgerow.device.runtime import OUTPUTS, open_session
from hedgerow.export import tracing, trees
from hedgerow.export.nodes import OPSETS, Nodes


class Writer(Nodes):
    """Implements `hedgerow.contracts.Graph`."""

    def trace(self, function: Callable[..., Any], *inputs: Tensor) -> Any:
        return tracing.trace(self, function, inputs)

    def softmax(self, logits: Tensor) -> Tensor:
        return self.op("Softmax", logits.shape, logits)

    def highest(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        return scores, self.trace(lambda scores: scores.argmax(axis=1), scores)

    def estimator(self, estimator: Any, x: Tensor) -> Tensor:
        kind, classes = type(estimator).__name__, len(getattr(estimator, "classes_", ()))
        columns = 1 if classes == 2 else classes
        match kind:
            case "DecisionTreeClassifier" | "ExtraTreesClassifier" | "RandomForestClassifier":
                votes = trees.summed(self, list(trees.voters(estimator)), classes, x)
                shares: Tensor = self.trace(lambda v: v / v.sum(axis=1, keepdims=True), votes)
                return shares
            case "IsolationForest":
                depths = trees.summed(self, list(trees.isolators(estimator)), 1, x)
                usual = len(estimator.estimators_) * trees.expected_depth(estimator.max_samples_)
                strangeness: Tensor = self.trace(lambda d: 2 ** (-d[:, 0] / usual), depths)
                return strangeness
            case "HistGradientBoostingClassifier":
                sums = trees.summed(self, list(trees.histogram_rounds(estimator)), columns, x)
                margins = self.trace(lambda sums: sums + estimator._baseline_prediction, sums)
            case "LGBMClassifier":
                rounds = trees.lightgbm_rounds(estimator.booster_.dump_model())
                margins = trees.summed(self, list(rounds), columns, x)
            case _ if hasattr(estimator, "coef_"):
                margins = self.trace(lambda x: x @ estimator.coef_.T + estimator.intercept_, x)
            case _:
                raise Unsupported(f"{kind} is neither linear nor a kind of tree that export knows")
        if margins.shape[1] == 1:
            margins = self.trace(lambda margins: jnp.pad(margins, ((0, 0), (1, 0))), margins)
        return self.softmax(margins)

    def embed(self, model: bytes, x: Tensor) -> tuple[Tensor, ...]:
        session = open_session(model)
        given = session.get_inputs()[0].name
        answers = session.run(None, {given: np.zeros((2, *x.shape[1:]), x.dtype)})
        try:
            converted = version_converter.convert_version(onnx.load_from_string(model), OPSETS[""])
        except RuntimeError:
            raise Unsupported(f"its ONNX cannot be written in opset {OPSETS['']}") from None
        prefix = f"{self.fresh()}/"
        graph = compose.add_prefix_graph(converted.graph, prefix)
        if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
            raise Unsupported("its ONNX has a loop or a branch")
        self.nodes += [onnx.helper.make_node("Identity", [x.name], [prefix + given]), *graph.node]
        self.constants |= {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        return tuple(
            Tensor(output.name, (ANY_ROWS, *answer.shape[1:]), answer.dtype)
            for output, answer in zip(graph.output, answers, strict=True)
        )


def written(detector: Detector, problem: Problem) -> tuple[Nodes, dict[str, Tensor]]:
    """The detector's graph, and its outputs by name."""
    graph = Writer(len(problem.features))
    scores, decisions = detector.onnx(graph, graph.x)
    if (scores.shape, decisions.shape) != ((ANY_ROWS, len(problem.classes)), (ANY_ROWS,)):
        raise ContractError(
            "`onnx` must give a score for each class, and one decision, for each row"
        )
    outputs: Any = graph.cast(scores, np.float32), graph.cast(decisions, np.int32)
    return graph, dict(zip(OUTPUTS, outputs, strict=True))
