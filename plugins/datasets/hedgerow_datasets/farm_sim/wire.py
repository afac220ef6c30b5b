"""Plays conversations out as the packets that a capture on the gateway would hold.

A conversation is a run of turns: open, request, request, ..., close. A turn is up to three
packets: the client asks, the gateway answers, and the client confirms.
"""

from datetime import UTC, datetime

import numpy as np
import polars as pl
from polars import col, when

from hedgerow.flows import PACKETS, Flag, address_number
from hedgerow_datasets.farm_sim.farm import GATEWAY

DAWN = int(datetime(2024, 6, 1, 6, tzinfo=UTC).timestamp()) * 1_000_000
NETWORK = pl.lit(address_number("192.168.1.0"), pl.UInt128)
SYN_TRIES = 3
WINDOW = 29_200

TCP = col("protocol") == "tcp"
FAILED = col("refused") | col("ignored")
UNOPENED = FAILED | col("half_open")


def send(conversations: pl.DataFrame, random: np.random.RandomState) -> pl.DataFrame:
    """The packet table in time order, with a `traffic` column."""
    packets = _packets(_turns(conversations, random))
    seen = packets.filter(random.random(len(packets)) >= packets["unseen"].to_numpy())
    again = seen.filter(random.random(len(seen)) < seen["repeated"].to_numpy())
    again = again.with_columns(col("time") + _vary(col("link"), random, len(again)))
    return (
        pl.concat([seen, again])
        .with_columns(
            col("source", "destination").cast(pl.UInt128) + NETWORK, window_size=WINDOW * TCP
        )
        .select(*PACKETS, "traffic")
        .cast(PACKETS)
        .sort("time", maintain_order=True)
    )


def _turns(conversations: pl.DataFrame, random: np.random.RandomState) -> pl.DataFrame:
    """One row a turn, with its kind, its sizes, and the times of its three packets."""
    whole = TCP & ~col("standing") & ~UNOPENED
    tries = when(col("half_open")).then("requests").otherwise(col("requests").clip(1, SYN_TRIES))
    length = when(UNOPENED).then(tries).otherwise(col("requests") + 2 * whole)
    turns = (
        conversations.with_row_index("conversation")
        .with_columns(turn=pl.int_ranges(length), last=length - 1)
        .explode("turn")
        .with_columns(
            opens=UNOPENED | (whole & (col("turn") == 0)),
            closes=whole & (col("turn") == col("last")),
        )
    )
    count = len(turns)
    request = ~col("opens") & ~col("closes")
    lucky = pl.Series(random.random(count)) < col("answered")
    # Readings and pages vary a little in length. A ping does not, and comes back as it went.
    ping = col("protocol") == "icmp"
    stretch = when(ping).then(1).otherwise(pl.Series(random.uniform(0.96, 1.04, count)))
    reply = when(ping).then("request_bytes").otherwise("reply_bytes")
    turns = turns.with_columns(
        answered=when(request).then(lucky).otherwise(~col("ignored")),
        ask_bytes=(col("request_bytes") * stretch).round().cast(pl.Int64) * request,
        answer_bytes=(reply * stretch).round().cast(pl.Int64) * (request & lucky),
        to_answer=_vary(col("service"), random, count),
        to_confirm=_vary(col("link"), random, count),
        pause=_vary(when(whole & ~request).then("service").otherwise("pause"), random, count),
    )
    # A client that uses the system's TCP waits for its answer. Other senders do not.
    waits = TCP & ~col("half_open") & col("answered")
    taken = col("pause") + (col("to_answer") + col("to_confirm")) * waits
    # A SYN or a FIN takes up one sequence number. A SYN that is sent again keeps its own.
    signal = ~request & ~UNOPENED
    return turns.with_columns(
        time=DAWN + _microseconds(col("start")) + _before(taken),
        client_seq=col("client_seq") + _before(col("ask_bytes") + signal),
        gateway_seq=col("gateway_seq") + _before(col("answer_bytes") + signal),
    )


def _packets(turns: pl.DataFrame) -> pl.DataFrame:
    opens, closes, refused = col("opens"), col("closes"), col("refused")
    signal = opens | closes
    asked = col("client_seq") + col("ask_bytes") + signal
    later = when(closes).then(Flag.FIN | Flag.ACK).otherwise(Flag.PSH | Flag.ACK)
    ask = _leg(
        turns,
        outward=True,
        flags=when(opens).then(Flag.SYN).otherwise(later),
        header=when(opens).then("syn_header").otherwise("header"),
        payload_bytes=col("ask_bytes"),
        seq=col("client_seq"),
        ack=col("gateway_seq") * ~opens,
    )
    answer = _leg(
        turns.filter("answered"),
        outward=False,
        time=col("time") + col("to_answer"),
        flags=when(refused)
        .then(Flag.RST | Flag.ACK)
        .when(opens)
        .then(Flag.SYN | Flag.ACK)
        .otherwise(later),
        # The gateway always states its segment size, which takes 4 bytes.
        header=when(refused)
        .then(20)
        .when(opens)
        .then(col("syn_header").clip(24))
        .otherwise("header"),
        payload_bytes=col("answer_bytes"),
        seq=col("gateway_seq") * ~refused,
        ack=asked,
    )
    # Whoever gets a SYN-ACK that it never meant to use resets the connection.
    confirm = _leg(
        turns.filter(TCP, "answered", ~refused, signal | (col("answer_bytes") > 0)),
        outward=True,
        time=col("time") + col("to_answer") + col("to_confirm"),
        flags=when("half_open").then(Flag.RST).otherwise(Flag.ACK),
        header=when("half_open").then(20).otherwise("header"),
        payload_bytes=pl.lit(0, pl.Int64),
        seq=asked,
        ack=(col("gateway_seq") + col("answer_bytes") + signal) * ~col("half_open"),
    )
    return pl.concat([ask, answer, confirm], how="vertical_relaxed")


def _leg(turns: pl.DataFrame, *, outward: bool, **fields: pl.Expr) -> pl.DataFrame:
    """One packet for each turn, from the client if `outward`, and else from the gateway."""
    client, gateway = (col("client"), col("client_port")), (pl.lit(GATEWAY), col("port"))
    source, destination = (client, gateway) if outward else (gateway, client)
    header = when(TCP).then("header").otherwise(8)
    return turns.with_columns(**fields).select(
        "time",
        "protocol",
        "payload_bytes",
        "traffic",
        "link",
        "repeated",
        "unseen",
        col("flags", "seq", "ack").cast(pl.Int64) % 2**32 * TCP,
        source=source[0].cast(pl.UInt8),
        destination=destination[0].cast(pl.UInt8),
        source_port=source[1],
        destination_port=destination[1],
        header_bytes=header,
        ip_bytes=20 + header + col("payload_bytes"),
    )


def _vary(seconds: pl.Expr, random: np.random.RandomState, count: int) -> pl.Expr:
    return _microseconds(seconds * pl.Series(random.lognormal(0, 0.35, count)))


def _microseconds(seconds: pl.Expr) -> pl.Expr:
    return (seconds * 1e6).ceil().cast(pl.Int64)


def _before(amount: pl.Expr) -> pl.Expr:
    """The total over a conversation's earlier turns."""
    return amount.cum_sum().over("conversation") - amount
