"""How a measure of strangeness, such as a reconstruction error, becomes a score and a decision."""

import math
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hedgerow.contracts import Matrix, Problem, Rows

Threshold: TypeAlias = Annotated[
    float | None,
    Field(gt=0, description="A row stranger than this is an attack; if unset, chosen by MCC."),
]

FALSE_ALARMS = 0.01
SMALLEST = 1e-12


def benign_rows(problem: Problem, rows: Rows) -> NDArray[np.bool_]:
    """The row filter of a model that learns only what is normal."""
    return np.array(problem.benign)[rows.y]


def attack_odds(strangeness: Any, threshold: Any) -> Any:
    """Odds that are even at the threshold, for NumPy or JAX arrays.

    They grow as a logarithm, so that float32 scores still tell apart errors of 1e9 and 1e10.
    """
    xp = strangeness.__array_namespace__()
    return xp.log1p(strangeness / threshold) / math.log(2)


def choose_threshold(
    measure: Callable[[Matrix], NDArray[Any]], problem: Problem, train: Rows, validation: Rows
) -> float:
    """The threshold on `measure` with the best MCC on the validation rows.

    Where none beats chance, as when no row is an attack, it flags 1% of the benign training rows.
    """
    attack = ~benign_rows(problem, validation)
    threshold = _best_cut(measure(validation.x), attack) if len(validation) else None
    if threshold is None:
        threshold = np.quantile(measure(train.x[benign_rows(problem, train)]), 1 - FALSE_ALARMS)
    return max(float(threshold), SMALLEST)


def _best_cut(strangeness: NDArray[Any], attack: NDArray[np.bool_]) -> Any:
    levels, level = np.unique(strangeness.astype(np.float64), return_inverse=True)
    # Entry i counts the rows that pass when the threshold lies between levels i and i + 1.
    passed = np.cumsum(np.bincount(level), dtype=np.float64)[:-1]
    missed = np.cumsum(np.bincount(level, attack))[:-1]
    rows, attacks = len(attack), int(attack.sum())
    # MCC, but for a factor that no threshold changes.
    merit = (passed * attacks - missed * rows) / np.sqrt(passed * (rows - passed))
    return levels[merit.argmax() :][:2].mean() if merit.max(initial=0) > 0 else None
