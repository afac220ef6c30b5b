"""The plots of one board, and of one model on it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from hedgerow.evaluation.metrics import alarm_counts
from hedgerow.leaderboard.board import Board, Entry, grouped
from hedgerow.leaderboard.document import Plot
from hedgerow.results.store import study_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_MODELS = 30
_LEGEND_COLUMNS = 3
_MARKERS = "os^Dv<>"


def board_plots(board: Board) -> Iterator[Plot]:
    name, shown = study_name(board.study), board.entries[:MOST_MODELS]
    best = f"the best {MOST_MODELS} on " if len(shown) < len(board.entries) else ""
    yield Plot(
        f"MCC with its 95% interval, {best}{board.title}",
        f"plots/{name}-mcc.png",
        (7, 1.3 + 0.25 * len(shown)),
        partial(_intervals, board),
    )
    timed = [e for e in shown if not e.first.baseline and e.first.latency]
    timed = [e for e in timed if len({result.hardware for result in e.results}) == 1]
    for i, entries in enumerate(grouped(timed, lambda entry: entry.first.hardware)):
        yield Plot(
            f"MCC against latency and size, on {entries[0].first.hardware}",
            f"plots/{name}-cost-{i + 1}.png",
            (7, 3.2 + 0.2 * ceil(len(entries) / _LEGEND_COLUMNS)),
            partial(_costs, entries),
        )


def model_plots(entry: Entry) -> Iterator[Plot]:
    """The confusion matrix is summed over seeds. The curves are those of the first."""
    result, name = entry.first, entry.first.key
    assert result.metrics is not None
    side = min(3.2 + 0.3 * len(result.metrics.classes), 9)
    caption = "Confusion matrix: the share of each true class, over all seeds"
    yield Plot(
        caption, f"plots/{name}-confusion.png", (side + 0.6, side), partial(_confusion, entry)
    )
    if None not in (result.metrics.detection_rate, result.metrics.false_alarm_rate):
        caption = f"ROC of attack against benign, seed {result.seed}"
        yield Plot(caption, f"plots/{name}-roc.png", (4.4, 3.6), partial(_roc, entry))
    if result.training and result.training.epochs:
        caption = f"Training, seed {result.seed}"
        yield Plot(caption, f"plots/{name}-training.png", (4.4, 3.6), partial(_training, entry))


def _intervals(board: Board, figure: Figure) -> None:
    axes, entries = figure.subplots(), board.entries[:MOST_MODELS]
    if entries[-1].first.baseline and entries[1:]:
        entries = entries[:-1]  # Far below the rest, it would squeeze their intervals into dots.
    ends = np.array([estimate.interval() for estimate in board.estimates[: len(entries)]])
    places = np.arange(len(entries))
    axes.hlines(places, *ends.T, linewidth=2)
    axes.plot([entry.mcc for entry in entries], places, "o", markersize=4, color="black")
    axes.set_yticks(places, [_short(entry.label) for entry in entries])
    axes.set(xlabel="MCC", ylim=(len(entries) - 0.5, -0.5))
    axes.grid(axis="x", alpha=0.3)


def _costs(entries: list[Entry], figure: Figure) -> None:
    measures = [
        ("latency.p50_us", 1, "Latency of one row, p50 (µs)"),
        ("size_bytes", 1e3, "Size (kB)"),
    ]
    for axes, (field, unit, title) in zip(
        figure.subplots(1, 2, sharey=True), measures, strict=True
    ):
        for i, entry in enumerate(entries):
            if cost := (entry.mean(field) or 0) / unit:
                # Hollow, so that models which score alike show through each other.
                marker, name = _MARKERS[i % len(_MARKERS)], _short(entry.label, 32)
                axes.plot(cost, entry.mcc, marker, c=f"C{i}", fillstyle="none", mew=1.5, label=name)
        if axes.lines:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
            axes.xaxis.set_minor_formatter(lambda *_: "")
            low, high = axes.get_xlim()
            axes.set_xlim(10 ** np.floor(np.log10(low)), 10 ** np.ceil(np.log10(high)))
            axes.locator_params(axis="x", numticks=4)
        axes.set(xlabel=title)
        axes.margins(y=0.12)
    figure.axes[0].set(ylabel="MCC")
    timed = figure.axes[0].lines
    figure.legend(handles=timed, loc="outside lower center", ncols=_LEGEND_COLUMNS, fontsize=8)


def _confusion(entry: Entry, figure: Figure) -> None:
    metrics = [result.metrics for result in entry.results if result.metrics]
    counts = np.sum([each.confusion for each in metrics], axis=0)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    names = [_short(each.name, 22) for each in metrics[0].classes]
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    for (row, column), share in np.ndenumerate(shares):
        if share >= 0.005 and len(names) <= 20:
            ink = "white" if share > 0.6 else "black"
            axes.text(column, row, f"{share:.0%}", ha="center", va="center", color=ink, size=7)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Decision", ylabel="True class")


def _roc(entry: Entry, figure: Figure) -> None:
    result = entry.first
    test = result.predictions["test"]
    attack = np.array([not each.benign for each in result.split.classes])[test.originals.array()]
    true, false = alarm_counts(attack, test.attack_scores.array())
    axes = figure.subplots()
    axes.plot(np.append(0, false / false[-1]), np.append(0, true / true[-1]))
    assert result.metrics is not None
    decided = result.metrics.false_alarm_rate, result.metrics.detection_rate
    axes.plot(*decided, "o", label="Its decisions")  # type: ignore[arg-type]
    axes.set(xlabel="False-alarm rate", ylabel="Detection rate")
    axes.legend(loc="lower right")


def _training(entry: Entry, figure: Figure) -> None:
    training = entry.first.training
    assert training is not None
    axes, epochs = figure.subplots(), np.arange(1, len(training.epochs) + 1)
    axes.plot(epochs, [each.loss for each in training.epochs], ".-", label="Training")
    axes.plot(epochs, [each.validation_loss for each in training.epochs], ".-", label="Validation")
    if training.best_epoch:
        axes.axvline(training.best_epoch, color="grey", linestyle=":", label="Weights kept")
    axes.set(xlabel="Epoch", ylabel="Loss")
    axes.locator_params(axis="x", integer=True)
    axes.legend()


def _short(text: str, most: int = 44) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
