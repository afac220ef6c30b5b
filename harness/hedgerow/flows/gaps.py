"""Zeek's `missed_bytes`: TCP data that was acknowledged, but that the capture never saw."""

import polars as pl

from hedgerow.flows.packets import Flag, has

SIDE = ("flow", "forward")


def missed_bytes(packets: pl.LazyFrame) -> pl.LazyFrame:
    """`flow` and `missed_bytes`, for the flows whose handshake was seen: Zeek counts no others."""
    packets = packets.filter(pl.col("protocol") == "tcp", ~has(Flag.RST))
    streams = (
        packets.filter(has(Flag.SYN))
        .group_by(SIDE)
        .agg(origin=pl.col("seq").min(), origins=pl.col("seq").n_unique())
        # Two connections that share a flow have no one sequence to find gaps in.
        .filter(pl.col("origins") == 1)
        .filter(pl.len().over("flow") == 2)
    )
    acknowledged = (
        packets.filter(has(Flag.ACK))
        .select("flow", ~pl.col("forward"), "ack")
        .join(streams, on=SIDE)
        .group_by(SIDE)
        .agg(pl.col("origin").first(), acknowledged=_offset("ack").max().clip(0))
    )
    length = pl.col("payload_bytes").cast(pl.Int64) + has(Flag.SYN) + has(Flag.FIN)
    start, end = pl.col("start"), pl.col("end")
    reached = end.cum_max().shift(fill_value=0).over(SIDE)
    return (
        packets.select(*SIDE, "seq", length=length)
        .filter(pl.col("length") > 0)
        .join(acknowledged, on=SIDE)
        .with_columns(start=_offset("seq"))
        .with_columns(end=(start + pl.col("length")).clip(0, "acknowledged"))
        .sort(*SIDE, start)
        .with_columns(fresh=(end - pl.max_horizontal(start, reached)).clip(0))
        .group_by(SIDE)
        .agg(missed_bytes=pl.col("acknowledged").first() - pl.col("fresh").sum())
        .group_by("flow")
        .agg(pl.col("missed_bytes").sum())
    )


def _offset(column: str) -> pl.Expr:
    """A sequence number's distance from the SYN's, within the 2 GiB that 32 bits can order."""
    return (pl.col(column).cast(pl.Int64) - pl.col("origin") + 2**31) % 2**32 - 2**31
