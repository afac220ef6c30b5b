"""Whether traffic is far from what a bundle was trained on, by the quantiles in its manifest."""

import numpy as np
from numpy.typing import NDArray

from hedgerow.contracts import Matrix
from hedgerow.device.manifest import Manifest

MIN_FLOWS = 50
_STRAY_SHARE = 0.2
_FAR_GAP = 0.3
_FAR_SHARE = 0.25


class Drift:
    """A flood changes the mix of flows, and is no drift. So only two things count: flows that lie
    outside the training range, and a shift among those that pass as benign."""

    def __init__(self, manifest: Manifest) -> None:
        known = {name: each for name, each in manifest.spreads.items() if each.quantiles}
        self._names = np.array(list(known))
        self._columns = [manifest.problem.features.index(name) for name in known]
        self._levels = np.array(manifest.levels)[:, None]
        self._range = np.array([each.quantiles for each in known.values()], np.float32).T
        benign = [each.benign_quantiles or each.quantiles for each in known.values()]
        self._benign = np.array(benign, np.float32).T
        self._flows = self._strays = self._calm = 0
        self._outside = np.zeros(len(known))
        self._below, self._up_to = np.zeros((2, *self._benign.shape))
        self._present = np.zeros(len(known))

    def add(self, x: Matrix, benign: NDArray[np.bool_]) -> None:
        if not self._columns:
            return
        x = x[:, self._columns]
        outside = (x < self._range[0]) | (x > self._range[-1])
        self._flows += len(x)
        self._strays += int(outside.any(axis=1).sum())
        self._outside += outside.sum(axis=0)
        calm = x[benign]
        self._calm += len(calm)
        self._present += (~np.isnan(calm)).sum(axis=0)
        self._below += [(calm < quantile).sum(axis=0) for quantile in self._benign]
        self._up_to += [(calm <= quantile).sum(axis=0) for quantile in self._benign]

    def verdict(self) -> str | None:
        if self._flows >= MIN_FLOWS and self._strays > _STRAY_SHARE * self._flows:
            share = self._strays / self._flows
            return _far(
                f"{share:.0%} of flows lie outside its range, in {self._worst(self._outside)}"
            )
        if self._calm < MIN_FLOWS:
            return None
        # Kolmogorov and Smirnov's distance, at the stored quantiles. A tie spans many levels.
        present = self._present.clip(1)
        gaps = np.maximum(
            self._below / present - self._levels, self._levels - self._up_to / present
        )
        far = gaps.max(axis=0) * (gaps.max(axis=0) > _FAR_GAP)
        if np.count_nonzero(far) > _FAR_SHARE * len(far):
            return _far(f"the flows that pass as benign differ most in {self._worst(far)}")
        return None

    def _worst(self, weights: NDArray[np.float64]) -> str:
        order = np.argsort(-weights, kind="stable")[: min(np.count_nonzero(weights), 3)]
        return ", ".join(self._names[order])


def _far(how: str) -> str:
    return (
        f"This traffic is far from what the model was trained on: {how}. "
        "Its scores may not hold here, so train on traffic like this."
    )
