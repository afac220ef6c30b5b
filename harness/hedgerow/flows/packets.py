"""The packet table: what a simulation or a decoder gives, one row a packet."""

from enum import IntFlag
from typing import Any, TypeAlias

import polars as pl
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
SECOND = 1_000_000
TCP, UDP, ICMP, ARP = range(4)
"""The codes behind the `protocol` column."""

PACKETS = pl.Schema(
    {
        # Microseconds since 1970. Whole numbers add up to the same total in any order.
        "time": pl.Int64(),
        # IPv6 addresses as numbers, with IPv4's mapped among them: see `addresses`.
        "source": pl.UInt128(),
        "destination": pl.UInt128(),
        # As in Zeek, ICMP's ports are its type and its counterpart's: 8 to 0 for an echo request.
        # ARP's are likewise its operations: 1 to 2 for a request.
        "source_port": pl.UInt16(),
        "destination_port": pl.UInt16(),
        "protocol": pl.Enum(["tcp", "udp", "icmp", "arp"]),
        # The length that the IP header states, whatever was captured or padded.
        "ip_bytes": pl.UInt32(),
        # The transport header alone: TCP's with its options, or 8 for the other protocols.
        "header_bytes": pl.UInt8(),
        # The IP length less both headers.
        "payload_bytes": pl.UInt32(),
        # As in the TCP header, and 0 for other protocols.
        "flags": pl.UInt8(),
        "seq": pl.UInt32(),
        "ack": pl.UInt32(),
        "window_size": pl.UInt16(),
    }
)


class Flag(IntFlag):
    """The bits of a TCP header's flags."""

    FIN = 1
    SYN = 2
    RST = 4
    PSH = 8
    ACK = 16
    URG = 32
    ECE = 64
    CWR = 128


def has(flags: Array, wanted: Flag) -> Array:
    """Whether each packet carries any of the wanted flags."""
    found: Array = flags & int(wanted) != 0
    return found
