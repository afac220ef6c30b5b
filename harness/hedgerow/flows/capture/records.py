"""Where each packet lies in a pcap or pcapng file, and when it was captured."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hedgerow.contracts import InputError
from hedgerow.flows.inputs import Chunk, Notify
from hedgerow.flows.packets import SECOND, Array

LARGEST_RECORD = 2**24
_PADDING = bytes(64)
_SECTION = b"\x0a\x0d\x0d\x0a"
_INTERFACE, _OLD_PACKET, _SIMPLE_PACKET, _PACKET = 1, 2, 3, 6
_PCAP = {
    struct.pack(f"{order}I", magic): (order, per_microsecond)
    for order in "<>"
    for magic, per_microsecond in ((0xA1B2C3D4, 1), (0xA1B23C4D, 1000))
}


class _Damage(Exception):
    """The file breaks its format, in the way that the message says."""


@dataclass(frozen=True)
class Records:
    """Packets within `data`, which is padded so that a header may be read at any packet's end."""

    name: str
    data: Array
    start: Array
    captured: Array
    length: Array
    """On the wire, before any snap length cut it."""
    link: Array
    time: Array
    paused: bool
    """Whether a pipe had no more for now."""


def is_capture(head: bytes) -> bool:
    return head[:4] in (_SECTION, *_PCAP)


def peek(data: Array, at: Array, layout: np.dtype[np.generic] | str) -> Array:
    """The value or header that lies at each of these places."""
    kind = np.dtype(layout)
    found: Array = sliding_window_view(data, kind.itemsize)[at].view(kind)[:, 0]
    return found


def read_records(name: str, chunks: Iterable[Chunk], notify: Notify) -> Iterator[Records]:
    walker: _Pcap | _PcapNg | None = None
    rest, count = b"", 0
    for chunk in chunks:
        data, at = b"".join([rest, *chunk.parts, _PADDING]), 0
        end = len(data) - len(_PADDING)
        try:
            if walker is None and end >= 24:
                walker, at = _begin(name, data)
            while walker and (step := walker.walk(data, at, end))[0] > at:
                at, columns = step
                if len(columns[0]):
                    count += len(columns[0])
                    yield Records(name, np.frombuffer(data, np.uint8), *columns, chunk.paused)
        except _Damage as damage:
            raise InputError(
                f"{name} is damaged: {damage}. Save what can be read with `editcap`, or capture "
                "again."
            ) from None
        rest = data[at:end]
    if rest:
        notify(f"{name} is cut off in the middle of a packet. Kept its {count:,} whole packets.")


_Columns = tuple[Array, Array, Array, Array, Array]


def _begin(name: str, data: bytes) -> tuple["_Pcap | _PcapNg", int]:
    if data[:4] == _SECTION:
        return _PcapNg(), 0
    if data[:4] not in _PCAP:
        raise InputError(f"{name} is neither pcap nor pcapng. To write one, tcpdump needs `-w -`.")
    order, per_microsecond = _PCAP[data[:4]]
    # The link type's upper bits describe the frame checksum.
    return _Pcap(order, per_microsecond, struct.unpack_from(f"{order}I", data, 20)[0] & 0xFFFF), 24


@dataclass(frozen=True)
class _Pcap:
    order: str
    per_microsecond: int
    link: int

    def walk(self, data: bytes, at: int, end: int) -> tuple[int, _Columns]:
        """The whole records from `at` on, and where they stop."""
        size_at, places = struct.Struct(f"{self.order}8xI").unpack_from, list[int]()
        # Each record's place depends on the last. This is the one step taken packet by packet.
        while (following := at + 16 + size_at(data, at)[0]) <= end:
            places.append(at)
            at = following
        if at + 16 <= end and following - at > LARGEST_RECORD:
            raise _Damage(f"a packet claims {following - at - 16:,} bytes")
        start = np.array(places, np.int64)
        seconds, fraction, captured, length = _words(data, start, self.order, 4)
        time = seconds * SECOND + fraction // self.per_microsecond
        return at, (start + 16, captured, length, np.full(len(start), self.link), time)


@dataclass
class _PcapNg:
    order: str = "<"
    interfaces: list[tuple[int, int, int]] = field(default_factory=list)
    """The link type, ticks in a second, and offset in seconds of each in this section."""

    def walk(self, data: bytes, at: int, end: int) -> tuple[int, _Columns]:
        """The whole blocks from `at` up to the next section, and where they stop."""
        if data[at : at + 4] == _SECTION and at + 12 <= end:
            self.order, self.interfaces = "<" if data[at + 8] == 0x4D else ">", []
        block_at, places, first = struct.Struct(f"{self.order}II").unpack_from, list[int](), at
        while at + 12 <= end:
            kind, size = block_at(data, at)
            if kind == 0x0A0D0D0A and at > first:
                break
            if not 12 <= size <= LARGEST_RECORD or size % 4:
                raise _Damage(f"a block claims {size:,} bytes")
            if at + size > end:
                break
            if kind in (_PACKET, _OLD_PACKET):
                places.append(at)
            elif kind == _INTERFACE:
                self.interfaces.append(self._interface(data[at + 8 : at + size - 4]))
            elif kind == _SIMPLE_PACKET:
                raise _Damage("it holds packets without times")
            at += size
        return at, self._packets(data, np.array(places, np.int64))

    def _packets(self, data: bytes, start: Array) -> _Columns:
        kind, size, interface, high, low, captured, length = _words(data, start, self.order, 7)
        short = interface & 0xFFFF if self.order == "<" else interface >> 16
        interface = np.where(kind == _OLD_PACKET, short, interface)
        if (interface >= len(self.interfaces)).any() or (captured > size - 32).any():
            raise _Damage("a packet does not fit its block, or names no interface")
        link, rate, offset = np.array(self.interfaces, np.int64).reshape(-1, 3)[interface].T
        ticks = high.astype(np.uint64) << np.uint64(32) | low.astype(np.uint64)
        whole, fraction = np.divmod(ticks, rate.astype(np.uint64))
        seconds = whole.astype(np.float64) + offset
        if ((seconds < 0) | (seconds >= 2**32)).any():
            raise _Damage("a packet's time is not between 1970 and 2106")
        time = seconds.astype(np.int64) * SECOND + fraction.astype(np.int64) * SECOND // rate
        return start + 28, captured, length, link, time

    def _interface(self, body: bytes) -> tuple[int, int, int]:
        rate, offset, at = SECOND, 0, 8
        while at + 4 <= len(body):
            code, size = struct.unpack_from(f"{self.order}HH", body, at)
            value = body[at + 4 : at + 4 + size]
            if code == 9 and value:
                rate = 2 ** (value[0] - 128) if value[0] >= 128 else 10 ** value[0]
            elif code == 14 and len(value) == 8:
                (offset,) = struct.unpack(f"{self.order}q", value)
            at += 4 + size + -size % 4
        if len(body) < 8 or rate > 2**40:
            raise _Damage("an interface is not described in full, or its clock is too fine")
        return struct.unpack_from(f"{self.order}H", body)[0], rate, offset


def _words(data: bytes, at: Array, order: str, count: int) -> Array:
    """`count` rows: the 32-bit numbers that follow each other at each place."""
    rows = sliding_window_view(np.frombuffer(data, np.uint8), 4 * count)[at]
    words: Array = rows.view(f"{order}u4").T.astype(np.int64, order="C")
    return words
