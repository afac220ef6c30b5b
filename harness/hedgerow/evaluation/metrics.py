"""Classification metrics. They equal scikit-learn's, without the seconds that its import takes."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.contracts import Labels, Matrix, Prediction, Problem
from hedgerow.results.measures import ClassMetrics, Metrics, OperatingPoint

FALSE_ALARM_TARGETS = (0.01, 0.001)

Array = NDArray[Any]


def measure(problem: Problem, truth: Labels, prediction: Prediction, repeats: Array) -> Metrics:
    ranked = [1] if problem.task == "binary" else range(len(problem.classes))
    scores = {c: prediction.scores[:, c] for c in ranked}
    return tally(problem, truth, prediction.decisions, scores, repeats)


def tally(
    problem: Problem, truth: Labels, decisions: Labels, scores: Mapping[int, Array], repeats: Array
) -> Metrics:
    """The areas under curves are means over the classes in `scores`."""
    matrix = confusion(truth, decisions, len(problem.classes))
    right, actual, called = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    classes = tuple(
        ClassMetrics(
            name=name,
            rows=n,
            precision=ratio(hit, m),
            recall=ratio(hit, n),
            f1=ratio(2 * hit, n + m),
        )
        for name, hit, n, m in zip(problem.classes, right, actual, called, strict=True)
    )
    accuracy, chance = right.sum() / len(truth), (actual / len(truth)) @ (called / len(truth))

    is_attack = ~np.array(problem.benign)
    attack, alarm = is_attack[truth], is_attack[decisions]
    areas = [_areas(truth == c, column) for c, column in scores.items()]
    return Metrics(
        accuracy=accuracy,
        mcc=float(mcc(right.sum(), actual, called)),
        kappa=ratio(accuracy - chance, 1 - chance),
        precision=mean(each.precision for each in classes),
        recall=mean(each.recall for each in classes),
        f1=mean(each.f1 for each in classes),
        roc_auc=mean(roc for roc, _ in areas),
        pr_auc=mean(pr for _, pr in areas),
        detection_rate=share(alarm[attack]),
        weighted_detection_rate=ratio(repeats[attack & alarm].sum(), repeats[attack].sum()),
        true_negative_rate=share(~alarm[~attack]),
        false_alarm_rate=share(alarm[~attack]),
        classes=classes,
        confusion=matrix.tolist(),
    )


def confusion(truth: Labels, decisions: Labels, classes: int) -> Array:
    cells = truth.astype(np.intp) * classes + decisions
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def mcc(right: Array, actual: Array, called: Array) -> Array:
    """Matthews' coefficient from the count of right rows and, on the last axis, the class totals.

    A detector that always gives one answer gets 0, the coefficient's limit there.
    """
    actual, called = np.asarray(actual, float), np.asarray(called, float)
    dot = partial(np.einsum, "...c,...c")
    rows = actual.sum(axis=-1)
    covariance = right * rows - dot(actual, called)
    spread = (rows**2 - dot(actual, actual)) * (rows**2 - dot(called, called))
    return np.asarray(covariance / np.sqrt(np.where(spread > 0, spread, np.inf)))


def attack_scores(problem: Problem, scores: Matrix) -> Matrix:
    return np.asarray(scores[:, ~np.array(problem.benign)].sum(axis=1))


def alarm_counts(positive: Array, scores: Array) -> tuple[Array, Array]:
    """True and false alarms as the threshold falls past each distinct score."""
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.flatnonzero(np.diff(scores[order])), len(scores) - 1)
    true = np.cumsum(positive[order])[ends]
    return true, ends + 1 - true


def operating_points(
    benign_validation: Array, attack_test: Array, benign_test: Array
) -> tuple[OperatingPoint, ...]:
    """From attack scores. A rate too small for the benign validation rows to show is left out."""
    ranked = np.sort(benign_validation)[::-1]
    points = []
    for target in FALSE_ALARM_TARGETS:
        if allowed := len(ranked) // round(1 / target):
            threshold = ranked[allowed]
            points.append(
                OperatingPoint(
                    target=target,
                    threshold=threshold,
                    detection_rate=share(attack_test > threshold),
                    false_alarm_rate=share(benign_test > threshold),
                )
            )
    return tuple(points)


def ratio(top: float, bottom: float) -> float | None:
    return float(top / bottom) if bottom else None


def share(flags: Array) -> float | None:
    return ratio(flags.sum(), len(flags))


def mean(values: Iterable[float | None]) -> float | None:
    """The mean of the values that are defined."""
    defined = [value for value in values if value is not None]
    return ratio(sum(defined), len(defined))


def _areas(positive: Array, scores: Array) -> tuple[float | None, float | None]:
    """The area under the ROC curve, and average precision."""
    if positive.all() or not positive.any():
        return None, None
    true, false = alarm_counts(positive, scores)
    recall = np.append(0, true / true[-1])
    roc = np.trapezoid(recall, np.append(0, false / false[-1]))
    return float(roc), float(np.diff(recall) @ (true / (true + false)))
