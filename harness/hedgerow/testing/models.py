"""The model contract, tried on a small made-up task that any detector should learn."""

from functools import cache, cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import special

from hedgerow.contracts import (
    Detector,
    Differentiable,
    Matrix,
    Prediction,
    Problem,
    Rows,
    Task,
    Unsupported,
)
from hedgerow.evaluation.metrics import measure
from hedgerow.evaluation.scoring import predict
from hedgerow.runner.suite import load_suite
from hedgerow.testing.probe import Probe, require

EASY_MCC = 0.7
_CLOSE = 1e-4


@cache
def easy(task: Task) -> tuple[Problem, Rows, Rows, Rows]:
    """Classes far apart, with a constant column, a category and a few missing cells."""
    classes = ("benign", "attack") if task == "binary" else ("benign", "flood", "scan")
    problem = Problem(
        task=task,
        features=("packets", "bytes", "rate", "gap", "constant", "protocol"),
        classes=classes,
        benign=[name == "benign" for name in classes],
        categories={"protocol": ("tcp", "udp")},
    )
    rng, y = np.random.RandomState(0), np.arange(720, dtype=np.int32) % len(classes)
    x = np.ones((len(y), 6), np.float32)
    x[:, :4] = rng.normal(5 + 8 * y[:, None], size=(len(y), 4)) * [1, 100, 0.1, 1]
    x[:, 5] = rng.rand(len(y)) < 0.5
    x[rng.rand(len(y)) < 0.01, 3] = np.nan
    x.flags.writeable = y.flags.writeable = False
    rows = Rows(x, y)
    return problem, rows[:540], rows[540:630], rows[630:]


class ModelProbe(Probe):
    @cached_property
    def _detectors(self) -> dict[Task, Detector]:
        return {task: self._fit(task) for task in self.chosen.plugin.tasks}

    @property
    def _first(self) -> tuple[Detector, Problem, Rows]:
        task, detector = next(iter(self._detectors.items()))
        return detector, easy(task)[0], easy(task)[3]

    def _fit(self, task: Task) -> Detector:
        detector: Detector = self.chosen.plugin.fit(*easy(task)[:3], 0)
        require(isinstance(detector, Detector), f"fit gave a {type(detector).__name__}")
        return detector

    def _answer(self, detector: Detector, x: Matrix | None = None) -> Prediction:
        _, problem, test = self._first
        return predict(detector, problem, test.x if x is None else x)

    def check_fits(self) -> None:
        """`fit` must return a Detector for every task in `tasks`. Its rows are read-only, and
        hold NaN for a missing cell."""
        require(self._detectors, "it declares no task")

    def check_gives_probabilities(self) -> None:
        """`predict` must give a row of scores that sums to 1, and a class number, for each row.
        `Prediction.highest(scores)` makes the decisions."""
        for task, detector in self._detectors.items():
            problem, *_, test = easy(task)
            for x in (test.x, test.x[:1]):
                predict(detector, problem, x)

    def check_survives_missing_and_huge_values(self) -> None:
        """Real rows hold both. `hedgerow.training.Preprocessor` fills and bounds them."""
        detector, _, test = self._first
        x = test.x[:3].copy()
        x[0], x[1, :5], x[2, :5] = np.nan, 2.0**64, -2.1e11
        self._answer(detector, x)

    def check_answers_each_row_on_its_own(self) -> None:
        """In `predict`, turn dropout off, use stored statistics and change no state."""
        detector, _, test = self._first
        # Rows between the classes, since a sure answer hides a small change.
        x = np.vstack([np.linspace(test.x[0], test.x[1], 16), test.x])
        together = self._answer(detector, x).scores[:20]
        alone = np.vstack([self._answer(detector, row[None]).scores for row in x[:20]])
        gap = np.abs(together - alone).max()
        require(gap < _CLOSE, f"a row's score moves by {gap:.2g} with the rest of its batch")

    def check_repeats_with_the_same_seed(self) -> None:
        """Draw all randomness from the `seed` or the `rngs` that you are given."""
        detector, problem, _ = self._first
        same = _same(self._answer(detector), self._answer(self._fit(problem.task)))
        require(same, "two fits with one seed give other answers")

    def check_learns_an_easy_task(self) -> None:
        """See that score columns follow `problem.classes`, that features are scaled, and that
        training runs long enough."""
        if self.chosen.choice.name == load_suite().baseline.name:
            raise Unsupported("it is the baseline, which is meant to learn nothing")
        for task, detector in self._detectors.items():
            problem, *_, test = easy(task)
            answer = predict(detector, problem, test.x)
            mcc = measure(problem, test.y, answer, np.ones(len(test))).mcc
            require(mcc >= EASY_MCC, f"its MCC is {mcc:.2f} on {task} classes that lie far apart")

    def check_saves_and_loads(self) -> None:
        """`Detector.save` must write all that `Model.load` needs, as safetensors or skops."""
        detector, problem, _ = self._first
        with TemporaryDirectory() as scratch:
            detector.save(Path(scratch))
            for path in filter(Path.is_file, Path(scratch).rglob("*")):
                content = path.read_bytes()
                pickled = content[:2] in (b"\x80\x04", b"\x80\x05") and content.endswith(b".")
                require(not pickled, f"{path.name} is a pickle, which runs code when it is opened")
            loaded = self._answer(self.chosen.plugin.load(problem, Path(scratch)))
        require(_same(loaded, self._answer(detector)), "the loaded detector gives other answers")

    def check_gradients_match_its_scores(self) -> None:
        """`gradients` must be those of `logits`, by features in original units, and the softmax
        of `logits` must be the scores."""
        detector, problem, test = self._first
        if not isinstance(detector, Differentiable):
            raise Unsupported("it has no gradients")
        scores = special.softmax(detector.logits(test.x), axis=1)
        agree = np.allclose(scores, self._answer(detector).scores, atol=10 * _CLOSE)
        require(agree, "its logits do not give its scores")
        weights = np.eye(len(problem.classes), dtype=np.float32)[test.y] - 0.5
        step = np.array([0.02, 2, 0.002, 0.02, 0, 0], np.float32)
        change = ((detector.logits(test.x + step) - detector.logits(test.x - step)) * weights).sum(
            1
        )
        slope = 2 * detector.gradients(test.x, weights) @ step
        # The median forgives the rows that cross a kink.
        wrong = np.median(np.abs(slope - change)) > 0.1 * np.median(np.abs(change)) + 1e-5
        require(not wrong, "its gradients do not match the change in its logits")


def _same(a: Prediction, b: Prediction) -> bool:
    return np.allclose(a.scores, b.scores, atol=1e-6) and np.array_equal(a.decisions, b.decisions)
