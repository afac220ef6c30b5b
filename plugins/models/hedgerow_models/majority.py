"""The floor of every board."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from hedgerow.contracts import Detector, Graph, Matrix, Model, Prediction, Problem, Rows, Tensor

FILE = "shares.safetensors"


class Majority(Model):
    """Always answers with the commonest class of the training rows."""

    def fit(self, problem: Problem, train: Rows, validation: Rows, seed: int) -> Detector:
        counts = np.bincount(train.y, minlength=len(problem.classes))
        return Shares((counts / len(train)).astype(np.float32))

    def load(self, problem: Problem, folder: Path) -> Detector:
        return Shares(load_file(folder / FILE)["shares"])


class Shares(Detector):
    """Scores each class by its share of the training rows."""

    def __init__(self, shares: Matrix) -> None:
        self.shares = shares
        self.parameters = len(shares)

    def predict(self, x: Matrix) -> Prediction:
        return Prediction.highest(np.tile(self.shares, (len(x), 1)))

    def onnx(self, graph: Graph, x: Tensor) -> tuple[Tensor, Tensor]:
        import jax.numpy as jnp

        return graph.highest(graph.trace(lambda x: jnp.zeros((len(x), 1)) + self.shares, x))

    def save(self, folder: Path) -> None:
        save_file({"shares": self.shares}, folder / FILE)
