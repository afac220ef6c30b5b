"""The memory that extracting flows takes, each time in a new process."""

import sys

import numpy as np
import polars as pl
import pytest

from hedgerow.flows import PACKETS, address_number
from tests.benchmarks.inputs import write_packets
from tests.benchmarks.processes import PEAK_BYTES, python

EXTRACT = f"""
import sys, hedgerow
print([hedgerow.extract(sys.argv[1], out=sys.argv[2]).flows, {PEAK_BYTES}])
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")


def extract(packets, out):
    """The number of flows, and the peak in GB."""
    capture = write_packets(packets, out.with_suffix(".pcap"))
    flows, peak = python("-c", EXTRACT, capture, out).json
    capture.unlink()
    return flows, peak / 1e9


def datagrams(sources):
    """UDP from these sources within 30 seconds, so that no flow ends before the last packet."""
    fixed = {"source_port": 4000, "destination_port": 5683, "protocol": "udp", "header_bytes": 8}
    fixed |= {"ip_bytes": 38, "payload_bytes": 10, "flags": 0, "seq": 0, "ack": 0, "window_size": 0}
    packets = pl.DataFrame({"time": np.linspace(17e14, 17e14 + 30e6, len(sources)), "n": sources})
    packets = packets.with_columns(
        source=pl.col("n") + address_number("11.0.0.0"),
        destination=address_number("192.168.1.5"),
        **{name: pl.lit(value) for name, value in fixed.items()},
    )
    return packets.select(*PACKETS).cast(PACKETS)


@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_a_flood_of_a_million_live_sources_stays_under_a_gigabyte(benchmark, tmp_path, suffix):
    flood = datagrams(np.random.default_rng(0).permutation(10**6))
    flows, peak = benchmark.pedantic(extract, (flood, tmp_path / f"flood{suffix}"), rounds=1)
    print(f"{peak:.2f} GB")
    assert flows == 10**6
    assert peak < 1


def test_memory_does_not_follow_the_packets_of_long_flows(benchmark, tmp_path):
    def peak(count):
        flows, found = extract(datagrams(np.arange(count) % 100), tmp_path / "long.parquet")
        assert flows == 100
        return found

    small, large = peak(10**6), benchmark.pedantic(peak, (4 * 10**6,), rounds=1)
    print(f"{small:.2f} GB, then {large:.2f} GB")
    assert large < 1.25 * small
