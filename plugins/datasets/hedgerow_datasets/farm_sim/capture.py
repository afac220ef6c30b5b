"""Writes simulated packets as a pcap file: Ethernet and IPv4, with zeros for payloads."""

from typing import IO

import numpy as np
import polars as pl

from hedgerow.flows.packets import ICMP, SECOND, TCP, UDP, Array

_FILE_HEADER = np.array([0xA1B2C3D4, 0x00040002, 0, 0, 2**16, 1], "<u4").tobytes()
_RECORD, _ETHERNET, _IP = 16, 14, 20
_BATCH = 50_000


def write_capture(packets: pl.DataFrame, file: IO[bytes]) -> None:
    """Write a packet table of TCP, UDP and ICMP over IPv4, such as `FarmSim.packets()`."""
    file.write(_FILE_HEADER)
    for batch in packets.iter_slices(_BATCH):
        heads = _heads(batch)
        sizes = _RECORD + _ETHERNET + batch["ip_bytes"].to_numpy().astype(np.int64)
        data = np.zeros(sizes.sum(), np.uint8)
        within = np.arange(heads.shape[1])
        fits = within < sizes[:, None]
        data[((np.cumsum(sizes) - sizes)[:, None] + within)[fits]] = heads[fits]
        file.write(data.tobytes())


def _heads(packets: pl.DataFrame) -> Array:
    """The bytes of each record, up to where TCP's options would begin."""
    numbers = packets.select(
        pl.col("source", "destination") % 2**32,
        pl.col("protocol").to_physical(),
        pl.col("time", "source_port", "destination_port", "ip_bytes", "header_bytes"),
        pl.col("flags", "seq", "ack", "window_size"),
    )
    field = {column.name: column.cast(pl.Int64).to_numpy() for column in numbers}
    protocol, length = field["protocol"], field["ip_bytes"]
    tcp, udp, icmp = protocol == TCP, protocol == UDP, protocol == ICMP

    def words(*values: Array | int) -> Array:
        return np.stack([np.broadcast_to(value, len(packets)) for value in values], axis=1)

    def halves(name: str) -> tuple[Array, Array]:
        return field[name] >> 16, field[name] & 0xFFFF

    number, ends = 6 * tcp + 17 * udp + icmp, (*halves("source"), *halves("destination"))
    ip = words(0x4500, length, 0, 0x4000, 64 << 8 | number, 0, *ends)
    ip[:, 5] = _checksum(ip.sum(axis=1))
    ports = field["source_port"] << 8 * icmp, field["destination_port"] * ~icmp
    control = (field["header_bytes"] << 10 | field["flags"]) * tcp
    transport = words(*ports, *halves("seq"), *halves("ack"), control, field["window_size"], 0, 0)
    transport[udp, 2] = length[udp] - _IP
    transport[icmp, 2] = 1  # An echo's identifier.
    pseudo_header = (sum(ends) + number + length - _IP) * ~icmp
    checksum = _checksum(transport.sum(axis=1) + pseudo_header)
    transport[np.arange(len(packets)), 8 * tcp + 3 * udp + icmp] = checksum

    link = words(0x0200, *halves("destination"), 0x0200, *halves("source"), 0x0800)
    record = words(*np.divmod(field["time"], SECOND), length + _ETHERNET, length + _ETHERNET)
    frame = np.hstack([link, ip, transport]).astype(">u2")
    return np.hstack([record.astype("<u4").view(np.uint8), frame.view(np.uint8)])


def _checksum(total: Array) -> Array:
    return -total % 0xFFFF
