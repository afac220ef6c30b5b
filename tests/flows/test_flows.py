"""Flows and their features, against cases worked on paper and a packet-by-packet reference."""

from collections import defaultdict, namedtuple
from datetime import UTC, datetime
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from hedgerow.contracts import InputError
from hedgerow.flows import ENDPOINTS, FARM_FLOW_FEATURES, PACKETS, assign_flows, flow_features

FIN, SYN, RST, ACK = 1, 2, 4, 16
CLIENT, SERVER = ("10.0.0.9", 40_000), ("10.0.0.1", 1883)
Packet = namedtuple("Packet", PACKETS.names())


def packet(time, ends, flags=ACK, payload=0, header=20, seq=0, ack=0, protocol="tcp"):
    (source, source_port), (destination, destination_port) = ends
    sizes = 20 + header + payload, header, payload
    ports = source_port, destination_port
    return Packet(time, source, destination, *ports, protocol, *sizes, flags, seq, ack)


def up(time, flags=ACK, **fields):
    return packet(time, (CLIENT, SERVER), flags, **fields)


def down(time, flags=ACK, **fields):
    return packet(time, (SERVER, CLIENT), flags, **fields)


def table(packets):
    return pl.LazyFrame([tuple(row) for row in packets], schema=PACKETS, orient="row")


def flows(packets, window=5):
    return flow_features(assign_flows(table(packets), window=window)).collect()


def only_flow(packets):
    (flow,) = flows(packets).to_dicts()
    return flow


def test_a_whole_connection_has_the_features_worked_on_paper():
    flow = only_flow(
        [
            up(0, SYN, header=40, seq=100),
            down(100_000, SYN | ACK, header=24, seq=500, ack=101),
            up(200_000, payload=60, seq=101, ack=501),
            down(300_000, payload=9, seq=501, ack=161),
            up(350_000, payload=30, seq=161, ack=510),
            up(400_000, FIN | ACK, seq=191, ack=510),
            down(500_000, FIN | ACK, seq=510, ack=192),
            up(700_000, seq=192, ack=511),
        ]
    )
    assert flow == {
        "ts": datetime(1970, 1, 1, tzinfo=UTC),
        **dict(zip(ENDPOINTS, (*CLIENT, *SERVER, "tcp"), strict=True)),
        "missed_bytes": 0,
        "orig_pkts": 5,
        "orig_ip_bytes": 310,
        "resp_pkts": 3,
        "resp_ip_bytes": 133,
        # The second FIN ends the duration at 0.5 s, and the last ACK comes at 0.7 s.
        "fwd_pkts_per_sec": 10,
        "bwd_pkts_per_sec": 6,
        "flow_pkts_per_sec": 16,
        "down_up_ratio": 0.6,
        "fwd_header_size_tot": 120,
        "fwd_header_size_min": 20,
        "fwd_header_size_max": 40,
        "bwd_header_size_tot": 64,
        "bwd_header_size_min": 20,
        "bwd_header_size_max": 24,
        "fwd_pkts_payload.tot": 90,
        "fwd_pkts_payload.avg": 18,
        "bwd_pkts_payload.tot": 9,
        "bwd_pkts_payload.avg": 3,
        "flow_pkts_payload.tot": 99,
        "flow_pkts_payload.avg": 12.375,
        "fwd_iat.tot": 700_000,
        "fwd_iat.avg": 175_000,
        "bwd_iat.tot": 400_000,
        "bwd_iat.avg": 200_000,
        "flow_iat.tot": 700_000,
        "flow_iat.avg": 100_000,
        "pkts_difference": 2,
        "data_pkts_difference": 1,
    }


def test_a_lone_packet_gives_zero_wherever_a_denominator_is_zero():
    flow = only_flow([up(7, SYN)])
    assert {name: flow[name] for name in FARM_FLOW_FEATURES if flow[name] != 0} == {
        "orig_pkts": 1,
        "orig_ip_bytes": 40,
        "fwd_header_size_tot": 20,
        "fwd_header_size_min": 20,
        "fwd_header_size_max": 20,
        "pkts_difference": 1,
    }


def test_a_leading_syn_ack_belongs_to_the_responder():
    flow = only_flow([down(0, SYN | ACK)])
    assert (flow["id.orig_h"], flow["orig_pkts"], flow["resp_pkts"]) == (CLIENT[0], 0, 1)
    assert (flow["down_up_ratio"], flow["pkts_difference"]) == (0, -1)


def test_a_syn_decides_the_direction_of_packets_in_the_same_microsecond():
    assert only_flow([up(0, RST | ACK), down(0, SYN)])["id.orig_h"] == SERVER[0]


def test_windows_count_from_the_first_packet_of_the_table():
    other = packet(3_000_000, (("10.0.0.7", 5), SERVER))
    packets = [other, up(7_000_000), down(7_999_999), down(8_000_000)]
    assert flows(packets).select("id.orig_h", "orig_pkts", "resp_pkts").rows() == [
        ("10.0.0.7", 1, 0),
        (CLIENT[0], 1, 1),
        (SERVER[0], 1, 0),
    ]
    assert flows(packets, window=None)["resp_pkts"].to_list() == [0, 2]


@pytest.mark.parametrize("window", [0, -5, 1e-9, float("nan"), float("inf")])
def test_a_window_that_cannot_cut_is_refused(window):
    with pytest.raises(InputError, match="window"):
        flows([up(0)], window)


@pytest.mark.parametrize("origin", [1000, 2**32 - 15])
def test_missed_bytes_are_those_acknowledged_but_never_seen(origin):
    def at(offset):
        return (origin + offset) % 2**32

    handshake = [up(0, SYN, seq=at(0)), down(1, SYN | ACK, seq=7, ack=at(1))]
    # Bytes 11 to 30 and 41 to 45 are missing, and the rest come twice or overlap.
    spans = [(1, 10), (1, 10), (31, 6), (34, 7)]
    data = [up(2, payload=length, seq=at(start), ack=8) for start, length in spans]
    assert only_flow([*handshake, *data])["missed_bytes"] == 0
    assert only_flow([*handshake, *data, down(3, seq=8, ack=at(21))])["missed_bytes"] == 10
    assert only_flow([*handshake, *data, down(3, seq=8, ack=at(46))])["missed_bytes"] == 25
    assert only_flow([*data, down(3, seq=8, ack=at(46))])["missed_bytes"] == 0


def test_no_packets_give_no_flows():
    assert flows([]).schema == flows([up(0)]).schema
    assert flows([]).is_empty()


def test_addresses_may_be_integers_and_a_label_is_carried_along():
    packets = table([up(0), down(5)]).with_columns(
        pl.col("source", "destination").str.tail(1).cast(pl.UInt128), label=pl.lit("Normal")
    )
    found = flow_features(assign_flows(packets, window=5), keep=["label"]).collect()
    assert found.select("id.orig_h", "id.resp_h", "resp_pkts", "label").rows() == [
        (9, 1, 1, "Normal")
    ]


def ratio(numerator, denominator):
    return numerator / denominator if denominator else 0


def sender(packet):
    return packet.source, packet.source_port


def receiver(packet):
    return packet.destination, packet.destination_port


def reference_missed(own, peer):
    """Walks the acknowledged bytes one at a time."""
    own, peer = ([p for p in side if not p.flags & RST] for side in (own, peer))
    origins = [{p.seq for p in side if p.flags & SYN} for side in (own, peer)]
    if any(len(origin) != 1 for origin in origins):
        return 0
    seen = {
        p.seq + byte
        for p in own
        for byte in range(p.payload_bytes + bool(p.flags & SYN) + bool(p.flags & FIN))
    }
    acknowledged = max((p.ack for p in peer if p.flags & ACK), default=0)
    return len(set(range(*origins[0], acknowledged)) - seen)


def reference_flow(packets):
    first = packets[0]
    ends = sender(first), receiver(first)
    orig, resp = ends[::-1] if first.flags & SYN and first.flags & ACK else ends
    fwd = [p for p in packets if sender(p) == orig]
    bwd = [p for p in packets if sender(p) == resp]
    closed = set()
    for p in packets:
        if len(closed) < 2:
            duration = p.time - first.time
        if p.flags & FIN:
            closed.add(sender(p))
    flow = {
        **dict(zip(ENDPOINTS, (*orig, *resp, first.protocol), strict=True)),
        "missed_bytes": reference_missed(fwd, bwd) + reference_missed(bwd, fwd),
        "down_up_ratio": ratio(len(bwd), len(fwd)),
        "pkts_difference": len(fwd) - len(bwd),
        "data_pkts_difference": sum(1 if p in fwd else -1 for p in packets if p.payload_bytes),
    }
    for end, side, sent in (("orig", "fwd", fwd), ("resp", "bwd", bwd)):
        headers = [p.header_bytes for p in sent]
        flow[f"{end}_pkts"] = len(sent)
        flow[f"{end}_ip_bytes"] = sum(p.ip_bytes for p in sent)
        flow[f"{side}_header_size_tot"] = sum(headers)
        flow[f"{side}_header_size_min"] = min(headers, default=0)
        flow[f"{side}_header_size_max"] = max(headers, default=0)
    for side, sent in (("fwd", fwd), ("bwd", bwd), ("flow", packets)):
        flow[f"{side}_pkts_per_sec"] = ratio(len(sent) * 10**6, duration)
        for name, values in (
            ("pkts_payload", [p.payload_bytes for p in sent]),
            ("iat", [b.time - a.time for a, b in pairwise(sent)]),
        ):
            flow[f"{side}_{name}.tot"] = sum(values)
            flow[f"{side}_{name}.avg"] = ratio(sum(values), len(values))
    return flow


def reference(packets, window):
    packets = sorted(packets)
    grouped = defaultdict(list)
    for p in packets:
        number = (p.time - packets[0].time) // (window * 10**6)
        grouped[number, frozenset([sender(p), receiver(p)]), p.protocol].append(p)
    return [reference_flow(group) for group in grouped.values()]


def traffic(times, **options):
    """Packets among so few endpoints that they share flows."""
    ends = st.sampled_from([(CLIENT, SERVER), (("a", 1), ("b", 1)), (("a", 1), ("a", 2))])
    ends = ends.flatmap(st.permutations)
    small = st.integers(0, 40)
    flags = st.sampled_from([SYN, SYN | ACK, ACK, FIN | ACK, RST | ACK])
    tcp = st.builds(packet, times, ends, flags, small, st.sampled_from([20, 32]), small, small)
    # Most SYNs agree on where the sequence starts, so that there are gaps to find.
    tcp = tcp.map(lambda p: p._replace(seq=3 + p.seq // 38) if p.flags & SYN else p)
    udp = st.builds(packet, times, ends, st.just(0), small, st.just(8), protocol=st.just("udp"))
    return st.lists(st.one_of(tcp, tcp, udp), min_size=15, max_size=40, **options)


@settings(max_examples=50)
@given(traffic(st.integers(0, 12_000_000), unique_by=lambda p: p.time), st.sampled_from([60, 5, 1]))
def test_features_equal_a_packet_by_packet_reference(packets, window):
    assert flows(packets, window).drop("ts").to_dicts() == reference(packets, window)


@given(traffic(st.sampled_from([0, 1, 5_000_000])), st.data())
def test_row_order_changes_nothing_even_where_times_are_equal(packets, data):
    shuffled = data.draw(st.permutations(packets))
    assert_frame_equal(flows(shuffled), flows(packets), check_exact=True)
