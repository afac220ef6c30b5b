"""Random search, which asks a detector for nothing but its answers."""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hedgerow.contracts import Detector, Matrix
from hedgerow.progress import progress

Queries: TypeAlias = Annotated[
    int, Field(ge=1, le=100_000, description="The most changed copies of each row that it tries.")
]
Points: TypeAlias = NDArray[Any]
Places: TypeAlias = NDArray[np.intp]


def search(
    detector: Detector,
    goals: NDArray[np.bool_],
    start: Points,
    propose: Callable[[Points, Places, int], Points],
    rows: Callable[[Points, Places], Matrix],
    queries: int,
) -> Points:
    """For each row, the first point that gets one of its `goals` decided, or else the closest.

    `propose` varies the best points so far, and `rows` turns points into features. Both are told
    which rows are still being searched. A row with no goal is left at its start.
    """
    best, closest = start.copy(), np.full(len(start), -np.inf)
    alive = np.flatnonzero(goals.any(axis=1))
    with progress("Searching", queries, "queries") as bar:
        for query in range(queries + 1):
            if not len(alive):
                break
            points = propose(best[alive], alive, query - 1) if query else best[alive]
            answer = detector.predict(rows(points, alive))
            logs = np.log(np.maximum(answer.scores, 1e-38), dtype=np.float64)
            wanted, others = (np.where(m, logs, -np.inf) for m in (goals[alive], ~goals[alive]))
            lead = wanted.max(axis=1) - others.max(axis=1)
            won = goals[alive, answer.decisions]
            # Ties are taken, to wander over the plateaus of trees.
            keep = won | (lead >= closest[alive])
            best[alive[keep]], closest[alive[keep]] = points[keep], lead[keep]
            alive = alive[~won]
            bar.update(query > 0)
    return best
