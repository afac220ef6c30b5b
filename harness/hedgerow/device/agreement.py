"""Whether two detectors give the same answers, as far as rounding allows."""

import numpy as np
from numpy.typing import NDArray

from hedgerow.contracts import Prediction

TOLERANCE = 1e-3


def differing(
    expected: Prediction, found: Prediction, tolerance: float = TOLERANCE
) -> NDArray[np.bool_]:
    """The rows with a score too far off, or with another decision where there was no tie."""
    rows = np.arange(len(expected.decisions))
    lead = expected.scores[rows, expected.decisions] - expected.scores[rows, found.decisions]
    error = np.abs(found.scores - expected.scores).max(axis=1)
    # Only the error that is really there excuses a decision, so equal scores excuse none.
    tied = (np.abs(lead) <= 2 * error) & (error > 0)
    same = (error <= tolerance) & ((found.decisions == expected.decisions) | tied)
    return np.asarray(~same)
