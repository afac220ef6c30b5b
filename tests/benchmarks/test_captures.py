"""Extracting flows beside NFStream and the Python cicflowmeter, and the memory that it takes.

Each run is a new process, timed from its start. `PEERS_PYTHON` names an interpreter that has the
two peers, if this one does not. cicflowmeter also needs tcpdump, to filter the file.
"""

import os
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest

from hedgerow.flows import PACKETS, address_number
from hedgerow_datasets.farm_sim import FarmSim
from hedgerow_datasets.farm_sim.capture import write_capture

COUNT, PREFIX, GB = 5_000_000, 10_000, 10**9
PEERS = os.environ.get("PEERS_PYTHON", sys.executable)

# Unlike getrusage, this peak does not start from the parent's.
OURS = """
import sys, hedgerow
flows = hedgerow.extract(sys.argv[1], out=sys.argv[2]).flows
print(flows, int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024)
"""
# Without dissection, which is its quickest way to the statistics that Hedgerow gives.
NFSTREAM = """
import sys, nfstream
options = dict(n_dissections=0, statistical_analysis=True, decode_tunnels=False)
print(nfstream.NFStreamer(source=sys.argv[1], **options).to_csv(sys.argv[2]))
"""
CICFLOWMETER = """
import sys
from cicflowmeter.sniffer import create_sniffer
sniffer, session = create_sniffer(sys.argv[1], None, "csv", sys.argv[2])
sniffer.start(); sniffer.join(); session.flush_flows()
print(len(open(sys.argv[2]).readlines()) - 1)
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")


def save(packets, path):
    with path.open("wb") as file:
        write_capture(packets, file)
    return path


def run(python, code, capture, suffix):
    """The seconds taken, then the numbers printed."""
    out = capture.with_suffix(suffix)
    start = time.perf_counter()
    done = subprocess.run([python, "-c", code, capture, out], check=True, stdout=subprocess.PIPE)
    seconds = time.perf_counter() - start
    out.unlink()
    return seconds, *map(int, done.stdout.split())


def test_five_million_packets_are_extracted_twice_as_fast_as_by_either_peer(benchmark, tmp_path):
    if subprocess.run([PEERS, "-c", "import nfstream, cicflowmeter"]).returncode:
        pytest.skip("needs nfstream and cicflowmeter")
    days = (
        FarmSim(seed=seed, hours=42)
        .packets()
        .with_columns(pl.col("time") + seed * 43 * 3600 * 10**6)
        for seed in range(3)
    )
    packets = pl.concat(days).cast(PACKETS).head(COUNT)
    assert len(packets) == COUNT
    whole, prefix = save(packets, tmp_path / "a.pcap"), save(packets[:PREFIX], tmp_path / "b.pcap")
    del packets
    os.sync()
    found = {
        "hedgerow": benchmark.pedantic(run, (sys.executable, OURS, whole, ".csv"), rounds=1),
        "hedgerow, to Parquet": run(sys.executable, OURS, whole, ".parquet"),
        "nfstream": run(PEERS, NFSTREAM, whole, ".csv"),
        "cicflowmeter, on the prefix": run(PEERS, CICFLOWMETER, prefix, ".csv"),
    }
    benchmark.extra_info.update(found, capture_bytes=whole.stat().st_size)
    whole.unlink()
    print(*benchmark.extra_info.items(), sep="\n")
    rates = {n: (PREFIX if "prefix" in n else COUNT) / each[0] for n, each in found.items()}
    assert all(each[1] > 0 for each in found.values())
    assert rates["hedgerow"] >= 2 * max(r for name, r in rates.items() if "hedgerow" not in name)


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
    flood = save(datagrams(np.random.default_rng(0).permutation(10**6)), tmp_path / "flood.pcap")
    seconds, flows, peak = benchmark.pedantic(run, (sys.executable, OURS, flood, suffix), rounds=1)
    flood.unlink()
    print(f"{seconds:.1f} s, {peak / GB:.2f} GB")
    assert flows == 10**6
    assert peak < GB


def test_memory_does_not_follow_the_packets_of_long_flows(benchmark, tmp_path):
    def peak(count):
        capture = save(datagrams(np.arange(count) % 100), tmp_path / "long.pcap")
        _, flows, found = run(sys.executable, OURS, capture, ".parquet")
        capture.unlink()
        assert flows == 100
        return found

    small, large = peak(10**6), benchmark.pedantic(peak, (4 * 10**6,), rounds=1)
    print(f"{small / GB:.2f} GB, then {large / GB:.2f} GB")
    assert large < 1.25 * small
