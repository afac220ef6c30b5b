"""The FICNet paper's proposal for its confused floods: the family first, and then the class."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from hedgerow.contracts import (
    Detector,
    Graph,
    Labels,
    Matrix,
    Model,
    Prediction,
    Problem,
    Rows,
    Task,
    Tensor,
)
from hedgerow.training import Clip
from hedgerow_models.majority import Majority
from hedgerow_models.trees import MaxDepth, MinLeaf, RandomForest, Trees


class Hierarchical(Model):
    """One forest finds the attack family, and that family's own forest finds the class."""

    tasks: ClassVar[tuple[Task, ...]] = ("multiclass",)

    trees: Trees = 100
    max_depth: MaxDepth = None
    min_leaf: MinLeaf = 1
    clip: Clip = None

    def prepare(self) -> None:
        RandomForest().prepare()

    def fit(self, problem: Problem, train: Rows, validation: Rows, seed: int) -> Detector:
        stages = [
            model.fit(part, _relabelled(train, labels), _relabelled(validation, labels), seed)
            for model, part, labels in self._stages(problem)
        ]
        return Stages(families(problem), stages)

    def load(self, problem: Problem, folder: Path) -> Detector:
        stages = enumerate(self._stages(problem))
        loaded = [model.load(part, folder / str(number)) for number, (model, part, _) in stages]
        return Stages(families(problem), loaded)

    def _stages(self, problem: Problem) -> Iterator[tuple[Model, Problem, Labels]]:
        """Each stage's model and problem, and its label for each class: -1 for one not its own."""
        forest = RandomForest(**dict(self))
        relatives = families(problem)
        for groups in [relatives, *([[member] for member in family] for family in relatives)]:
            labels = np.full(len(problem.classes), -1, np.int32)
            for label, group in enumerate(groups):
                labels[group] = label
            names = tuple(problem.classes[group[0]] for group in groups)
            benign = tuple(problem.benign[group[0]] for group in groups)
            part = problem.model_copy(update={"classes": names, "benign": benign})
            yield forest if len(groups) > 1 else Majority(), part, labels


def families(problem: Problem) -> list[list[int]]:
    """The classes of each family. The benign classes are one.

    An attack with no family stands alone, unless the dataset gives none, when all are one family.
    """
    found: dict[tuple[str, str], list[int]] = {}
    for number, (name, benign) in enumerate(zip(problem.classes, problem.benign, strict=True)):
        if benign:
            family = ("benign", "")
        elif name in problem.families or not problem.families:
            family = ("family", problem.families.get(name, ""))
        else:
            family = ("alone", name)
        found.setdefault(family, []).append(number)
    return list(found.values())


def _relabelled(rows: Rows, labels: Labels) -> Rows:
    return Rows(rows.x, labels[rows.y])[labels[rows.y] >= 0]


class Stages(Detector):
    """A class's score is its family's score times its own within the family."""

    def __init__(self, families: Sequence[Sequence[int]], stages: Sequence[Detector]) -> None:
        self.families, self.stages = families, stages
        self.parameters = sum(stage.parameters or 0 for stage in stages)

    def predict(self, x: Matrix) -> Prediction:
        first, *seconds = (stage.predict(x) for stage in self.stages)
        scores = np.empty((len(x), sum(map(len, self.families))), np.float32)
        decisions = np.empty(len(x), np.int32)
        for number, (members, second) in enumerate(zip(self.families, seconds, strict=True)):
            scores[:, members] = first.scores[:, [number]] * second.scores
            chosen = first.decisions == number
            decisions[chosen] = np.take(members, second.decisions[chosen])
        return Prediction(scores, decisions)

    def importances(self) -> Matrix | None:
        found = [stage.importances() for stage in self.stages]
        return np.asarray(np.mean([own for own in found if own is not None], axis=0), np.float32)

    def onnx(self, graph: Graph, x: Tensor) -> tuple[Tensor, Tensor]:
        import jax.numpy as jnp

        def merged(*answers: Any) -> Any:
            (shares, *within), (family, *choices) = answers[::2], answers[1::2]
            scores = jnp.hstack([shares[:, n, None] * each for n, each in enumerate(within)])
            decisions = sum(
                (family == n) * jnp.array(members)[choice]
                for n, (members, choice) in enumerate(zip(self.families, choices, strict=True))
            )
            return scores[:, np.argsort(np.concatenate(self.families))], decisions

        stages = (tensor for stage in self.stages for tensor in stage.onnx(graph, x))
        answer: tuple[Tensor, Tensor] = graph.trace(merged, *stages)
        return answer

    def save(self, folder: Path) -> None:
        for number, stage in enumerate(self.stages):
            (folder / str(number)).mkdir()
            stage.save(folder / str(number))
