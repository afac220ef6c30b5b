"""A query attack for tables, after the Square Attack (Andriushchenko et al., 2020)."""

import numpy as np

from hedgerow.contracts import Budget, Matrix, Target
from hedgerow.training.pgd import length, project, quotient
from hedgerow_attacks.bounded import Bounded
from hedgerow_attacks.search import Places, Points, Queries, search

GUIDES = 16
CANDIDATES = 4000


class Query(Bounded):
    """Random search on the detector's scores. It needs no gradients, so every model faces it."""

    queries: Queries = 300

    def perturb(self, target: Target, budget: Budget, seed: int) -> Matrix:
        random, epsilon = np.random.default_rng(seed), budget.size
        x, unit = target.rows.x, target.unit
        guides = _guides(target, random)

        def propose(best: Points, alive: Places, query: int) -> Points:
            # Trees give way near real rows of another class, and networks at the budget's edge.
            chosen = random.integers(guides.shape[1], size=len(alive))
            chosen = np.full_like(chosen, query) if query < guides.shape[1] else chosen
            towards = np.nan_to_num(target.train.x[guides[alive, chosen]] - x[alive], posinf=0)
            towards = project(
                quotient(towards, unit[alive]) * (unit[alive] > 0), epsilon, self.norm
            )
            if query < guides.shape[1]:
                return np.asarray(towards)
            share = max(0.5 * (1 - query / self.queries) ** 3, 2 / x.shape[1])
            picked = (random.random(best.shape, np.float32) < min(share, 0.5)) & (unit[alive] > 0)
            signs = (2 * random.integers(2, size=best.shape, dtype=np.int8) - 1) * picked
            guided = random.random((len(alive), 1)) < 0.3
            if self.norm == "linf":
                return np.where(picked, np.where(guided, towards, epsilon * signs), best)
            edge = best + quotient(signs, length(1.0 * signs)) * epsilon * share**0.5
            edge = epsilon * quotient(edge, length(edge))
            return np.asarray(
                project(np.where(guided, np.where(picked, towards, best), edge), epsilon, "l2")
            )

        def rows(delta: Points, alive: Places) -> Matrix:
            return (x[alive] + delta * unit[alive]).astype(np.float32)

        wrong = target.rows.y[:, None] != np.arange(len(target.problem.classes))
        delta = search(target.detector, wrong, np.zeros(x.shape), propose, rows, self.queries)
        return rows(delta, np.arange(len(x)))


def _guides(target: Target, random: np.random.Generator) -> Places:
    """For each row, the nearest training rows of other classes, out of a sample of each class."""
    classes = [np.flatnonzero(target.train.y == each) for each in np.unique(target.train.y)]
    pool = np.concatenate(
        [random.permutation(c)[: CANDIDATES // len(classes) + 1] for c in classes]
    )
    unit = target.unit.max(axis=0).astype(np.float64)
    ours, theirs = (
        np.nan_to_num(quotient(x, unit)) * (unit > 0) for x in (target.rows.x, target.train.x[pool])
    )
    distances = (theirs**2).sum(axis=1) - 2 * ours @ theirs.T
    distances[target.rows.y[:, None] == target.train.y[pool]] = np.inf
    return pool[np.argsort(distances, axis=1)[:, :GUIDES]]
