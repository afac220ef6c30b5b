"""A trained Flax module behind its preprocessing."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from flax import nnx
from safetensors.numpy import load_file, save_file

from hedgerow.contracts import Detector, Graph, Matrix, Prediction, Tensor, TrainingLog
from hedgerow.data.preprocess import Preprocessor
from hedgerow.training.chunks import on_all_cores
from hedgerow.training.compiler import compiled
from hedgerow.training.cost import Cost
from hedgerow.training.recipe import class_logits
from hedgerow.training.skeleton import Skeleton, arrays

WEIGHTS = "weights.safetensors"
LOG = "log.json"

jax.tree_util.register_dataclass(
    Preprocessor,
    data_fields=[field.name for field in fields(Preprocessor) if field.name != "scaling"],
    meta_fields=["scaling"],
)


class FlaxDetector(Detector):
    """Scores, logits and gradients, all from one function of rows in original units."""

    def __init__(
        self,
        preprocessor: Preprocessor,
        module: nnx.Module,
        log: TrainingLog,
        figures: Mapping[str, float],
    ) -> None:
        module.eval()
        self.preprocessor = preprocessor
        self.module = module
        self.log = log
        self.keeps_rows = getattr(module, "keeps_rows", False)
        counted = jax.tree.leaves(nnx.state(module, (nnx.Param, nnx.BatchStat)))
        self.parameters = sum(array.size for array in counted)
        self.cost = Cost.of(module, preprocessor.sources.shape)
        self._figures = dict(figures)
        self._weights, structure = jax.tree.flatten(jax.device_put((preprocessor, arrays(module))))
        self._compiled = _compile(Skeleton.of(module), structure)

    @property
    def pure_logits(self) -> Callable[[jax.Array], jax.Array]:
        """`logits` for JAX to trace. It is a pytree, so a jitted attack can take it as an input."""
        return jax.tree_util.Partial(self._compiled.pure, self._weights)

    def predict(self, x: Matrix) -> Prediction:
        return Prediction.highest(self._apply(self._compiled.scores, x))

    def logits(self, x: Matrix) -> Matrix:
        return self._apply(self._compiled.logits, x)

    def gradients(self, x: Matrix, weights: Matrix) -> Matrix:
        return self._apply(self._compiled.gradients, x, weights)

    def figures(self, x: Matrix) -> dict[str, float]:
        return dict(self._figures)

    def onnx(self, graph: Graph, x: Tensor) -> tuple[Tensor, Tensor]:
        return graph.highest(graph.softmax(graph.trace(self.pure_logits, x)))

    def save(self, folder: Path) -> None:
        assert self.log is not None
        self.preprocessor.save(folder)
        save_weights(self.module, folder)
        (folder / LOG).write_text(self.log.model_dump_json(), encoding="utf-8")

    def _apply(self, function: Callable[..., jax.Array], *columns: Matrix) -> Matrix:
        rows = [np.asarray(column, np.float32) for column in columns]
        size = 1 if len(rows[0]) == 1 else self.cost.rows_at_once
        answer: Matrix = on_all_cores(partial(function, self._weights), *rows, size=size)
        return answer


def save_weights(module: nnx.Module, folder: Path) -> None:
    named, _ = _lasting(module)
    # safetensors writes an array's memory as it lies, which scrambles any order but C's.
    save_file({name: np.array(array, order="C") for name, array in named.items()}, folder / WEIGHTS)


def load_weights(module: nnx.Module, folder: Path) -> None:
    named, structure = _lasting(module)
    saved = load_file(folder / WEIGHTS)
    nnx.update(module, jax.tree.unflatten(structure, [jax.device_put(saved[n]) for n in named]))


def _lasting(module: nnx.Module) -> tuple[dict[str, jax.Array], Any]:
    """Every array but the random keys, by name, and the structure that they came from."""
    found, structure = jax.tree.flatten_with_path(nnx.state(module, nnx.Not(nnx.RngState)))
    name = partial(jax.tree_util.keystr, simple=True, separator="/")
    return {name(path): array for path, array in found}, structure


class _Compiled(NamedTuple):
    pure: Callable[..., jax.Array]
    logits: Callable[..., jax.Array]
    scores: Callable[..., jax.Array]
    gradients: Callable[..., jax.Array]


@lru_cache(maxsize=16)
def _compile(skeleton: Skeleton, structure: Any) -> _Compiled:
    """The weights are arguments, so that detectors which differ only in them share this code."""

    def logits(weights: list[jax.Array], x: jax.Array) -> jax.Array:
        preprocessor, (params, rest) = jax.tree.unflatten(structure, weights)
        return class_logits(skeleton.build(params, rest)(preprocessor(x)))

    def scores(weights: list[jax.Array], x: jax.Array) -> jax.Array:
        return jax.nn.softmax(logits(weights, x))

    def gradients(weights: list[jax.Array], x: jax.Array, by_class: jax.Array) -> Any:
        return jax.grad(lambda x: (by_class * logits(weights, x)).sum())(x)

    return _Compiled(jax.jit(logits), compiled(logits), compiled(scores), compiled(gradients))
