"""Where Zeek ends one flow and begins the next on the same five-tuple."""

import numpy as np
import polars as pl

from hedgerow.flows.meter.groups import changes
from hedgerow.flows.packets import SECOND, TCP, Array, Flag, has

# Zeek's defaults: its inactivity timeouts, and both tcp_close_delay and tcp_attempt_delay.
TCP_SILENCE, OTHER_SILENCE, LINGER = 300 * SECOND, 60 * SECOND, 5 * SECOND
NEVER = np.iinfo(np.int64).max


def lifetimes(packets: pl.DataFrame, new_tuple: Array, outward: Array) -> tuple[Array, Array]:
    """Whether each packet begins a flow, and when each flow expires if nothing more comes.

    Where a flow ends depends on where it began. So the end is found for every packet as if a flow
    began there, and then each chain of ends is followed.
    """
    time, count = packets["time"].to_numpy(), len(packets)
    tcp = packets["protocol"].to_physical().to_numpy() == TCP
    silence = np.where(tcp, TCP_SILENCE, OTHER_SILENCE)
    gap = np.diff(time, prepend=time[:1])
    # Between folded packets there were others.
    begins = new_tuple | (gap >= silence) & (packets["folded"].to_numpy() == 0)
    stop = _next(begins)[1:]
    clock = np.cumsum(np.where(begins, LINGER, gap))
    lingered = np.append(np.searchsorted(clock, clock + LINGER), count).astype(np.int32)
    timer, reuse = _tcp_ends(packets, outward, lingered)
    following = np.minimum(lingered[timer], reuse)
    begins = _follow(begins, np.where(following < stop, following, count))

    first = np.flatnonzero(begins)
    after = _next(begins)[first + 1]
    timed = timer[first] < after
    expires = np.minimum(
        time[after - 1] + silence[first],
        np.where(timed, time[timer[first] * timed] + LINGER, NEVER),
    )
    superseded = ~np.append(new_tuple, True)[after]
    return begins, np.where(superseded, np.minimum(expires, time[after * superseded]), expires)


def _tcp_ends(packets: pl.DataFrame, outward: Array, lingered: Array) -> tuple[Array, Array]:
    """For a flow begun at each packet: the packet that starts its timer, and the next new SYN."""
    flags, seq, ack = (packets[name].to_numpy() for name in ("flags", "seq", "ack"))
    count = len(flags)
    syn, closes = has(flags, Flag.SYN), has(flags, Flag.FIN | Flag.RST)
    opens = syn & ~has(flags, Flag.ACK)
    reply = _next(changes(outward))[1:]
    one, other = _next(closes & outward)[:-1], _next(closes & ~outward)[:-1]
    first_close = np.minimum(one, other)

    # Closed: by a reset, by both sides, or by the only side that has spoken.
    timer = np.minimum(_next(has(flags, Flag.RST))[:-1], np.maximum(one, other))
    timer = np.where(first_close < reply, first_close, timer)
    unanswered = opens & (np.minimum(reply, first_close) >= lingered[:-1])
    # Past this five-tuple's last packet, the clock has always run for long enough.
    timer = np.where(unanswered, np.arange(count, dtype=np.int32), timer)

    # A SYN opens a new connection, unless it repeats the SYN of one that has not closed.
    next_open, differs = _next(opens), opens.copy()
    differs[opens] = changes(seq[opens])
    initial = np.where(opens, seq, np.where(syn, ack, seq) - np.uint32(1))
    candidate = next_open[:-1]
    repeated = np.append(seq, np.uint32(0))[candidate] == initial
    reuse = np.where(repeated, _next(differs)[np.minimum(candidate + 1, count)], candidate)
    return timer, np.minimum(reuse, next_open[np.minimum(first_close + 1, count)])


def _next(marked: Array) -> Array:
    """For each place and one past the last, the first marked place from there on, or the length."""
    places = np.append(np.flatnonzero(marked), len(marked)).astype(np.int32)
    return np.repeat(places, np.diff(places, prepend=-1))


def _follow(begins: Array, following: Array) -> Array:
    """Mark all that can be reached from the marked places, doubling the stride in each round."""
    end = len(begins)
    reached, jump = np.append(begins, True), np.append(following, np.int32(end))
    while not reached[found := jump[reached]].all():
        reached[found] = True
        jump = jump[jump]
    return reached[:end]
