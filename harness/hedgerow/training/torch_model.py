"""The path for PyTorch modules. PyTorch is the plugin's own dependency, and is imported late."""

import io
import math
import time
import warnings
from abc import abstractmethod
from copy import deepcopy
from importlib import import_module
from pathlib import Path
from typing import Any

import jax
import numpy as np
from pydantic import Field

from hedgerow.contracts import (
    ContractError,
    Detector,
    Epoch,
    Graph,
    Matrix,
    Model,
    Prediction,
    Problem,
    Rows,
    Tensor,
    TrainingLog,
    Unsupported,
)
from hedgerow.data.preprocess import Clip, Preprocessor, Scaling
from hedgerow.progress import progress
from hedgerow.training.chunks import in_chunks
from hedgerow.training.recipe import Epochs, LearningRate, Patience, class_logits

WEIGHTS = "weights.safetensors"
LOG = "log.json"


class TorchModel(Model):
    """A model whose author writes `module`, and `optimiser` if Adam will not do."""

    scaling: Scaling = "zscore"
    clip: Clip = None
    epochs: Epochs = 30
    batch_size: int = Field(256, ge=1)
    """Rows in a step."""
    learning_rate: LearningRate = 1e-3
    patience: Patience = 10

    @abstractmethod
    def module(self, inputs: int, outputs: int) -> Any:
        """Maps `(rows, inputs)` to `(rows, outputs)` logits. For two classes, one logit will do."""

    def optimiser(self, module: Any) -> Any:
        return _torch().optim.Adam(module.parameters(), self.learning_rate)

    def prepare(self) -> None:
        self.optimiser(_torch().nn.Linear(1, 1))  # The first one takes seconds of imports.

    def fit(self, problem: Problem, train: Rows, validation: Rows, seed: int) -> "TorchDetector":
        torch, preprocessor = _torch(), Preprocessor.fit(problem, train.x, self.scaling, self.clip)
        parts = (Rows(preprocessor(rows.x), rows.y) for rows in (train, validation or train))
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            module = self.module(len(preprocessor.sources), len(problem.classes))
            found = _logits(module.eval(), torch.zeros(5, len(preprocessor.sources))).shape
            if found != (5, len(problem.classes)):
                raise ContractError(
                    f"the module gives logits of shape {tuple(found)} for 5 rows; "
                    f"it must give one for each of the {len(problem.classes)} classes"
                )
            log = self._train(module, *parts)
        return TorchDetector(preprocessor, module, log)

    def load(self, problem: Problem, folder: Path) -> "TorchDetector":
        preprocessor = Preprocessor.load(folder)
        module = self.module(len(preprocessor.sources), len(problem.classes))
        import_module("safetensors.torch").load_model(module, folder / WEIGHTS)
        log = TrainingLog.model_validate_json((folder / LOG).read_bytes())
        return TorchDetector(preprocessor, module, log)

    def _train(self, module: Any, train: Rows, validation: Rows) -> TrainingLog:
        """Leaves the module with the weights of its best epoch."""
        torch, optimiser = _torch(), self.optimiser(module)
        size = min(self.batch_size, len(train))
        steps = math.ceil(len(train) / size)
        epochs: list[Epoch] = []
        best_epoch, seconds = 0, 0.0
        with progress("Training", steps * self.epochs, "steps") as bar:
            for number in range(1, self.epochs + 1):
                started, totals = time.perf_counter(), np.zeros(2)
                module.train()
                # The last batch is filled up, since batch norm cannot take one of a single row.
                for batch in np.resize(torch.randperm(len(train)).numpy(), (steps, size)):
                    losses, right = _judged(module, train.x[batch], train.y[batch])
                    optimiser.zero_grad()
                    losses.mean().backward()
                    optimiser.step()
                    totals += losses.mean().item(), right.float().mean().item()
                    bar.update()
                seconds += time.perf_counter() - started

                epochs.append(epoch := _review(module.eval(), totals / steps, validation, number))
                if number == 1 or epoch.validation_loss < epochs[best_epoch - 1].validation_loss:
                    best, best_epoch = deepcopy(module.state_dict()), number
                elif number - best_epoch == self.patience:
                    break
        module.load_state_dict(best)
        speed = len(epochs) * len(train) / seconds
        return TrainingLog(epochs=tuple(epochs), best_epoch=best_epoch, rows_per_second=speed)


class TorchDetector(Detector):
    """A trained PyTorch module behind its preprocessing."""

    def __init__(self, preprocessor: Preprocessor, module: Any, log: TrainingLog) -> None:
        self.preprocessor, self.log = preprocessor, log
        self.parameters = sum(
            t.numel() for t in module.state_dict().values() if t.is_floating_point()
        )
        self.module = module.eval().requires_grad_(False)

    def predict(self, x: Matrix) -> Prediction:
        return Prediction.highest(_torch().from_numpy(self.logits(x)).softmax(dim=1).numpy())

    def logits(self, x: Matrix) -> Matrix:
        def chunk(rows: Matrix) -> Any:
            return _logits(self.module, _torch().tensor(rows)).numpy()

        logits: Matrix = in_chunks(chunk, self.preprocessor(np.asarray(x, np.float32)))
        return logits

    def gradients(self, x: Matrix, weights: Matrix) -> Matrix:
        torch = _torch()

        def chunk(rows: Matrix, by_class: Matrix) -> Any:
            # JAX carries the gradient on through the one implementation of the preprocessing.
            inputs, back = jax.vjp(self.preprocessor.__call__, rows)
            given = torch.tensor(np.array(inputs), requires_grad=True)
            (found,) = torch.autograd.grad(
                _logits(self.module, given), given, torch.tensor(by_class)
            )
            return back(found.numpy())[0]

        gradients: Matrix = in_chunks(chunk, *(np.asarray(a, np.float32) for a in (x, weights)))
        return gradients

    def onnx(self, graph: Graph, x: Tensor) -> tuple[Tensor, Tensor]:
        torch, model = _torch(), io.BytesIO()
        rows, axes = torch.zeros(2, len(self.preprocessor.sources)), {"x": {0: "rows"}}
        # The newer exporter needs one more package, and cannot write the opset of older runtimes.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            torch.onnx.export(
                self.module,
                rows,
                model,
                input_names=["x"],
                dynamic_axes=axes,
                opset_version=17,
                dynamo=False,
            )
        (outputs,) = graph.embed(model.getvalue(), graph.trace(self.preprocessor, x))
        return graph.highest(graph.softmax(graph.trace(class_logits, outputs)))

    def save(self, folder: Path) -> None:
        assert self.log is not None
        self.preprocessor.save(folder)
        import_module("safetensors.torch").save_model(self.module, str(folder / WEIGHTS))
        (folder / LOG).write_text(self.log.model_dump_json(), encoding="utf-8")


def _torch() -> Any:
    try:
        return import_module("torch")
    except ModuleNotFoundError as error:
        raise Unsupported("PyTorch is not installed; run `pip install torch`") from error


def _logits(module: Any, x: Any) -> Any:
    outputs = module(x)
    return _torch().nn.functional.pad(outputs, (1, 0)) if outputs.shape[1:] == (1,) else outputs


def _judged(module: Any, x: Matrix, y: Any) -> tuple[Any, Any]:
    """Each row's cross-entropy, and whether its class had the highest logit."""
    torch = _torch()
    logits, truth = _logits(module, torch.tensor(x)), torch.tensor(y, dtype=torch.long)
    losses = torch.nn.functional.cross_entropy(logits, truth, reduction="none")
    return losses, logits.argmax(dim=1) == truth


def _review(module: Any, means: Any, validation: Rows, number: int) -> Epoch:
    with _torch().no_grad():
        losses, right = in_chunks(
            lambda x, y: [each.numpy() for each in _judged(module, x, y)],
            validation.x,
            validation.y,
        )
    if not (np.isfinite(means[0]) and np.isfinite(losses).all()):
        raise FloatingPointError(
            f"the loss is not a finite number in epoch {number}; lower learning_rate"
        )
    return Epoch(
        loss=means[0],
        accuracy=means[1],
        validation_loss=losses.mean(dtype=np.float64),
        validation_accuracy=right.mean(),
    )
