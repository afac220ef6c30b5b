"""The trees of scikit-learn and LightGBM, as one ONNX node that sums their leaves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.contracts import ANY_ROWS, Tensor, Unsupported
from hedgerow.export.nodes import Nodes


@dataclass(frozen=True)
class Tree:
    """An entry for each node, the root first. A value up to the threshold goes left."""

    feature: NDArray[Any]
    threshold: NDArray[Any]
    left: NDArray[Any]
    """At a leaf, 0 or less."""
    right: NDArray[Any]
    values: NDArray[Any]
    """What each leaf adds to each output, counted from `first_output`."""
    first_output: int = 0


def summed(nodes: Nodes, trees: Sequence[Tree], outputs: int, x: Tensor) -> Tensor:
    def joined(part: Any) -> NDArray[Any]:
        return np.concatenate([part(tree) for tree in trees])

    branch = joined(lambda tree: tree.left > 0)
    owner = np.repeat(np.arange(len(trees)), [len(tree.left) for tree in trees])
    number = joined(lambda tree: np.arange(len(tree.left)))
    values = joined(lambda tree: tree.values).astype(np.float32)
    written = (values != 0) & ~branch[:, None]
    written[np.flatnonzero(~branch)[0], 0] = True  # ONNX refuses an empty list.
    leaf, column = np.nonzero(written)
    attributes = {
        "nodes_treeids": owner,
        "nodes_nodeids": number,
        "nodes_modes": np.where(branch, "BRANCH_LEQ", "LEAF"),
        "nodes_featureids": branch * joined(lambda tree: tree.feature),
        "nodes_values": _rounded_down(np.where(branch, joined(lambda tree: tree.threshold), 0)),
        "nodes_truenodeids": branch * joined(lambda tree: tree.left),
        "nodes_falsenodeids": branch * joined(lambda tree: tree.right),
        "target_treeids": owner[leaf],
        "target_nodeids": number[leaf],
        "target_ids": column + np.array([tree.first_output for tree in trees])[owner[leaf]],
        "target_weights": values[leaf, column],
    }
    lists = {name: array.tolist() for name, array in attributes.items()}
    shape = ANY_ROWS, outputs
    return nodes.op(
        "TreeEnsembleRegressor", shape, x, domain="ai.onnx.ml", n_targets=outputs, **lists
    )


def _rounded_down(thresholds: NDArray[np.float64]) -> NDArray[np.float32]:
    """Rounded to the nearest, a threshold would send the float32 just above it the wrong way."""
    largest = np.finfo(np.float32).max
    nearest = thresholds.clip(-largest, largest).astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, -largest), nearest)


def voters(forest: Any) -> Iterator[Tree]:
    """A decision tree or a forest. Each leaf holds its classes' shares."""
    for tree in (member.tree_ for member in getattr(forest, "estimators_", [forest])):
        left, right = tree.children_left, tree.children_right
        yield Tree(tree.feature, tree.threshold, left, right, tree.value[:, 0])


def isolators(forest: Any) -> Iterator[Tree]:
    """An isolation forest. Each leaf holds its depth, and what more its rows would have needed."""
    for member, features in zip(forest.estimators_, forest.estimators_features_, strict=True):
        tree, feature = member.tree_, member.tree_.feature.clip(0)
        if len(features) < forest.n_features_in_:
            feature = features[feature]
        depths = tree.compute_node_depths() - 1 + expected_depth(tree.n_node_samples)
        yield Tree(
            feature, tree.threshold, tree.children_left, tree.children_right, depths[:, None]
        )


def expected_depth(rows: Any) -> Any:
    """Equation 1 of Liu, Ting and Zhou (2008)."""
    harmonic = np.log(np.maximum(rows - 1, 1)) + np.euler_gamma
    return np.where(rows > 2, 2 * harmonic - 2 * (rows - 1) / rows, rows - 1)


def histogram_rounds(booster: Any) -> Iterator[Tree]:
    for trees in booster._predictors:
        for output, each in enumerate(tree.nodes for tree in trees):
            if each["is_categorical"].any():
                raise Unsupported("its trees split on sets of categories")
            splits = (each[name] for name in ("feature_idx", "num_threshold", "left", "right"))
            yield Tree(*splits, each["value"][:, None], output)  # type: ignore[call-arg]


def lightgbm_rounds(model: dict[str, Any]) -> Iterator[Tree]:
    for number, tree in enumerate(model["tree_info"]):
        queue, rows = [tree["tree_structure"]], []
        for node in queue:
            if "leaf_value" in node:
                rows.append((0, 0, 0, 0, node["leaf_value"]))
                continue
            if node["decision_type"] != "<=":
                raise Unsupported("its trees split on sets of categories")
            rows.append((node["split_feature"], node["threshold"], len(queue), len(queue) + 1, 0))
            queue += [node["left_child"], node["right_child"]]
        feature, threshold, left, right, values = map(np.array, zip(*rows, strict=True))
        output = number % model["num_tree_per_iteration"]
        yield Tree(feature, threshold, left, right, values[:, None], output)
