"""Flows against what Zeek and flowmeter wrote for real captures, and the datasets' own names."""

import polars as pl
import pytest

from hedgerow.flows import ENDPOINTS, FARM_FLOW_FEATURES, FEATURES, read_flows
from hedgerow_datasets import rt_iot2022

CAPTURES = ["dhcp", "flowmeter", "ftp-ipv4", "http-connect", "missing-syn", "modbus", "vlan-mpls"]


def read_log(path):
    lines = [line.split("\t") for line in path.read_text().splitlines()]
    (names,) = (line[1:] for line in lines if line[0] == "#fields")
    return [dict(zip(names, line, strict=True)) for line in lines if line[0][0] != "#"]


@pytest.mark.parametrize("name", CAPTURES)
def test_flows_directions_counts_and_durations_equal_zeeks(shared, name):
    folder = shared(f"zeek/pcap/{name}")
    columns = (*ENDPOINTS, *FARM_FLOW_FEATURES[:5])
    found = [
        (*(str(flow[column]) for column in columns), flow["flow_duration"])
        for flow in pl.concat(read_flows(*folder.glob("*.pcap"))).to_dicts()
    ]
    assert sorted(found) == sorted(
        (*(conn[column] for column in columns), float(conn["duration"].replace("-", "0")))
        for conn in read_log(folder / "conn.log")
    )


@pytest.mark.parametrize("pattern", ["*.pcap", "*.log"])
def test_every_field_equals_flowmeters(shared, pattern):
    folder = shared("zeek/pcap/flowmeter")
    (conn,), (meter,) = read_log(folder / "conn.log"), read_log(folder / "flowmeter.log")
    (flow,) = pl.concat(read_flows(*folder.glob(pattern))).to_dicts()
    del meter["uid"]
    assert f"{flow['ts'].timestamp():.6f}" == conn["ts"]
    assert len(meter) == 80
    # Zeek holds times as doubles, which are a quarter of a microsecond apart in this decade.
    assert {name: flow[name] for name in meter} == pytest.approx(
        {name: float(value) for name, value in meter.items()}, rel=2e-6
    )


def test_feature_names_are_those_of_the_published_datasets(shared):
    header = shared("farm_flow/test_binary_excerpt.csv").read_text().splitlines()[0].split(",")
    assert tuple(n for n in header if n not in ("is_attack", "traffic")) == FARM_FLOW_FEATURES
    assert {*FARM_FLOW_FEATURES, *rt_iot2022.FEATURES} <= set(FEATURES)
