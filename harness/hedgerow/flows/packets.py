"""The packet table: what a simulation or a decoder gives, one row a packet, in any order."""

from enum import IntFlag

import polars as pl

PACKETS = pl.Schema(
    {
        # Microseconds since 1970. Whole numbers add up to the same total in any order.
        "time": pl.Int64(),
        # Addresses are only compared and carried along, so integers or an Enum serve as well.
        "source": pl.String(),
        "destination": pl.String(),
        # As in Zeek, ICMP's ports are its type and its counterpart's: 8 to 0 for an echo request.
        "source_port": pl.UInt16(),
        "destination_port": pl.UInt16(),
        "protocol": pl.Enum(["tcp", "udp", "icmp"]),
        # The length that the IP header states, whatever was captured or padded.
        "ip_bytes": pl.UInt32(),
        # The transport header alone: TCP's with its options, or 8 for UDP and ICMP.
        "header_bytes": pl.UInt8(),
        # The IP length less both headers.
        "payload_bytes": pl.UInt32(),
        # As in the TCP header, and 0 for other protocols.
        "flags": pl.UInt8(),
        "seq": pl.UInt32(),
        "ack": pl.UInt32(),
    }
)


class Flag(IntFlag):
    """The bits of a TCP header's flags."""

    FIN = 1
    SYN = 2
    RST = 4
    PSH = 8
    ACK = 16


def has(flags: Flag) -> pl.Expr:
    """Whether a packet carries all of these flags."""
    return (pl.col("flags") & int(flags)) == int(flags)
