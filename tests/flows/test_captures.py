"""Captures in every form, whole or damaged, from files and from pipes."""

import gzip
import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hedgerow.contracts import InputError
from hedgerow.flows import ENDPOINTS, FARM_FLOW_FEATURES, FEATURES, inputs, read_flows
from hedgerow.flows.meter import tracker
from hedgerow_datasets.farm_sim import FarmSim
from hedgerow_datasets.farm_sim.capture import write_capture
from tests.flows.frames import (
    A6,
    B6,
    LINKS,
    MIXED,
    START,
    A,
    B,
    arp,
    ethernet,
    fragments,
    icmp,
    ipv4,
    pcap,
    pcapng,
    tcp,
    udp,
)

COUNTS = "orig_pkts", "orig_ip_bytes", "resp_pkts", "resp_ip_bytes", "flow_pkts_payload.tot"
FRAMES = [ethernet(packet) for packet in MIXED]
EXPECTED = [
    (A, 40_000, B, 1883, "tcp", 1, 152, 1, 40, 100),
    (A, 40_001, B, 5683, "udp", 1, 39, 0, 0, 3),
    (A, 8, B, 0, "icmp", 1, 60, 1, 60, 64),
    (A6, 40_000, B6, 1883, "tcp", 1, 82, 0, 0, 10),
    (A6, 40_001, B6, 5683, "udp", 1, 92, 0, 0, 20),
    (A6, 128, B6, 129, "icmp", 1, 80, 1, 80, 64),
]


def read(*sources, window=None):
    """The flows, and the notes as one text."""
    notes = []
    sources = [io.BytesIO(each) if isinstance(each, bytes) else each for each in sources]
    batches = list(read_flows(*sources, window=window, notify=notes.append))
    return pl.concat(batches).sort("ts", *ENDPOINTS) if batches else None, " ".join(notes)


def counts(data):
    flows, notes = read(data)
    return flows.select(*ENDPOINTS, *COUNTS).rows(), notes


@pytest.mark.parametrize("name", LINKS)
def test_every_link_layer_gives_the_same_flows(name):
    link, wrap = LINKS[name]
    assert counts(pcap([wrap(packet) for packet in MIXED], link)) == (EXPECTED, "")


@pytest.mark.parametrize("nano", [False, True])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("write", [pcap, pcapng])
def test_every_file_format_gives_the_same_flows_and_times(monkeypatch, write, order, nano):
    monkeypatch.setattr(inputs, "CHUNK_BYTES", 211)
    data = write(FRAMES, order=order, nano=nano)
    flows, notes = read(gzip.compress(data) if nano else data)
    assert (flows.select(*ENDPOINTS, *COUNTS).rows(), notes) == (EXPECTED, "")
    assert (flows["ts"].dt.epoch("us") - START).to_list() == [0, 2000, 3000, 5000, 6000, 7000]


def test_each_section_of_a_pcapng_has_its_own_interfaces_and_byte_order():
    second = pcapng(MIXED[4:], 101, times=range(4000, 9000, 1000), order=">", nano=True)
    assert counts(pcapng(FRAMES[:4]) + second) == (EXPECTED, "")


def test_arp_stands_apart_and_an_unasked_reply_is_the_responders():
    found, _ = counts(pcap([arp(1), arp(2, (B, A)), arp(2, ("10.0.0.66", A))]))
    assert [flow[:9] for flow in found] == [
        (A, 1, B, 2, "arp", 1, 0, 1, 0),
        (A, 1, "10.0.0.66", 2, "arp", 0, 0, 1, 0),
    ]


def test_icmp_errors_travel_one_way():
    errors = [ipv4(1, icmp(3, 3)), ipv4(1, icmp(3, 3), ends=(B, A))]
    found, _ = counts(pcap(errors, 101))
    assert [flow[:4] for flow in found] == [(A, 3, B, 3), (B, 3, A, 3)]


def test_a_short_snap_length_changes_nothing_until_it_cuts_what_is_needed():
    assert counts(pcap(FRAMES[:5], snap=50)) == (EXPECTED[:3], "")
    assert counts(pcap(FRAMES[:5], snap=49)) == (
        EXPECTED[1:3],
        "Left out 2 of the packets: headers cut short by the snap length.",
    )
    for snap in (0, 13, 20, 37):
        flows, notes = read(pcap(FRAMES, snap=snap))
        assert flows is None
        assert notes == "Left out 9 of the packets: headers cut short by the snap length."


def test_a_length_left_to_the_network_card_is_taken_from_the_frame():
    found, _ = counts(pcap([ethernet(ipv4(6, tcp(70_000), length=0))], snap=96))
    assert found[0][5:] == (1, 70_052, 0, 0, 70_000)


def test_other_protocols_and_impossible_headers_are_counted():
    odd = [ipv4(2, bytes(8)), ipv4(6, tcp(), length=30), ipv4(17, udp(), length=5)]
    frames = [*map(ethernet, odd), ethernet(bytes(50), kind=b"\x88\xcc")]
    found, notes = counts(pcap(FRAMES + frames))
    assert found == EXPECTED
    assert "2 of the packets: not TCP" in notes
    assert "2 of the packets: headers with impossible lengths" in notes


@pytest.mark.parametrize(("version", "header"), [(4, 20), (6, 40)])
def test_fragments_count_as_their_one_packet_in_any_order(monkeypatch, version, header):
    monkeypatch.setattr(inputs, "CHUNK_BYTES", 700)
    one, two, three = fragments(version, 17, udp(2500))
    found, notes = counts(pcap([three, one, one, two, one, two, three, one, three], 101))
    assert [flow[5:] for flow in found] == [(2, 2 * (header + 2508), 0, 0, 5000)]
    assert notes == "Left out 2 of the packets: fragments of packets that never came whole."


def test_times_out_of_order_give_the_flows_of_the_sorted_capture():
    shuffled = Random(0).sample(list(enumerate(FRAMES)), len(FRAMES))
    data = pcap([frame for _, frame in shuffled], times=[place * 1000 for place, _ in shuffled])
    assert_frame_equal(read(data)[0], read(pcap(FRAMES))[0])


@pytest.mark.parametrize("write", [pcap, pcapng])
@pytest.mark.parametrize("lost", [1, 50, 100])
def test_a_capture_cut_mid_packet_keeps_its_whole_packets_and_says_so(write, lost):
    found, notes = counts(write(FRAMES + FRAMES[:1])[:-lost])
    assert found == EXPECTED
    assert "cut off in the middle of a packet. Kept its 9 whole packets" in notes


def test_a_cut_gzip_file_keeps_what_can_be_unpacked():
    found, notes = counts(gzip.compress(pcap(FRAMES + FRAMES[:1]), compresslevel=0)[:-40])
    assert found == EXPECTED
    assert "cut off before the end of its gzip data" in notes


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pcap(FRAMES, link=127), "link type 127"),
        (pcap(FRAMES) + b"\xff" * 99, "a packet claims"),
        (pcapng(FRAMES) + bytes(99), "a block claims 0 bytes"),
        (b"12:00:00.000000 IP 10.0.0.9 > 10.0.0.1: ICMP echo request", "tcpdump needs `-w -`"),
    ],
    ids=["link", "record", "block", "text"],
)
def test_what_cannot_be_read_is_refused_with_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


def test_damaged_captures_give_sound_flows_or_a_refusal():
    random, refused = Random(0), 0
    packets = [*MIXED, *fragments(4, 6, tcp(40), 48), *fragments(6, 17, udp(40), 24)]

    def mangle(data, changes):
        data = bytearray(data)
        for _ in range(changes):
            data[random.randrange(len(data))] = random.choice([0, 44, 255, random.randrange(256)])
        return bytes(data[: random.randrange(1, 4 * len(data))])

    samples = []
    for link, wrap in LINKS.values():
        frames = [*map(wrap, packets), arp(1)]
        samples.append(pcap([mangle(random.choice(frames), 5) for _ in range(1500)], link))
    for write in (pcap, pcapng, lambda frames: gzip.compress(pcap(frames), mtime=0)):
        samples += [mangle(write(FRAMES), random.choice([1, 3, 20])) for _ in range(40)]
    for sample in samples:
        try:
            flows, _ = read(sample)
        except InputError:
            refused += 1
            continue
        if flows is not None:
            values = flows.select(FEATURES[:-2]).to_numpy()
            assert ((values >= 0) & (values < 2**63)).all()
            assert (flows["orig_pkts"] + flows["resp_pkts"]).min() >= 1
    assert 0 < refused < len(samples) - 40


@pytest.fixture(scope="module")
def farm():
    return FarmSim(hours=1).packets()


def save(packets, path):
    with path.open("wb") as file:
        write_capture(packets, file)
    return path


def test_a_capture_of_the_simulated_farm_gives_the_simulations_own_rows(
    farm, tmp_path, monkeypatch
):
    monkeypatch.setattr(inputs, "CHUNK_BYTES", 2**20)
    monkeypatch.setattr(tracker, "SWEEP_PACKETS", 5000)
    flows, notes = read(save(farm, tmp_path / "farm.pcap"), window=5)
    columns = "ts", *ENDPOINTS, *FARM_FLOW_FEATURES
    assert_frame_equal(flows.select(columns), FarmSim(hours=1).load(None).frame.collect()[columns])
    assert not notes


def test_rotated_and_overlapping_files_are_read_as_one_capture(farm, tmp_path, monkeypatch):
    farm = farm.unique("time", keep="first", maintain_order=True).head(9000)
    whole, _ = read(save(farm, tmp_path / "whole.pcap"))
    (folder := tmp_path / "parts").mkdir()
    parts = {"c.pcap": farm[:3000], "a.pcap1": farm[3000::2], "b": farm[3001::2]}
    for name, part in parts.items():
        save(part, folder / name)
    (folder / "b.gz").write_bytes(gzip.compress((folder / "b").read_bytes(), 1))
    (folder / "notes.txt").write_text("Tuesday")
    monkeypatch.setattr(inputs, "CHUNK_BYTES", 2**18)
    monkeypatch.setattr(tracker, "SWEEP_PACKETS", 1000)
    flows, notes = read(folder, folder / "c.pcap")
    assert_frame_equal(flows, whole, rel_tol=1e-9)
    assert "b.gz" in notes
    assert "notes.txt" in notes
    assert "out of order" not in notes


def test_a_capture_and_its_own_beginning_are_refused(farm, tmp_path):
    with pytest.raises(InputError, match="count twice"):
        read(save(farm[:2000], tmp_path / "a.pcap"), save(farm[:1000], tmp_path / "b.pcap"))


@pytest.mark.parametrize("buffering", [0, -1])
@pytest.mark.parametrize(("window", "flags"), [(5, 16), (None, 4)], ids=["window", "reset"])
def test_a_pipe_gives_each_flow_while_it_is_still_open(window, flags, buffering):
    frames = [ipv4(6, tcp(flags=flags)), ipv4(17, udp())]
    outlet, inlet = os.pipe()
    # The writer closes first, so that a reader which waits for the end fails and does not hang.
    with (
        os.fdopen(outlet, "rb", buffering) as reader,
        ThreadPoolExecutor() as pool,
        os.fdopen(inlet, "wb", 0) as writer,
    ):
        writer.write(pcap(frames, 101, times=[0, 5_200_000]))
        batches = read_flows(reader, window=window)
        assert pool.submit(next, batches).result(timeout=20)["proto"].to_list() == ["tcp"]
        writer.close()
        assert [batch["proto"].to_list() for batch in batches] == [["udp"]]


def test_reading_a_capture_loads_no_training_library(tmp_path):
    code = (
        "import sys, hedgerow; hedgerow.extract(sys.stdin.buffer, out='a.csv');"
        "assert not {'jax', 'sklearn', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], input=pcap(FRAMES), cwd=tmp_path, check=True)
    assert len(pl.read_csv(tmp_path / "a.csv")) == len(EXPECTED)
