"""How a detector describes itself as ONNX, in whatever framework it is written."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

ANY_ROWS = 100_003
"""Stands for the number of rows in a shape. Being prime, it can be found again in a product."""


@dataclass(frozen=True)
class Tensor:
    """An array that the exported model will compute."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Graph(Protocol):
    """Takes down a detector's steps. Each method raises `Unsupported` for what it cannot write."""

    def trace(self, function: Callable[..., Any], *inputs: Tensor) -> Any:
        """Apply a function that JAX can trace. It gives a tensor for each array that it returns."""

    def estimator(self, estimator: Any, x: Tensor) -> Tensor:
        """A fitted estimator's class probabilities, or an isolation forest's anomaly scores."""

    def embed(self, model: bytes, x: Tensor) -> tuple[Tensor, ...]:
        """The outputs of an ONNX model with one input, from any framework's own exporter."""

    def softmax(self, logits: Tensor) -> Tensor:
        """The scores, from a column of logits for each class."""

    def highest(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """The scores, and decisions for the class with the highest."""
