"""Flows from packets that keep coming, in memory that follows the number of live flows."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from hedgerow.flows.columns import ENDPOINTS
from hedgerow.flows.meter.assign import assign_flows
from hedgerow.flows.meter.features import rows
from hedgerow.flows.meter.gaps import HANDSHAKE
from hedgerow.flows.meter.lifetimes import NEVER
from hedgerow.flows.meter.piece import Totals
from hedgerow.flows.meter.totals import landmarks, pieces, totals
from hedgerow.flows.packets import PACKETS

SWEEP_PACKETS = 2**18
FOLD_PACKETS = HANDSHAKE
"""Shorter flows are kept as packets: totals take the room of 16, and must follow the handshake."""

_HELD = pl.Schema({**PACKETS, "folded": pl.UInt32()})


class Tracker:
    """Takes packets with `add`, and gives up the flows that have ended with `sweep`."""

    def __init__(self, window: float | None, origin: int) -> None:
        self._window, self._origin = window, origin
        self._held = self._waiting = _HELD.to_frame()
        self._totals: Totals = {}
        self._added = self._clock = 0
        self.late = 0
        """How many packets came after a sweep had passed their time."""

    @property
    def due(self) -> bool:
        """Whether enough has come to pay for a sweep, which handles every live flow."""
        return self._added >= max(SWEEP_PACKETS, len(self._held) // 2)

    def add(self, packets: pl.DataFrame) -> None:
        self._waiting = self._waiting.vstack(packets.with_columns(folded=pl.lit(0, pl.UInt32)))
        self._added += len(packets)
        self.late += int((packets["time"] < self._clock).sum())

    def sweep(self, clock: int = NEVER) -> Iterator[pl.DataFrame]:
        """The flows that have ended by `clock`, the time before which no more packets will come."""
        ended, earlier = self._advance(clock)
        if len(ended):
            for piece in pieces(ended, earlier):
                yield rows(piece).sort("ts", *ENDPOINTS, maintain_order=True)

    def _advance(self, clock: int) -> tuple[pl.DataFrame, Totals]:
        self._added, self._clock, earlier = 0, clock, self._totals
        ready = self._waiting["time"] < clock
        self._held, self._waiting = (
            self._held.vstack(self._waiting.filter(ready)).rechunk(),
            self._waiting.filter(~ready),
        )
        packets = self._held = assign_flows(self._held, window=self._window, origin=self._origin)
        flow, live = packets["flow"].to_numpy(), packets["expires"].to_numpy() > clock
        long = np.bincount(flow) > FOLD_PACKETS
        long[flow[packets["folded"].to_numpy() > 0]] = True
        marks = self._fold(packets.filter(live & long[flow]))
        self._held = marks.vstack(packets.select(*_HELD).filter(live & ~long[flow]))
        return packets.filter(~live), earlier

    def _fold(self, packets: pl.DataFrame) -> pl.DataFrame:
        """Replace the totals with those of these flows, and give their landmarks."""
        marks, sums, count = [_HELD.to_frame()], [], 0
        for piece in pieces(packets, self._totals, lasting=True) if len(packets) else ():
            placed = landmarks(piece).with_columns(pl.col("folded") + count)
            marks.append(placed.select(*_HELD).cast(_HELD))
            sums.append(totals(piece))
            count += piece.flows.count
        names = sums[0] if sums else ()
        self._totals = {name: np.concatenate([each[name] for each in sums], -1) for name in names}
        return pl.concat(marks)
