"""The features against what Zeek and flowmeter wrote for real captures, and Farm-Flow's names."""

import struct
from ipaddress import IPv4Address

import polars as pl
import pytest

from hedgerow.flows import ENDPOINTS, FARM_FLOW_FEATURES, PACKETS, assign_flows, flow_features


def flows_of(folder):
    """Decodes a little-endian pcap of TCP over IPv4 over Ethernet, which all of these are."""
    (capture,) = folder.glob("*.pcap")
    data, at, rows = capture.read_bytes(), 24, []
    while at < len(data):
        seconds, microseconds, captured = struct.unpack_from("<III", data, at)
        ip = data[at + 30 : at + 16 + captured]
        at += 16 + captured
        ip_header, ip_bytes = (ip[0] & 15) * 4, int.from_bytes(ip[2:4])
        *ports, seq, ack, offset, flags = struct.unpack_from("!HHIIBB", ip, ip_header)
        header = (offset >> 4) * 4
        addresses = str(IPv4Address(ip[12:16])), str(IPv4Address(ip[16:20]))
        sizes = ip_bytes, header, ip_bytes - ip_header - header
        time = seconds * 10**6 + microseconds
        rows.append((time, *addresses, *ports, "tcp", *sizes, flags, seq, ack))
    packets = pl.LazyFrame(rows, schema=PACKETS, orient="row")
    return flow_features(assign_flows(packets, window=None)).collect()


def read_log(path):
    lines = [line.split("\t") for line in path.read_text().splitlines()]
    (names,) = (line[1:] for line in lines if line[0] == "#fields")
    return [dict(zip(names, line, strict=True)) for line in lines if line[0][0] != "#"]


def test_every_feature_equals_flowmeters(shared):
    folder = shared("zeek/pcap/flowmeter")
    (conn,), (meter,) = read_log(folder / "conn.log"), read_log(folder / "flowmeter.log")
    zeek = conn | meter
    for kind in ("pkts", "data_pkts"):
        zeek[f"{kind}_difference"] = int(zeek[f"fwd_{kind}_tot"]) - int(zeek[f"bwd_{kind}_tot"])
    (flow,) = flows_of(folder).to_dicts()

    assert f"{flow['ts'].timestamp():.6f}" == zeek["ts"]
    assert [str(flow[name]) for name in ENDPOINTS] == [zeek[name] for name in ENDPOINTS]
    # Zeek holds times as doubles, which are a quarter of a microsecond apart in this decade.
    assert {name: flow[name] for name in FARM_FLOW_FEATURES} == pytest.approx(
        {name: float(zeek[name]) for name in FARM_FLOW_FEATURES}, rel=2e-6
    )


@pytest.mark.parametrize("name", ["ftp-ipv4", "http-connect", "missing-syn"])
def test_directions_counts_and_durations_equal_zeeks(shared, name):
    folder = shared(f"zeek/pcap/{name}")
    duration = (pl.col("orig_pkts") + pl.col("resp_pkts")) / pl.col("flow_pkts_per_sec")
    flows = flows_of(folder).select(*ENDPOINTS, *FARM_FLOW_FEATURES[:5], duration=duration.round(6))
    assert sorted(tuple(map(str, flow)) for flow in flows.rows()) == sorted(
        tuple(conn[column] for column in flows.columns) for conn in read_log(folder / "conn.log")
    )


def test_feature_names_are_those_of_farm_flows_split_files(shared):
    header = shared("farm_flow/test_binary_excerpt.csv").read_text().splitlines()[0].split(",")
    assert tuple(n for n in header if n not in ("is_attack", "traffic")) == FARM_FLOW_FEATURES
