"""What a detector says about a node's flows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from hedgerow.contracts import InputError, Labels, Matrix
from hedgerow.results.record import Result

_QUANTILES = 20_000


@dataclass(frozen=True)
class Scores:
    """Attack scores, a row each."""

    benign: Matrix
    attack: Matrix
    kinds: Labels
    """The class of each attack row."""

    def draw(self, rng: np.random.RandomState, steps: int, episodes: int) -> tuple[Matrix, Matrix]:
        """By step and episode, the score if the node is healthy, and the score if it is not.

        An episode keeps to one class of attack. Otherwise a detector that is blind to a class
        would be rescued by the next flow.
        """
        order = np.argsort(self.kinds, kind="stable")
        kind = rng.choice(self.kinds, episodes)
        first, end = (np.searchsorted(self.kinds[order], kind, side) for side in ("left", "right"))
        rows: NDArray[np.intp] = order[rng.randint(first, end, (steps, episodes))]
        return rng.choice(self.benign, (steps, episodes)), self.attack[rows]


@dataclass(frozen=True)
class Signal:
    """The scores that policies learn from, and those that they are scored on."""

    training: Scores
    test: Scores

    @classmethod
    def normal(cls, benign: tuple[float, float], attack: tuple[float, float]) -> Self:
        """From a mean and a standard deviation each, clipped to the range of a score."""
        z = special.ndtri((np.arange(_QUANTILES) + 0.5) / _QUANTILES)
        low, high = ((mean + sd * z).clip(0, 1).astype(np.float32) for mean, sd in (benign, attack))
        scores = Scores(low, high, np.zeros(_QUANTILES, np.int32))
        return cls(scores, scores)

    @classmethod
    def of(cls, result: Result) -> Self:
        """A real detector's, on its validation rows and on its test rows."""
        parts = []
        for part in ("validation", "test"):
            stored = result.predictions[part]
            kinds, scores = stored.originals.array().astype(np.int32), stored.attack_scores.array()
            benign = np.array([each.benign for each in result.split.classes])[kinds]
            if benign.all() or not benign.any():
                raise InputError(
                    f"Recovery needs both benign and attack rows, and the {part} rows of "
                    f"{result.data.plugin.label} lack one of them. Give it more rows."
                )
            parts.append(Scores(scores[benign], scores[~benign], kinds[~benign]))
        return cls(*parts)
