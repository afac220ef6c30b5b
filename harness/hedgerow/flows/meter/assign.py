"""Which flow each packet belongs to, and which way it travels."""

import numpy as np
import polars as pl

from hedgerow.contracts import InputError
from hedgerow.flows.addresses import address_number
from hedgerow.flows.meter.groups import changes
from hedgerow.flows.meter.lifetimes import lifetimes
from hedgerow.flows.packets import ARP, SECOND, TCP, UDP, Array, Flag, has

_BROADCAST = address_number("255.255.255.255")


def check_window(window: float | None) -> None:
    if window is not None and not 1e-6 <= window <= 1e9:
        raise InputError(f"A window cannot last {window} seconds. Give 0.000001 to 1e9.")


def assign_flows(
    packets: pl.DataFrame, *, window: float | None, origin: int | None = None
) -> pl.DataFrame:
    """The packets by flow and time, with `flow`, `forward`, and the time that the flow `expires`.

    With a `window`, a flow is both directions of one five-tuple within that many seconds. Windows
    count from `origin` or the earliest packet, as `editcap -i` cuts them. With None, flows end as
    Zeek's do. Packets of the same microsecond keep their order.
    """
    check_window(window)
    if "folded" not in packets:
        packets = packets.with_columns(folded=pl.lit(0, pl.UInt32))
    packets, new_tuple, outward = _by_tuple(packets)
    time = packets["time"].to_numpy()
    if window is None:
        begins, expires = lifetimes(packets, new_tuple, outward)
    else:
        if origin is None:
            origin = int(time.min()) if len(time) else 0
        length = round(window * SECOND)
        expires = time + length - (time - origin) % length
        begins = new_tuple | changes(expires)
        expires = expires[begins]
    flow = np.cumsum(begins) - 1
    opened_outward = outward[begins] ^ _answers(packets.filter(begins))
    return packets.with_columns(
        flow=flow, forward=outward == opened_outward[flow], expires=expires[flow]
    )


def _by_tuple(packets: pl.DataFrame) -> tuple[pl.DataFrame, Array, Array]:
    """Sort, and mark each five-tuple's first packet and one of its two directions."""
    source, destination = pl.col("source"), pl.col("destination")
    source_port, destination_port = pl.col("source_port"), pl.col("destination_port")
    # An ICMP message with no counterpart, such as type 3 and code 3, travels one way only.
    outward = (source_port > destination_port) | (
        (source_port == destination_port)
        & ((source >= destination) | (pl.col("protocol") == "icmp"))
    )
    ports = pl.max_horizontal(source_port, destination_port).cast(pl.Int64) * 2**16
    ports += pl.min_horizontal(source_port, destination_port)
    keys = packets.with_columns(outward=outward).select(
        "outward",
        high=pl.when("outward").then(source).otherwise(destination),
        low=pl.when("outward").then(destination).otherwise(source),
        ports=ports * 4 + pl.col("protocol").to_physical(),
    )
    rows = keys.with_row_index().select(pl.col("index").first().over("high", "low", "ports"))
    # With the row's number in the low bits, NumPy's quickest sort is a stable one.
    ranked = np.sort(rows.to_series().to_numpy().astype(np.int64) << 32 | np.arange(len(keys)))
    tuples, order = ranked >> 32, ranked & 2**32 - 1
    new_tuple, time = changes(tuples), packets["time"].to_numpy()[order]
    if ((time[1:] < time[:-1]) & ~new_tuple[1:]).any():
        # What is folded into totals cannot be reordered, so a later arrival counts as simultaneous.
        folded = packets["folded"].to_numpy()[order] > 0
        floor = np.zeros(len(time), np.int64)
        np.maximum.at(floor, tuples[folded], time[folded])
        time = np.where(folded, time, np.maximum(time, floor[tuples]))
        by_time = np.lexsort((time, tuples))
        order, time = order[by_time], time[by_time]
    return packets[order].with_columns(time=time), new_tuple, keys["outward"].to_numpy()[order]


def _answers(first: pl.DataFrame) -> Array:
    """Whether a flow's first packet is the responder's: a SYN-ACK, or a reply in DHCP or ARP."""
    protocol, flags = first["protocol"].to_physical().to_numpy(), first["flags"].to_numpy()
    sent, received = first["source_port"].to_numpy(), first["destination_port"].to_numpy()
    unicast = (first["destination"] != _BROADCAST).to_numpy()
    answers: Array = (
        (protocol == TCP) & has(flags, Flag.SYN) & has(flags, Flag.ACK)
        | (protocol == UDP) & (sent == 67) & (received == 68) & unicast
        | (protocol == ARP) & (sent == 2)
    )
    return answers
