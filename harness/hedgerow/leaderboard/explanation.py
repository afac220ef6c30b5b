"""An explanation of one detector, as tables and plots."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
from matplotlib.figure import Figure

from hedgerow.contracts import Frozen
from hedgerow.data.split import targets
from hedgerow.evaluation.metrics import alarm_counts
from hedgerow.leaderboard import document
from hedgerow.leaderboard.document import Block, Grid, Heading, Plot
from hedgerow.leaderboard.figures import decimal, p_value, several
from hedgerow.leaderboard.plots import write_page
from hedgerow.results.record import Result

Weights: TypeAlias = dict[str, float]
SHOWN = 15

_MEASURES = {
    "integrated_gradients": "Mean absolute Integrated Gradients",
    "permutation": "MCC lost when shuffled",
}


class Separator(Frozen):
    feature: str
    effect: float
    p: float


class Confusion(Frozen):
    classes: tuple[str, str]
    rows: int
    centroid_similarity: float | None
    separators: tuple[Separator, ...]


class Explanation(Frozen):
    study: str
    model: str
    method: Literal["integrated_gradients", "permutation"]
    rows: int
    importance: Weights
    by_class: dict[str, Weights]
    largest_gap: float | None
    """The most by which a row's Integrated Gradients missed the change in its score."""
    own_importance: Weights | None
    confusions: tuple[Confusion, ...]
    folder: Path

    @property
    def title(self) -> str:
        return f"{self.model} on {self.study}"

    def __str__(self) -> str:
        return document.terminal([*self._blocks(), f"The plots are in {self.folder}"])

    def write(self, result: Result) -> None:
        """Save a Markdown page with the tables and plots."""
        height = 1.3 + 0.24 * len(_top(self.importance))
        plots = [Plot(self.title, "importance.png", (7.5, height), self._bars)]
        if self.by_class:
            height = 2.5 + 0.28 * len(self.by_class)
            plots.append(Plot(self.title, "by-class.png", (8, height), self._heat_map))
        if result.study.task == "binary" and result.validation and result.validation.pr_auc:
            curve = partial(_precision_recall, result)
            plots.append(Plot(self.title, "precision-recall.png", (5.5, 4), curve))
        write_page(self.folder, [*self._blocks(), *plots])

    def _blocks(self) -> Iterator[Block]:
        yield Heading(self.title)
        yield f"From {several(self.rows, 'test row')}."
        if self.largest_gap is not None:
            yield f"Each row's parts add up to its change in score within {self.largest_gap:.4f}."
        columns = {_MEASURES[self.method]: self.importance}
        if self.own_importance:
            columns["The model's own importance"] = self.own_importance
        yield Grid(
            ["Feature", *columns],
            [[f, *(decimal(each[f]) for each in columns.values())] for f in _top(self.importance)],
        )
        yield Grid(
            ["Class", "Its strongest features"],
            [
                [name, ", ".join(f"{f} {weights[f]:.3f}" for f in _top(weights)[:3])]
                for name, weights in self.by_class.items()
            ],
        )
        for pair in self.confusions:
            first, second = pair.classes
            yield Heading(f"{first} and {second}", 3)
            yield f"{several(pair.rows, 'test row')} mistaken for the other class."
            if pair.centroid_similarity is not None:
                yield f"Their centroids have a cosine similarity of {pair.centroid_similarity:.3f}."
            yield f"On training rows. An effect of 1 means always larger in {first}."
            yield Grid(
                ["Feature", "Effect", "Mann-Whitney p, Holm-adjusted"],
                [[s.feature, decimal(s.effect, 3), p_value(s.p)] for s in pair.separators],
            )

    def _bars(self, figure: Figure) -> None:
        top, axes = _top(self.importance)[::-1], figure.subplots()
        axes.barh(top, [self.importance[feature] for feature in top])
        axes.set(xlabel=_MEASURES[self.method])

    def _heat_map(self, figure: Figure) -> None:
        top, axes = _top(self.importance), figure.subplots()
        cells = [[weights[feature] for feature in top] for weights in self.by_class.values()]
        figure.colorbar(axes.imshow(cells, aspect="auto", cmap="Blues", vmin=0))
        axes.set_xticks(range(len(top)), top, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(self.by_class)), list(self.by_class))
        axes.set(title=_MEASURES[self.method])


def _precision_recall(result: Result, figure: Figure) -> None:
    """On validation rows, since that is where a threshold may be chosen."""
    stored, axes = result.predictions["validation"], figure.subplots()
    attack, alarm = (
        targets(result.split)[stored.originals.array()] == 1,
        stored.decisions.array() == 1,
    )
    true, false = alarm_counts(attack, stored.attack_scores.array())
    precision = true / (true + false)
    axes.step(np.append(0, true / true[-1]), np.append(precision[0], precision), where="pre")
    if alarm.any():
        axes.plot(alarm[attack].mean(), attack[alarm].mean(), "o", label="Its decisions")
        axes.legend(loc="lower left")
    axes.set(xlabel="Recall on validation rows", ylabel="Precision", ylim=(0, 1.03))


def _top(weights: Weights) -> list[str]:
    return sorted(weights, key=lambda feature: -weights[feature])[:SHOWN]
