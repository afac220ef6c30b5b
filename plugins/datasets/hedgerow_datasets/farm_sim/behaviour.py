"""The terms in which one kind of traffic is described."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Span = tuple[float, float]
"""The least and greatest value. Each episode draws its own."""


class Stack(NamedTuple):
    """The sizes of the TCP headers that a system sends, in bytes."""

    syn_header: int
    header: int


LINUX = Stack(40, 32)
WINDOWS = Stack(32, 20)
EMBEDDED = Stack(24, 20)
CRAFTED = Stack(20, 20)


@dataclass(frozen=True)
class Behaviour:
    """Traffic that recurs in episodes. An episode is a few conversations with the same settings."""

    traffic: str
    episodes: int
    """How many there are in an hour."""
    conversations: int
    """How many there are in an episode."""
    clients: range
    """The last byte of the addresses that they come from. All of them talk to the gateway."""
    port: int | None
    """The gateway's port, or None for a different one each time."""
    protocol: Literal["tcp", "udp", "icmp"] = "tcp"
    stacks: tuple[Stack, ...] = (LINUX, EMBEDDED)
    session: Literal["whole", "standing", "half_open"] = "whole"
    """A TCP connection is opened and closed, or was open already, or gets no further than SYN."""

    # Counts, bytes and seconds are drawn on a log scale.
    requests: Span = (1, 1)
    request_bytes: Span = (0, 0)
    reply_bytes: Span = (0, 0)
    pause: Span = (0.001, 0.02)
    """The time between requests."""
    link: Span = (0.002, 0.04)
    """The round trip between the gateway, where packets are captured, and the client."""
    service: Span = (0.00004, 0.0004)
    """The time that the gateway takes to answer."""

    # Chances are drawn on an even scale.
    answered: Span = (1, 1)
    """That a request gets an answer of its own."""
    refused: Span = (0, 0)
    """That a SYN is met with a reset."""
    ignored: Span = (0, 0)
    """That a SYN is met with silence."""
    repeated: Span = (0, 0.02)
    """That a packet is seen twice, because it was sent again or relayed."""
    unseen: Span = (0, 0.005)
    """That a packet goes past the capture."""
