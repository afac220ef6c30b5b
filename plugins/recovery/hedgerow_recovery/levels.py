"""Cutting a detector's scores into a few levels."""

import numpy as np

from hedgerow.contracts import Matrix, Scalar, Simulator

_TAILS = np.array([0.5, 0.25, 0.1, 0.05, 0.02, 0.01, 0.003, 0.001])


def edges(simulator: Simulator) -> Matrix:
    """Finest where benign and attack scores meet, on whatever scale the detector gives them."""
    benign, attack = simulator.scores
    # A score on an edge falls below it, and detectors give many attacks one and the same score.
    lowest = np.nextafter(np.quantile(attack, _TAILS).astype(np.float32), np.float32(0))
    return np.sort([*np.quantile(benign, 1 - _TAILS), *lowest, 0.5]).astype(np.float32)


def level(edges: Scalar, score: Scalar) -> Scalar:
    """From 0 to `len(edges)`."""
    return (score > edges).sum(axis=-1)
