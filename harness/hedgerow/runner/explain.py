"""Explaining the detectors of a suite."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Unpack

import numpy as np

from hedgerow.contracts import Detector, Differentiable, Rows
from hedgerow.data.split import Split
from hedgerow.evaluation import attribution
from hedgerow.evaluation.metrics import Array
from hedgerow.leaderboard.board import study_title
from hedgerow.leaderboard.explanation import Confusion, Explanation, Separator
from hedgerow.results import store
from hedgerow.results.record import Result
from hedgerow.results.store import OUT
from hedgerow.runner.detectors import Done, detectors
from hedgerow.runner.suite import Overrides, Suite, load_parts

GRADIENT_ROWS = 200
PERMUTED_ROWS = 5000


def explain(
    suite: str | Path | None = None, *, out: str | Path = OUT, **overrides: Unpack[Overrides]
) -> list[Explanation]:
    """Explain each model's first detector, with plots under `out`. Stored detectors are reused."""
    return list(explanations(load_parts(suite, **overrides), Path(out).expanduser()))


def explanations(parts: Sequence[Suite], out: Path, done: Done = None) -> Iterator[Explanation]:
    for each in detectors(parts, out, done):
        result = each.result
        name = f"{store.file_name(result.plugin.label)}-{result.key[:6]}"
        folder = out / store.study_name(result.study) / f"explain-{name}"
        explanation = _explained(each.detector, each.split, result, folder)
        explanation.write(result)
        yield explanation


def _explained(detector: Detector, split: Split, result: Result, folder: Path) -> Explanation:
    problem, test = split.problem, split.test
    test = test[np.random.RandomState(0).permutation(len(test))]

    def named(weights: Array) -> dict[str, float]:
        return dict(zip(problem.features, weights.tolist(), strict=True))

    by_class, gap = {}, None
    if isinstance(detector, Differentiable):
        rows = _even(test, len(problem.classes))
        start = attribution.average_row(problem, split.train, rows.x)
        found = attribution.integrated_gradients(detector, rows, start)
        sizes, gap = np.abs(found.values), float(np.abs(found.gaps).max())
        importance = sizes.mean(axis=0)
        by_class = {
            problem.classes[c]: named(sizes[rows.y == c].mean(0)) for c in np.unique(rows.y)
        }
    else:
        rows = test[:PERMUTED_ROWS]
        importance = attribution.permutation_importance(detector, problem, rows)

    own = detector.importances()
    assert result.metrics is not None
    pairs = attribution.most_confused(np.array(result.metrics.confusion), pairs=3)
    return Explanation(
        study=study_title(result.study, result.data),
        model=result.plugin.label,
        method="permutation" if gap is None else "integrated_gradients",
        rows=len(rows),
        importance=named(importance),
        by_class=by_class,
        largest_gap=gap,
        own_importance=None if own is None else named(own),
        confusions=[_confusion(split, *pair) for pair in pairs],
        folder=folder,
    )


def _even(rows: Rows, classes: int) -> Rows:
    """As many rows of each class as of any other, as far as it has them."""
    each = max(GRADIENT_ROWS // classes, 1)
    return rows[np.concatenate([np.flatnonzero(rows.y == c)[:each] for c in range(classes)])]


def _confusion(split: Split, a: int, b: int, mistakes: int) -> Confusion:
    problem, y = split.problem, split.train.y
    x = split.train.x[:, : len(problem.features) - len(problem.categories)]
    return Confusion(
        classes=(problem.classes[a], problem.classes[b]),
        rows=mistakes,
        centroid_similarity=attribution.centroid_similarity(x, y, a, b),
        separators=[
            Separator(feature=problem.features[each.feature], effect=each.effect, p=each.p)
            for each in attribution.separations(x[y == a], x[y == b])[:5]
        ],
    )
