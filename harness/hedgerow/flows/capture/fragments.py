"""IP fragments, counted as Zeek counts them: as the one packet that they make up."""

from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

import polars as pl

from hedgerow.flows.addresses import IPV4
from hedgerow.flows.packets import PACKETS, SECOND

PATIENCE = 30 * SECOND
"""As long as Linux waits. After longer, an id may be another datagram's."""
MOST_WAITING = 50_000


@dataclass(slots=True)
class _Datagram:
    began: int
    fragments: int = 0
    blocks: int = 0
    """A bit for each 8 bytes that have come."""
    size: int | None = None
    first: dict[str, Any] | None = None


class Reassembly:
    def __init__(self) -> None:
        self._waiting: OrderedDict[tuple[int, int, int], _Datagram] = OrderedDict()
        self.unused = 0
        """How many fragments are no part of a whole packet so far."""

    def whole(self, decoded: pl.DataFrame) -> pl.DataFrame:
        """The packet table, with a whole packet in place of the fragment that completes it."""
        broken = decoded["more"] | (decoded["offset"] > 0)
        if not broken.any():
            return decoded.select(*PACKETS)
        decoded = decoded.with_row_index()
        layout = decoded.select("index", *PACKETS).schema
        completed = map(self._add, decoded.filter(broken).iter_rows(named=True))
        rows = [[packet[name] for name in layout] for packet in completed if packet]
        joined = pl.DataFrame(rows, layout, orient="row")
        return decoded.filter(~broken).select(*layout).vstack(joined).sort("index").drop("index")

    def _add(self, fragment: dict[str, Any]) -> dict[str, Any] | None:
        key, time = (
            (fragment["source"], fragment["destination"], fragment["fragment_id"]),
            fragment["time"],
        )
        datagram = self._waiting.get(key)
        if datagram is None or abs(time - datagram.began) > PATIENCE:
            datagram = self._waiting[key] = _Datagram(time)
            if len(self._waiting) > MOST_WAITING:
                self._waiting.popitem(last=False)
        self.unused += 1
        datagram.fragments += 1
        start, stop = fragment["offset"], min(fragment["offset"] + fragment["size"], 2**16)
        datagram.blocks |= _blocks(stop) ^ _blocks(start)
        if start == 0:
            datagram.first = fragment
        if not fragment["more"]:
            datagram.size = stop
        first, size = datagram.first, datagram.size
        if not first or size is None or size < first["size"] or _blocks(size) & ~datagram.blocks:
            return None
        del self._waiting[key]
        self.unused -= datagram.fragments
        # The whole packet has no IPv6 fragment header.
        rest, header = size - first["size"], 0 if first["source"] >> 32 == IPV4 >> 32 else 8
        return first | {
            "index": fragment["index"],
            "time": time,
            "ip_bytes": first["ip_bytes"] + rest - header,
            "payload_bytes": first["payload_bytes"] + rest,
        }


def _blocks(size: int) -> int:
    return (1 << -(-size // 8)) - 1
