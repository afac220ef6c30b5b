"""Sums and statistics over rows that stand in consecutive groups, such as flows' packets."""

from __future__ import annotations

import numpy as np

from hedgerow.flows.packets import Array

# Far enough apart that groups' values never meet, and 2**20 groups still fit in 64 bits.
APART = 2**42


def changes(values: Array) -> Array:
    """Whether each value differs from the one before. The first does."""
    changed = np.ones(len(values), bool)
    changed[1:] = values[1:] != values[:-1]
    return changed


class Groups:
    """Some rows of a table, each owned by one of `count` groups. Owners never decrease.

    Methods take a value for each of these rows, and give a result for each group: 0 if empty.
    """

    def __init__(self, owner: Array, count: int, rows: Array | None = None) -> None:
        self.owner, self.count = owner, count
        self.rows = np.arange(len(owner)) if rows is None else rows
        self.begins = changes(owner)
        self._starts = np.flatnonzero(self.begins)
        self._stops = np.append(self._starts[1:], len(owner))[: len(self._starts)]
        self._present = owner[self._starts]

    def where(self, chosen: Array) -> Groups:
        places = np.flatnonzero(chosen)
        return Groups(self.owner[places], self.count, self.rows[places])

    def runs(self, begins: Array) -> tuple[Groups, Groups]:
        """Cut the groups further. Gives the rows by run, and the runs by group."""
        begins = begins | self.begins
        owners = self.owner[begins]
        return Groups(np.cumsum(begins) - 1, len(owners), self.rows), Groups(owners, self.count)

    @property
    def first_rows(self) -> Array:
        """In the table, for each group that has any."""
        return self.rows[self._starts]

    @property
    def last_rows(self) -> Array:
        rows: Array = self.rows[self._stops - 1]
        return rows

    @property
    def sizes(self) -> Array:
        return self._each(self._stops - self._starts)

    def first(self, column: Array) -> Array:
        """From a whole column of the table."""
        return self._each(column[self.first_rows])

    def last(self, column: Array) -> Array:
        """From a whole column of the table."""
        return self._each(column[self.last_rows])

    def sum(self, values: Array) -> Array:
        wide = values.astype(np.result_type(values, np.int64), copy=False)
        return self._each(np.add.reduceat(wide, self._starts))

    def min(self, values: Array) -> Array:
        return self._each(np.minimum.reduceat(values, self._starts))

    def max(self, values: Array) -> Array:
        return self._each(np.maximum.reduceat(values, self._starts))

    def steps(self, values: Array, origins: Array | None = None) -> Array:
        """For each row, its value less the one before. A first row has 0, or its group's origin."""
        steps = np.diff(values, prepend=values[:1])
        firsts = values[self._starts]
        steps[self._starts] = 0 if origins is None else firsts - origins[self._present]
        return steps

    def running_sum(self, values: Array) -> Array:
        total = np.cumsum(values, dtype=np.int64)
        before = total[self._starts] - values[self._starts]
        running: Array = total - np.repeat(before, self._stops - self._starts)
        return running

    def running_max(self, values: Array) -> Array:
        """Of values from 0 to below `APART`."""
        lift = self.owner * APART
        running: Array = np.maximum.accumulate(values + lift) - lift
        return running

    def moments(self, values: Array) -> Array:
        """Five rows: the count, least, greatest, total, and sum of squared deviations."""
        values, sizes = values.astype(np.float64), self.sizes
        total = self.sum(values)
        squares = self.sum((values - ratio(total, sizes)[self.owner]) ** 2)
        return np.stack([sizes, self.min(values), self.max(values), total, squares])

    def _each(self, values: Array) -> Array:
        if len(values) == self.count:
            return values
        spread = np.zeros(self.count, values.dtype)
        spread[self._present] = values
        return spread


def merged(one: Array, other: Array) -> Array:
    """The moments of two sets of values together (Chan, Golub and LeVeque, 1979)."""
    both: Array = one + other
    # Adding is right wherever either set is empty.
    mixed = np.flatnonzero(one[0] * other[0])
    (m, low, high, total, _), (n, lower, higher, rest, _) = one[:, mixed], other[:, mixed]
    both[1, mixed], both[2, mixed] = np.minimum(low, lower), np.maximum(high, higher)
    both[4, mixed] += (total / m - rest / n) ** 2 * m * n / (m + n)
    return both


def ratio(numerator: Array, denominator: Array) -> Array:
    """As in flowmeter, 0 where there is nothing to divide by."""
    found: Array = np.zeros(len(numerator))
    np.divide(numerator, denominator, out=found, where=denominator > 0)
    return found
