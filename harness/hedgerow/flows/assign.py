"""Which flow each packet belongs to, and which way it travels."""

import polars as pl

from hedgerow.contracts import InputError
from hedgerow.flows.packets import Flag, has


def assign_flows(packets: pl.LazyFrame, *, window: float | None) -> pl.LazyFrame:
    """Add `flow`, a number, and `forward`, true for the packets that the originator sent.

    A flow is both directions of one five-tuple within one window. Windows are `window` seconds
    long and count from the first packet, as `editcap -i` cuts them. None cuts nothing.
    """
    if window is not None and not 1e-6 <= window <= 1e9:
        raise InputError(f"A window cannot last {window} seconds. Give 0.000001 to 1e9.")
    time, source, destination = pl.col("time"), pl.col("source"), pl.col("destination")
    source_port, destination_port = pl.col("source_port"), pl.col("destination_port")
    # The end with the higher port comes first, whichever way the packet goes.
    outward = (source_port > destination_port) | (
        (source_port == destination_port) & (source >= destination)
    )
    key = {
        "_window": pl.lit(0) if window is None else (time - time.min()) // round(window * 1e6),
        "_high_port": pl.max_horizontal(source_port, destination_port),
        "_low_port": pl.min_horizontal(source_port, destination_port),
        "_high": pl.when(outward).then(source).otherwise(destination),
        "_low": pl.when(outward).then(destination).otherwise(source),
    }
    # The first packet's sender is the originator, unless it is answering a SYN. Where first packets
    # share a microsecond and disagree, a SYN decides, and then the higher port: clients use those.
    opened_outward = pl.col("_outward") ^ has(Flag.SYN | Flag.ACK)
    flow_key = (*key, "protocol")
    return (
        packets.with_columns(**key, _outward=outward)
        .sort(*flow_key, time, ~has(Flag.SYN), ~opened_outward)
        .with_columns(flow=pl.struct(flow_key).rle_id())
        .with_columns(forward=pl.col("_outward") == opened_outward.first().over("flow"))
        .drop(*key, "_outward")
    )
