"""Frames and capture files, built byte by byte from the formats' specifications."""

from ipaddress import ip_address
from struct import pack

A, B, A6, B6 = "10.0.0.9", "10.0.0.1", "2001:db8::9", "fe80::1"
START = 1_700_000_000 * 10**6


def tcp(payload=0, ports=(40_000, 1883), flags=16, options=12):
    header = pack("!HHIIBBHI", *ports, 1, 1, (20 + options) << 2, flags, 512, 0)
    return header + b"\x01" * options + bytes(payload)


def udp(payload=0, ports=(40_001, 5683)):
    return pack("!HHHH", *ports, 8 + payload, 0) + bytes(payload)


def icmp(kind, code=0):
    return pack("!BBHI", kind, code, 0, 0) + bytes(32)


def ipv4(protocol, body, ends=(A, B), fragment=0, options=0, length=None, identity=7):
    length = 20 + options + len(body) if length is None else length
    header = pack("!BBHHHBBH", 0x45 + options // 4, 0, length, identity, fragment, 64, protocol, 0)
    return header + b"".join(ip_address(end).packed for end in ends) + b"\x01" * options + body


def ipv6(protocol, body, ends=(A6, B6)):
    header = pack("!IHBB", 6 << 28, len(body), protocol, 64)
    return header + b"".join(ip_address(end).packed for end in ends) + body


def fragments(version, protocol, body, size=1000):
    for at in range(0, len(body), size):
        more, part = at + size < len(body), body[at : at + size]
        if version == 4:
            yield ipv4(protocol, part, fragment=more << 13 | at // 8)
        else:
            yield ipv6(44, pack("!BBHI", protocol, 0, at | more, 7) + part)


def ether_type(packet):
    return pack("!H", 0x86DD if packet[0] >> 4 == 6 else 0x0800)


def ethernet(packet, tags=b"", kind=None):
    """Padded to Ethernet's least length."""
    return (bytes(12) + tags + (kind or ether_type(packet)) + packet).ljust(60, b"\xee")


def arp(operation, ends=(A, B)):
    body = b"".join(bytes(6) + ip_address(end).packed for end in ends)
    return ethernet(pack("!HHBBH", 1, 0x0800, 6, 4, operation) + body, kind=b"\x08\x06")


LINKS = {
    "ethernet": (1, ethernet),
    "vlan": (1, lambda p: ethernet(p, b"\x81\x00\x00\x05")),
    "two vlans": (1, lambda p: ethernet(p, b"\x88\xa8\x00\x05\x81\x00\x00\x06")),
    "mpls": (1, lambda p: ethernet(b"\x00\x01\x00\x40\x00\x02\x01\x40" + p, kind=b"\x88\x47")),
    "cooked": (113, lambda p: pack("!HHH8x", 0, 1, 6) + ether_type(p) + p),
    "cooked 2": (276, lambda p: ether_type(p) + pack("!HIHBB8x", 0, 1, 1, 0, 6) + p),
    "raw": (101, lambda p: p),
    "loopback": (0, lambda p: pack("<I", 24 if p[0] >> 4 == 6 else 2) + p),
}


def timed(frames, times):
    return zip(frames, times or range(0, 1000 * len(frames), 1000), strict=True)


def pcap(frames, link=1, times=None, snap=2**16, order="<", nano=False):
    data = pack(f"{order}IHHIIII", 0xA1B23C4D if nano else 0xA1B2C3D4, 2, 4, 0, 0, snap, link)
    for frame, time in timed(frames, times):
        seconds, fraction = divmod(START + time, 10**6)
        sizes = len(frame[:snap]), len(frame)
        data += pack(f"{order}4I", seconds, fraction * 1000**nano, *sizes) + frame[:snap]
    return data


def pcapng(frames, link=1, times=None, order="<", nano=False):
    """The packets are on the second interface, after a block of another kind."""

    def block(kind, body):
        body += bytes(-len(body) % 4)
        size = pack(f"{order}I", len(body) + 12)
        return pack(f"{order}I", kind) + size + body + size

    clock = pack(f"{order}HHB3xHHq", 9, 1, 9, 14, 8, 1000) if nano else b""
    data = block(0x0A0D0D0A, pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1))
    data += block(1, pack(f"{order}HHI", 189, 0, 0))
    data += block(1, pack(f"{order}HHI", link, 0, 0) + clock) + block(4, bytes(4))
    for frame, time in timed(frames, times):
        ticks = (START + time - 10**9) * 1000 if nano else START + time
        head = pack(f"{order}5I", 1, *divmod(ticks, 2**32), len(frame), len(frame))
        data += block(6, head + frame)
    return data


MIXED = [
    ipv4(6, tcp(100)),
    ipv4(6, tcp(ports=(1883, 40_000), options=0), ends=(B, A)),
    ipv4(17, udp(3), options=8),
    ipv4(1, icmp(8)),
    ipv4(1, icmp(0), ends=(B, A)),
    ipv6(6, tcp(10)),
    ipv6(0, pack("!BB6x", 60, 0) + pack("!BB14x", 17, 1) + udp(20)),
    ipv6(58, icmp(128)),
    ipv6(58, icmp(129), ends=(B6, A6)),
]
