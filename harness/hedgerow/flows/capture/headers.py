"""The link, network and transport headers of many packets at once."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from hedgerow.contracts import InputError
from hedgerow.flows.addresses import IPV4
from hedgerow.flows.capture.records import Records, peek
from hedgerow.flows.packets import ARP, ICMP, PACKETS, TCP, UDP, Array

_ETHER_IPV4, _ETHER_IPV6, _ETHER_ARP, _BARE_IP = 0x0800, 0x86DD, 0x0806, -1
_VLAN, _MPLS = (0x8100, 0x88A8, 0x9100), (0x8847, 0x8848)
_LINKS: dict[int, tuple[int | None, int]] = {
    # For each link type, where its header names the next protocol, and its length.
    1: (12, 14),
    113: (14, 16),
    276: (0, 20),
    **dict.fromkeys((12, 14, 101, 228, 229), (None, 0)),
    **dict.fromkeys((0, 108), (None, 4)),
}
_DEEPEST = 16
"""Of tags, labels or extension headers. A packet with more counts as another protocol."""
_FRAGMENT, _AUTHENTICATION = 44, 51
_EXTENSIONS = (0, 43, 60, _FRAGMENT, _AUTHENTICATION)

_IPV4 = np.dtype(
    {
        "names": ["first", "length", "id", "fragment", "next", "source", "destination"],
        "formats": ["u1", ">u2", ">u2", ">u2", "u1", ">u4", ">u4"],
        "offsets": [0, 2, 4, 6, 9, 12, 16],
    }
)
_IPV6 = np.dtype([("", "V4"), ("length", ">u2"), ("next", "u1"), ("", "V1"), ("ends", ">u8", 4)])
_EXTENSION = np.dtype([("next", "u1"), ("length", "u1"), ("fragment", ">u2"), ("id", ">u4")])
_ARP = np.dtype(
    {
        "names": ["protocol", "sizes", "operation", "source", "destination"],
        "formats": [">u2", ">u2", ">u2", ">u4", ">u4"],
        "offsets": [2, 4, 6, 14, 24],
    }
)
_TRANSPORT = np.dtype(
    [
        *(("source", ">u2"), ("destination", ">u2"), ("seq", ">u4"), ("ack", ">u4")),
        *(("offset", "u1"), ("flags", "u1"), ("window_size", ">u2")),
    ]
)

_ICMP_PAIRS = {
    1: ((8, 0), (13, 14), (15, 16), (10, 9), (17, 18)),
    58: ((128, 129), (130, 131), (133, 134), (135, 136), (139, 140), (144, 145)),
}
_ARP_NUMBER, _NO_PROTOCOL = 256, 257
_PROTOCOLS = np.full(258, -1)
_PROTOCOLS[[6, 17, 1, 58, _ARP_NUMBER]] = TCP, UDP, ICMP, ICMP, ARP


@dataclass
class _Network:
    """What the network layer says of each packet. Later layers fill in their own rows."""

    protocol: Array
    ends: Array
    """The high and low halves of the source, then of the destination."""
    ip_bytes: Array
    header: Array
    """The bytes before the transport header."""
    fragment_id: Array
    offset: Array
    size: Array
    """The bytes of the datagram that this packet carries."""
    more: Array


def decode(records: Records, skipped: Counter[str]) -> pl.DataFrame:
    """A packet table, with the columns that `fragments` needs. What is left out is counted."""
    data, end = records.data, records.start + records.captured
    at, kind = _link(records, end)
    network = _ipv4(data, at, kind, records.length - (at - records.start))
    _ipv6(data, at, end, kind, network)
    _arp(data, at, kind, network)

    protocol, at = _PROTOCOLS[network.protocol], at + network.header
    transport = peek(data, np.minimum(at, end), _TRANSPORT)
    tcp, arp, first = protocol == TCP, protocol == ARP, network.offset == 0
    header = np.where(tcp, transport["offset"] >> 4 << 2, 8)
    payload = np.where(arp, 20, network.ip_bytes - network.header - header)
    ports = _ports(transport, network.protocol)
    # TCP's options and UDP's length are not needed, so a short snap length may cut them.
    short = at + np.where(tcp, 16, np.where(arp, 22, 4)) * first > end
    unsound = (network.size < 0) | first & ((payload < 0) | tcp & (header < 20))
    other = (protocol < 0) & ~(short & (network.protocol != _NO_PROTOCOL)) & (at <= end)
    keep = ~(other | short | unsound)
    skipped["not TCP, UDP, ICMP or ARP"] += int(other.sum())
    skipped["headers cut short by the snap length"] += int((short & ~other).sum())
    skipped["headers with impossible lengths"] += int((unsound & ~short & ~other).sum())

    def address(high: Array, low: Array) -> pl.Series:
        wide = pl.Series(low).cast(pl.UInt128)
        shift = pl.Series([2**64], dtype=pl.UInt128)
        return wide + pl.Series(high).cast(pl.UInt128) * shift if high.any() else wide

    packets = pl.DataFrame(
        {
            "time": records.time,
            "source": address(*network.ends[:2]),
            "destination": address(*network.ends[2:]),
            "source_port": ports[0],
            "destination_port": ports[1],
            "protocol": pl.Series(protocol.clip(0).astype(np.uint8)).cat.to(PACKETS["protocol"]),
            "ip_bytes": network.ip_bytes.astype(np.uint32),
            "header_bytes": header.astype(np.uint8),
            "payload_bytes": payload.clip(0).astype(np.uint32),
            **{name: transport[name] * tcp for name in ("flags", "seq", "ack", "window_size")},
            **{name: getattr(network, name) for name in ("fragment_id", "offset", "size", "more")},
        }
    )
    return packets if keep.all() else packets.filter(keep)


def _link(records: Records, end: Array) -> tuple[Array, Array]:
    """Where each packet's network header lies, and its EtherType."""
    data, at, kind = records.data, records.start.copy(), np.full(len(end), _BARE_IP)
    for link in np.flatnonzero(np.bincount(records.link)).tolist():
        if link not in _LINKS:
            raise InputError(
                f"{records.name} has packets of link type {link}, which cannot be read. Capture "
                "on an Ethernet interface, on Wi-Fi outside monitor mode, or on `any`."
            )
        (named, length), own = _LINKS[link], records.link == link
        if named is not None:
            kind[own] = peek(data, at[own] + named, ">u2")
        at += length * own
    rows = np.flatnonzero(kind != _ETHER_IPV4)
    for _ in range(_DEEPEST):
        rows = rows[np.isin(kind[rows], _VLAN + _MPLS) & (at[rows] <= end[rows])]
        if not len(rows):
            break
        word = peek(data, at[rows] + 2, ">u2").astype(np.int64)
        under_label = np.where(word & 0x100, _BARE_IP, kind[rows])
        kind[rows] = np.where(np.isin(kind[rows], _VLAN), word, under_label)
        at[rows] += 4
    at = np.minimum(at, end + 1)
    version = data[at] >> 4
    # A packet that ends here is one cut short, and not one of another protocol.
    kind[(kind == _BARE_IP) & (version == 4) | (at >= end)] = _ETHER_IPV4
    kind[(kind == _BARE_IP) & (version == 6)] = _ETHER_IPV6
    return at, kind


def _ipv4(data: Array, at: Array, kind: Array, on_wire: Array) -> _Network:
    """Every packet read as IPv4, as most are."""
    ip, own = peek(data, at, _IPV4), kind == _ETHER_IPV4
    header = (ip["first"] & 15).astype(np.int64) * 4
    sound = (ip["first"] >> 4 == 4) & (header >= 20)
    # A card that cuts up TCP segments itself leaves the length at 0.
    length = np.where(ip["length"] == 0, on_wire, ip["length"])
    ends = np.zeros((4, len(at)), np.uint64)
    ends[1], ends[3] = ip["source"], ip["destination"]
    ends[1::2] += np.uint64(IPV4)
    fragment = ip["fragment"].astype(np.int32) * own
    return _Network(
        protocol=np.where(own, ip["next"], np.int64(_NO_PROTOCOL)),
        ends=ends,
        ip_bytes=length * own,
        header=header.clip(20) * own,
        fragment_id=ip["id"].astype(np.int64) << 8 | ip["next"],
        offset=(fragment & 0x1FFF) * 8,
        size=np.where(sound, length - header, -1) * own,
        more=fragment & 0x2000 > 0,
    )


def _ipv6(data: Array, at: Array, end: Array, kind: Array, network: _Network) -> None:
    rows = np.flatnonzero(kind == _ETHER_IPV6)
    ip = peek(data, at[rows], _IPV6)
    network.protocol[rows], network.ends[:, rows] = ip["next"], ip["ends"].T
    network.ip_bytes[rows], network.header[rows] = ip["length"].astype(np.int64) + 40, 40
    for _ in range(_DEEPEST):
        place = at[rows] + network.header[rows]
        further = np.isin(network.protocol[rows], _EXTENSIONS) & (place <= end[rows])
        rows, place = rows[further], place[further]
        if not len(rows):
            break
        extension, named = peek(data, place, _EXTENSION), network.protocol[rows]
        units = extension["length"].astype(np.int64) * (named != _FRAGMENT)
        network.header[rows] += np.where(named == _AUTHENTICATION, 4, 8) * units + 8
        network.protocol[rows] = extension["next"]
        pieces, fragment = rows[named == _FRAGMENT], extension[named == _FRAGMENT]
        network.fragment_id[pieces] = fragment["id"]
        network.offset[pieces] = fragment["fragment"] & 0xFFF8
        network.more[pieces] = fragment["fragment"] & 1
        network.size[pieces] = network.ip_bytes[pieces] - network.header[pieces]
        # A later fragment holds no more headers.
        rows = rows[network.offset[rows] == 0]


def _arp(data: Array, at: Array, kind: Array, network: _Network) -> None:
    rows = np.flatnonzero(kind == _ETHER_ARP)
    arp = peek(data, at[rows], _ARP)
    usual = (arp["protocol"] == _ETHER_IPV4) & (arp["sizes"] == 0x0604)
    usual &= np.isin(arp["operation"], (1, 2))
    rows, arp = rows[usual], arp[usual]
    # The operation then lies where a source port would.
    network.protocol[rows], network.header[rows] = _ARP_NUMBER, 6
    network.ends[1, rows] = arp["source"] + np.uint64(IPV4)
    network.ends[3, rows] = arp["destination"] + np.uint64(IPV4)


def _ports(transport: Array, protocol: Array) -> tuple[Array, Array]:
    source, destination = (transport[end].astype(np.uint16) for end in ("source", "destination"))
    for number, pairs in _ICMP_PAIRS.items():
        rows = np.flatnonzero(protocol == number)
        message, other = np.divmod(source[rows], 256)
        for request, reply in pairs:
            other[message == request], other[message == reply] = reply, request
        source[rows], destination[rows] = message, other
    arp = protocol == _ARP_NUMBER
    destination[arp] = 3 - source[arp]
    return source, destination
