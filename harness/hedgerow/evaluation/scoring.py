"""Scoring a detector on a split. Its answers are checked before anything is made of them."""

from dataclasses import dataclass

import numpy as np

from hedgerow.contracts import ContractError, Detector, Matrix, Prediction, Problem
from hedgerow.data.protocol import TEST, VALIDATION
from hedgerow.data.split import Split, SplitFacts
from hedgerow.evaluation.metrics import attack_scores, measure, operating_points
from hedgerow.results.measures import Metrics, OperatingPoint
from hedgerow.results.predictions import Packed, Predictions


@dataclass(frozen=True)
class Scored:
    metrics: Metrics
    predictions: Predictions


@dataclass(frozen=True)
class Scores:
    validation: Scored
    test: Scored
    operating_points: tuple[OperatingPoint, ...]


def predict(detector: Detector, problem: Problem, x: Matrix) -> Prediction:
    """The detector's answer, if it keeps the contract. The argmax of NaN would pass for class 0."""
    answer = detector.predict(x)
    scores, decisions = np.asarray(answer.scores, np.float32), np.asarray(answer.decisions)
    shape = len(x), len(problem.classes)
    if scores.shape != shape or decisions.shape != shape[:1]:
        raise ContractError(
            f"the detector gave scores of shape {scores.shape} and decisions of shape "
            f"{decisions.shape}, for {shape[0]} rows and {shape[1]} classes"
        )
    if not np.isfinite(scores).all():
        raise ContractError("the detector gave NaN or infinite scores")
    if (scores < -1e-6).any() or not np.allclose(scores.sum(axis=1), 1, atol=1e-3):
        raise ContractError("the detector's scores are not probabilities that sum to 1")
    if not np.isin(decisions, range(shape[1])).all():
        raise ContractError(f"the detector's decisions are not all in 0 to {shape[1] - 1}")
    return Prediction(scores, decisions.astype(np.int32))


def score(detector: Detector, split: Split) -> Scores:
    problem = split.problem
    scored = []
    for part, rows in ((VALIDATION, split.validation), (TEST, split.test)):
        prediction = predict(detector, problem, rows.x)
        predictions = Predictions(
            originals=Packed.of(split.originals[part], "<u2"),
            repeats=Packed.of(split.repeats[part], "<u4"),
            decisions=Packed.of(prediction.decisions, "<u2"),
            attack_scores=Packed.of(attack_scores(problem, prediction.scores), "<f4"),
        )
        metrics = measure(problem, rows.y, prediction, split.repeats[part])
        scored.append(Scored(metrics, predictions))

    validation, test = scored
    return Scores(
        validation, test, thresholds(split.facts, validation.predictions, test.predictions)
    )


def thresholds(
    facts: SplitFacts, validation: Predictions, test: Predictions
) -> tuple[OperatingPoint, ...]:
    benign = np.array([each.benign for each in facts.classes])
    calm, tested = benign[test.originals.array()], test.attack_scores.array()
    validated = validation.attack_scores.array()[benign[validation.originals.array()]]
    return operating_points(validated, tested[~calm], tested[calm])
