"""Sizes or gaps that are known only by their statistics, for many flows at once."""

from dataclasses import dataclass

import numpy as np

from hedgerow.contracts.evasion import Column


def ratio(above: Column, below: Column) -> Column:
    """0 where there is nothing to divide by, as both flow meters have it."""
    return above / np.where(below <= 0, np.inf, below)


@dataclass(frozen=True)
class Series:
    count: Column
    total: Column
    scatter: Column
    """The sum of squared distances from the mean."""
    least: Column
    most: Column

    @classmethod
    def of(cls, count: Column, total: Column, std: Column, least: Column, most: Column) -> "Series":
        return cls(count, total, std**2 * np.maximum(count - 1, 0), least, most)

    @classmethod
    def repeat(cls, value: Column, count: Column) -> "Series":
        return cls(count, value * count, np.zeros_like(count), value, value)

    @property
    def mean(self) -> Column:
        return ratio(self.total, self.count)

    @property
    def std(self) -> Column:
        return np.sqrt(ratio(self.scatter, self.count - 1))

    def __add__(self, other: "Series") -> "Series":
        count = self.count + other.count
        between = (self.mean - other.mean) ** 2 * ratio(self.count * other.count, count)

        def extreme(pick: np.ufunc, ours: Column, theirs: Column) -> Column:
            both = np.where(self.count > 0, pick(ours, theirs), theirs)
            return np.where(other.count > 0, both, ours)

        return Series(
            count,
            self.total + other.total,
            self.scatter + other.scatter + between,
            extreme(np.minimum, self.least, other.least),
            extreme(np.maximum, self.most, other.most),
        )

    def __mul__(self, factor: Column) -> "Series":
        total, least, most = (factor * each for each in (self.total, self.least, self.most))
        return Series(self.count, total, self.scatter * factor**2, least, most)

    def padded(self, padding: Column, filled: Column) -> "Series":
        """With `padding` on each of its `filled` members above 0, which hold its whole total."""
        empty = ratio(self.count - filled, self.count)
        return Series(
            self.count,
            self.total + padding * filled,
            self.scatter + empty * padding * (2 * self.total + filled * padding),
            self.least + padding * (self.least > 0),
            self.most + padding * (self.most > 0),
        )
