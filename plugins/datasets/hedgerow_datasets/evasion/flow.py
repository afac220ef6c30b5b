"""A flow as its features describe it, and what the sender's changes do to it."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hedgerow.contracts import Changes, Matrix, Room, Rules, Unsupported
from hedgerow.contracts.evasion import Column
from hedgerow_datasets.evasion.series import Series, ratio

Columns: TypeAlias = Mapping[str, Column]

MTU = 1500
IP_HEADER = 20
SECOND = 1e6
PAUSES = (1 * SECOND, 5 * SECOND, 60 * SECOND)
"""A longer gap starts a subflow, counts as idle time, or ends a UDP flow."""


@dataclass(frozen=True)
class Flow:
    """Times are in microseconds, and NaN stands for what the features do not tell."""

    sent: Series
    """The payloads of the sender's packets."""
    received: Series
    data_packets: Column
    """How many of the sender's packets have a payload."""
    first: Column
    """The payload of the first."""
    header: Column
    """The sender's smallest transport header."""
    duration: Column
    gaps: Series
    sent_gaps: Series
    lead: Column
    """The time that the added packets take, before the flow's own first packet."""
    stretch: Column
    padding: Column

    @property
    def span(self) -> Column:
        """Zeek's duration stops before the last packets of a closed flow."""
        return np.fmax(self.duration, self.gaps.total)

    def changed(self, changes: Changes) -> "Flow":
        padding, packets, payload, gap, delay = changes
        loaded, stretch = changes.loaded, 1 + ratio(delay, self.span)
        added = Series.repeat(payload, loaded) + Series.repeat(0 * payload, packets - loaded)
        waits = Series.repeat(gap, packets)
        return replace(
            self,
            sent=self.sent.padded(padding, self.data_packets) + added,
            data_packets=self.data_packets + loaded,
            first=np.where(packets > 0, payload, self.first + padding * (self.first > 0)),
            duration=self.duration * stretch + waits.total,
            gaps=self.gaps * stretch + waits,
            sent_gaps=self.sent_gaps * stretch + waits,
            lead=waits.total,
            stretch=stretch,
            padding=padding,
        )


class FlowRules(Rules):
    """A feature set says how to read a flow from its features, and how to describe one."""

    longest: float | None = None
    """The seconds after which the meter cuts a flow."""

    @abstractmethod
    def read(self, columns: Columns) -> Flow: ...

    @abstractmethod
    def sums(self, flow: Flow, columns: Columns) -> dict[str, Column]:
        """The features that go up by as much as these values do."""

    @abstractmethod
    def statistics(self, flow: Flow, columns: Columns) -> dict[str, Column]:
        """The other features that the sender's changes touch."""

    @staticmethod
    def columns(x: Matrix, names: Sequence[str]) -> Columns:
        """A feature that this copy of the data lacks reads as missing."""
        given = dict(zip(names, np.array(x.T, np.float64, order="C"), strict=True))
        return defaultdict(lambda: np.full(len(x), np.nan), given)

    def room(self, x: Matrix, names: Sequence[str]) -> Room:
        columns = self.columns(x, names)
        flow = self.read(columns)
        known = (flow.sent.count > 0) & (flow.sent.total >= 0) & (flow.received.count >= 0)
        if not known.any():
            raise Unsupported("the features do not tell how many packets and bytes a flow has")
        # A rate is missing where the flow took no time, and missing cells must stay true.
        timed = known & (flow.duration >= 0) & ~np.isnan(x).any(axis=1)
        time = (self.longest or np.inf) * SECOND - flow.span

        # Subflows and idle periods are kept as they are: the longest gap stays on its side.
        longest = np.nan_to_num(flow.gaps.most)
        pause = np.array([*PAUSES, np.inf])[np.searchsorted(PAUSES, longest)]
        slowest = 0.999 * pause / np.maximum(longest, 1)
        delay = np.where(longest > 0, slowest - 1, np.inf) * np.maximum(flow.span, 1e-9)
        payload = MTU - IP_HEADER - flow.header
        largest = np.fmax(flow.sent.most, ratio(flow.sent.total, flow.data_packets))

        def whole(value: Column | float, where: NDArray[np.bool_]) -> Column:
            return np.asarray(np.floor(np.where(where, np.nan_to_num(value), 0).clip(0, 2**53)))

        most = Changes(
            padding=whole(payload - largest, known & (flow.data_packets > 0)),
            packets=whole(np.inf, known),
            payload=whole(payload, known),
            # Which of several active periods is the first, and would grow, is not known.
            gap=whole(0.999 * PAUSES[0], timed & (longest <= PAUSES[1])),
            delay=whole(delay, timed & (flow.span > 0)),
        )
        return Room(
            most, whole(time, timed), whole(flow.data_packets, known), flow.header + IP_HEADER
        )

    def apply(self, x: Matrix, names: Sequence[str], changes: Changes) -> Matrix:
        """Each feature moves as its definition does, so a row's own oddities are not undone."""
        columns = self.columns(x, names)
        flow = self.read(columns)
        both = flow, flow.changed(changes)
        before, after = (self.sums(each, columns) for each in both)
        new = {name: columns[name] + (after[name] - before[name]) for name in after}
        before, after = (self.statistics(each, columns) for each in both)
        for name in after.keys() & set(names):
            old, was, now = columns[name], before[name], after[name]
            new[name] = np.where((old > 0) & (was > 0), old * ratio(now, was), old + (now - was))
        changed = np.array([new.get(name, columns[name]) for name in names], np.float32).T
        return np.where(np.isnan(changed), x, changed)


def read_flow(
    sent: Series,
    received: Series,
    data_packets: Column,
    first: Column,
    header: Column,
    duration: Column,
    gaps: Series,
    sent_gaps: Series,
) -> Flow:
    """A flow that has not been changed."""
    # CICFlowMeter gives some flows headers of billions of bytes, of either sign.
    header = np.where((header >= 0) & (header <= 60), header, 20)
    zero = np.zeros_like(header)
    return Flow(
        sent, received, data_packets, first, header, duration, gaps, sent_gaps, zero, zero + 1, zero
    )
