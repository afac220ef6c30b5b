"""Some whole flows' packets as arrays, with the totals of what was folded before them."""

from typing import TypeAlias

import numpy as np
import polars as pl

from hedgerow.flows.meter.groups import Groups, changes
from hedgerow.flows.packets import Array

Totals: TypeAlias = dict[str, Array]
"""Arrays whose last axis runs over flows."""


class Piece:
    def __init__(self, packets: pl.DataFrame, earlier: Totals, lasting: bool) -> None:
        """A landmark's `folded` is its flow's place in `earlier`, from 1. Other packets have 0.

        `lasting` says that these flows will go on.
        """
        self.packets, self._earlier, self.lasting = packets.rechunk(), earlier, lasting
        begins = changes(self["flow"])
        self.flows = Groups(np.cumsum(begins) - 1, int(begins.sum()))
        self.forward, self.fresh = self["forward"], self["folded"] == 0
        self.sides = {"fwd": self.flows.where(self.forward), "bwd": self.flows.where(~self.forward)}
        self.folded = self.flows.first(self["folded"]).astype(np.int64)
        time = self["time"]
        self.gap = self.flows.steps(time)
        """The time since the flow's last packet."""
        self.side_gap = np.zeros_like(time)
        """The time since the same sender's last packet."""
        for side in self.sides.values():
            self.side_gap[side.rows] = side.steps(time[side.rows])

    def __getitem__(self, column: str) -> Array:
        return self.packets[column].to_numpy()

    def before(self, name: str, *rows: int) -> Array:
        """Each flow's total so far, which is 0 unless the flow was folded."""
        known = np.flatnonzero(self.folded)
        if not len(known):
            return np.zeros((*rows, self.flows.count), np.int64)
        found = np.zeros((*rows, self.flows.count), self._earlier[name].dtype)
        found[..., known] = self._earlier[name][..., self.folded[known] - 1]
        return found
