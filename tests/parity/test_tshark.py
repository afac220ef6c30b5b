"""Packet and byte counts beside tshark's, on captures that are made here."""

import shutil
import subprocess
from collections import Counter

import polars as pl
import pytest

from hedgerow.flows import read_flows
from hedgerow_datasets.farm_sim import FarmSim
from hedgerow_datasets.farm_sim.capture import write_capture
from tests.flows.frames import LINKS, MIXED, ethernet, fragments, pcap, pcapng, udp

pytestmark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")

FIELDS = (
    *("ip.src", "ipv6.src", "ip.dst", "ipv6.dst", "ip.len", "ipv6.plen"),
    *("tcp.srcport", "udp.srcport", "tcp.dstport", "udp.dstport", "tcp.len", "udp.length"),
)


def tshark(path, *options):
    command = ["tshark", "-n", "-r", path, *options]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()


def theirs(path):
    """Packets, IP bytes and payload, for each protocol, sender and receiver."""
    counts = Counter()
    for line in tshark(path, "-Tfields", *(f"-e{name}" for name in FIELDS)):
        f = dict(zip(FIELDS, line.split("\t"), strict=True))
        proto = "tcp" if f["tcp.srcport"] else "udp" if f["udp.srcport"] else "icmp"
        ports = (int(f.get(f"{proto}.{end}port", 0)) for end in ("src", "dst"))
        key = proto, f["ip.src"] or f["ipv6.src"], f["ip.dst"] or f["ipv6.dst"], *ports
        counts[key, "packets"] += 1
        counts[key, "bytes"] += int(f["ip.len"] or int(f["ipv6.plen"]) + 40)
        counts[key, "payload"] += int(f["tcp.len"] or int(f["udp.length"] or 8) - 8)
    return +counts


def ours(path, window=None):
    counts = Counter()
    for flow in pl.concat(read_flows(path, window=window)).iter_rows(named=True):
        ported = flow["proto"] != "icmp"
        for way, *ends in (("fwd", "orig", "resp"), ("bwd", "resp", "orig")):
            hosts = (flow[f"id.{end}_h"] for end in ends)
            key = flow["proto"], *hosts, *(flow[f"id.{end}_p"] * ported for end in ends)
            counts[key, "packets"] += flow[f"{ends[0]}_pkts"]
            counts[key, "bytes"] += flow[f"{ends[0]}_ip_bytes"]
            counts[key, "payload"] += flow[f"{way}_pkts_payload.tot"] * ported
    return +counts


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    path = tmp_path_factory.mktemp("farm") / "farm.pcap"
    with path.open("wb") as file:
        write_capture(FarmSim(hours=1).packets(), file)
    return path


@pytest.fixture(scope="module")
def expected(farm):
    return theirs(farm)


@pytest.mark.parametrize("window", [None, 5])
def test_the_simulated_farm_has_tsharks_counts(farm, expected, window):
    assert len(expected) > 5000
    assert ours(farm, window) == expected


@pytest.mark.parametrize("options", ["-F pcapng", "-F nsecpcap", "-F pcapng -s 54"])
def test_wiresharks_own_files_give_the_same_counts(farm, expected, tmp_path, options):
    subprocess.run(["editcap", *options.split(), farm, tmp_path / "copy"], check=True)
    assert ours(tmp_path / "copy") == expected


def test_windows_fall_where_editcap_cuts(farm, tmp_path):
    subprocess.run(["editcap", "-i", "300", farm, tmp_path / "piece.pcap"], check=True)
    apart = pl.concat(f for piece in tmp_path.iterdir() for f in read_flows(piece, window=1e6))
    together = pl.concat(read_flows(farm, window=300))
    assert sorted(apart.rows()) == sorted(together.rows())


def test_the_written_checksums_are_right(farm):
    checks = (f"-o{name}.check_checksum:TRUE" for name in ("ip", "tcp", "udp"))
    good = " || ".join(f"{name}.checksum.status == 1" for name in ("tcp", "udp", "icmp"))
    found = tshark(farm, "-c3000", *checks, "-Y", f"ip.checksum.status == 1 && ({good})")
    assert len(found) == 3000


@pytest.mark.parametrize("name", LINKS)
def test_every_link_layer_has_tsharks_counts(tmp_path, name):
    (link, wrap), path = LINKS[name], tmp_path / "mixed"
    path.write_bytes(pcapng([wrap(packet) for packet in MIXED], link, order=">", nano=True))
    assert ours(path) == theirs(path)


@pytest.mark.parametrize("version", [4, 6])
def test_fragments_give_the_datagram_that_tshark_reassembles(tmp_path, version):
    path = tmp_path / "fragments"
    path.write_bytes(pcap([*map(ethernet, fragments(version, 17, udp(2500)))][::-1]))
    (length,) = tshark(path, "-Yudp", "-Tfields", "-eudp.length")
    (flows,) = read_flows(path)
    assert flows.select("orig_pkts", "fwd_pkts_payload.tot").rows() == [(1, int(length) - 8)]
