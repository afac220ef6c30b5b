"""How the strict split's test rows compare with its training rows."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from hedgerow.data.audit.findings import Drift
from hedgerow.data.audit.scan import rounded
from hedgerow.data.hashing import mix
from hedgerow.data.sample import Sample

Mask = NDArray[np.bool_]

MIN_DISTANCE = 0.1
_SIGNIFICANCE = 0.01
_MIN_ROWS = 10


def twins(sample: Sample, train: Mask, test: Mask) -> tuple[float, float]:
    """The share of test rows with a copy in training, and with a copy or a near-repeat."""
    numeric = len(sample.schema.numeric)
    codes = sample.x[:, numeric:].T.view(np.uint32)
    near = mix(*map(rounded, sample.x[:, :numeric].T), *codes)
    exact = sample.keys["vector"].to_numpy()
    copies, near_repeats = (float(np.isin(h[test], h[train]).mean()) for h in (exact, near))
    return copies, near_repeats


def drift(sample: Sample, train: Mask, test: Mask) -> tuple[Drift, ...]:
    """The numeric features that differ by `MIN_DISTANCE` or more, and by more than chance."""
    from scipy.stats import ks_2samp

    names = sample.schema.numeric

    def drifted(name: str, strided: NDArray[np.float32]) -> Drift | None:
        column = strided.copy()
        before, after = (column.compress(side & ~np.isnan(column)) for side in (train, test))
        if min(len(before), len(after)) < _MIN_ROWS:
            return None
        result = ks_2samp(before, after, method="asymp")
        if result.statistic < MIN_DISTANCE or result.pvalue >= _SIGNIFICANCE / len(names):
            return None
        return Drift(column=name, distance=result.statistic)

    with ThreadPoolExecutor(4) as threads:
        found = list(filter(None, threads.map(drifted, names, sample.x.T)))
    return tuple(sorted(found, key=lambda each: -each.distance))
