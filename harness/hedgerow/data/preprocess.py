"""Rows in original units to the finite numbers that a model reads."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from safetensors import safe_open
from safetensors.numpy import save_file

from hedgerow.contracts import Matrix, Problem

Scaling: TypeAlias = Annotated[
    Literal["none", "zscore", "minmax", "signed_log"],
    Field(description="How numbers are scaled; signed_log is z-scores of sign(x) log(1 + |x|)."),
]
Clip: TypeAlias = Annotated[
    Annotated[float, Field(gt=0)] | None,
    Field(description="Cut each number off at this many standard deviations from its mean, as 3."),
]
Array = TypeVar("Array")

FILE = "preprocessor.safetensors"
LARGEST = 1e30
"""Leaves float32 room for a difference, and keeps a reciprocal from being flushed to zero."""
REACH = 1e4
"""How many training ranges a value may lie outside that range before it is cut off."""


@dataclass(frozen=True)
class Preprocessor:
    """Imputes, bounds and scales the numbers, then appends a 0/1 column for each category.

    It takes NumPy or JAX arrays, so training, scoring and gradients share these very steps.
    """

    scaling: Scaling
    numeric: NDArray[np.int32]
    """The columns that hold numbers. The next five arrays have an entry for each."""
    median: Matrix
    low: Matrix
    high: Matrix
    centre: Matrix
    spread: Matrix
    categorical: NDArray[np.int32]
    """For each 0/1 column, the column that it tests."""
    codes: Matrix
    """For each 0/1 column, the code that it tests for. Only codes of training rows have one."""

    @classmethod
    def fit(cls, problem: Problem, x: Matrix, scaling: Scaling, clip: Clip = None) -> Self:
        """Learn every step from `x`, which must hold training rows only."""
        named = np.array([name in problem.categories for name in problem.features])
        numeric = np.flatnonzero(~named).astype(np.int32)
        statistics = np.array([_statistics(x[:, i], scaling, clip) for i in numeric], np.float32)
        median, low, high, centre, spread = statistics.reshape(-1, 5).T.copy()
        seen = [
            (i, code) for i in np.flatnonzero(named) for code in np.unique(x[:, i]) if code >= 0
        ]
        categorical = np.array([i for i, _ in seen], np.int32)
        codes = np.array([code for _, code in seen], np.float32)
        return cls(scaling, numeric, median, low, high, centre, spread, categorical, codes)

    @property
    def sources(self) -> NDArray[np.int32]:
        """For each column that comes out, the feature that it came from."""
        return np.concatenate([self.numeric, self.categorical])

    def __call__(self, x: Array) -> Array:
        rows: Any = x
        xp = rows.__array_namespace__()
        numbers = rows if len(self.numeric) == rows.shape[1] else rows.take(self.numeric, axis=1)
        numbers = xp.where(xp.isnan(numbers), self.median, numbers)
        numbers = xp.minimum(xp.maximum(numbers, self.low), self.high)
        if self.scaling == "signed_log":
            numbers = _signed_log(numbers)
        if self.scaling != "none":
            numbers = (numbers - self.centre) / self.spread
        if len(self.codes):
            flags = rows.take(self.categorical, axis=1) == self.codes
            numbers = xp.concatenate([numbers, flags.astype(numbers.dtype)], axis=1)
        return cast(Array, numbers)

    def save(self, folder: Path) -> None:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        scaling = arrays.pop("scaling")
        save_file(arrays, folder / FILE, {"scaling": scaling})

    @classmethod
    def load(cls, folder: Path) -> Self:
        with safe_open(folder / FILE, "numpy") as file:
            names = file.keys()
            return cls(file.metadata()["scaling"], **{n: file.get_tensor(n) for n in names})


def _signed_log(x: Any) -> Any:
    # With sign() and abs(), the gradient would vanish at 0, the commonest value in a flow.
    xp = x.__array_namespace__()
    negative = x < 0
    size = xp.log1p(xp.where(negative, -x, x))
    return xp.where(negative, -size, size)


def _statistics(column: Matrix, scaling: Scaling, clip: Clip) -> tuple[float, ...]:
    """One column's median, bounds, centre and spread, worked out in float64."""
    values = np.clip(column.astype(np.float64), -LARGEST, LARGEST)
    missing = np.isnan(values)
    median = 0.0 if missing.all() else float(np.median(values[~missing]))
    values[missing] = median
    reach = REACH * (np.ptp(values) or 1.0)
    low, high = max(values.min() - reach, -LARGEST), min(values.max() + reach, LARGEST)
    if clip and not missing.all():
        mean, width = values[~missing].mean(), clip * values[~missing].std()
        low, high = max(low, mean - width), min(high, mean + width)
    if scaling == "signed_log":
        values = _signed_log(values)
    if scaling == "minmax":
        centre, spread = values.min(), np.ptp(values)
    else:
        centre, spread = values.mean(), values.std()
    # The deviation of a constant column can be rounding error rather than zero.
    varies = np.ptp(values) > 0 and spread > 1 / LARGEST
    return median, low, high, centre, spread if varies else 1.0
