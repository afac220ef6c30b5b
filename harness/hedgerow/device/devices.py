"""Flows and alerts, counted by the address at either end."""

import polars as pl

from hedgerow.contracts import Frozen

MOST_KEPT = 100_000
"""A flood from spoofed sources must not fill a gateway's memory, so the quietest are forgotten."""

_ENDS = {"id.orig_h": "sent", "id.resp_h": "received"}


class Device(Frozen):
    address: str
    flows: int
    alerts_sent: int
    alerts_received: int
    commonest: str | None
    """The class of most of its alerts."""


class Tally:
    def __init__(self) -> None:
        self._parts: list[pl.DataFrame] = []
        self._rows = 0

    def add(self, flows: pl.DataFrame, alarms: pl.Series) -> None:
        """`alarms` has each flow's attack class, or null."""
        for column, end in _ENDS.items():
            if column in flows:
                ends = pl.DataFrame({"address": flows[column].cast(pl.String), "alarm": alarms})
                counts = ends.drop_nulls("address").group_by("address", "alarm").len()
                self._parts.append(
                    counts.with_columns(pl.col("len").cast(pl.Int64), end=pl.lit(end))
                )
                self._rows += len(counts)
        if self._rows > 2 * MOST_KEPT or len(self._parts) > 1000:
            self._parts = [self._counts().top_k(MOST_KEPT, by=["len", "address"])]
            self._rows = len(self._parts[0])

    def devices(self, most: int) -> tuple[Device, ...]:
        """Those with the most alerts first."""
        if not self._parts:
            return ()
        count, alarm = pl.col("len"), pl.col("alarm")
        alerts = {
            f"alerts_{end}": count.filter(alarm.is_not_null(), pl.col("end") == end).sum()
            for end in _ENDS.values()
        }
        ranked = (
            self._counts()
            .sort(count.sum().over("address", "alarm"), alarm, descending=[True, False])
            .group_by("address")
            .agg(flows=count.sum(), commonest=alarm.drop_nulls().first(), **alerts)
            .sort(pl.sum_horizontal(*alerts), "flows", "address", descending=[True, True, False])
        )
        return tuple(Device(**row) for row in ranked.head(most).iter_rows(named=True))

    def _counts(self) -> pl.DataFrame:
        summed = pl.concat(self._parts).group_by("address", "alarm", "end").agg(pl.col("len").sum())
        return summed.select("address", "alarm", "len", "end")
