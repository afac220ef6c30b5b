"""Flows and their features, against cases worked on paper and a packet-by-packet reference."""

from datetime import UTC, datetime
from random import Random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hedgerow.contracts import InputError
from hedgerow.flows import (
    ENDPOINTS,
    FARM_FLOW_FEATURES,
    PACKETS,
    address_number,
    assign_flows,
    flow_features,
)
from hedgerow.flows.meter import Tracker, gaps, totals, tracker
from tests.flows.reference import ACK, FIN, RST, SECOND, SYN, Packet, reference

CLIENT, SERVER = ("10.0.0.9", 40_000), ("10.0.0.1", 1883)


def packet(time, ends, flags=ACK, payload=0, header=20, seq=0, ack=0, protocol="tcp"):
    (source, source_port), (destination, destination_port) = ends
    sizes = 20 + header + payload, header, payload
    ports = source_port, destination_port
    addresses = address_number(source), address_number(destination)
    return Packet(time, *addresses, *ports, protocol, *sizes, flags, seq, ack, 0)


def up(time, flags=ACK, **fields):
    return packet(time, (CLIENT, SERVER), flags, **fields)


def down(time, flags=ACK, **fields):
    return packet(time, (SERVER, CLIENT), flags, **fields)


def table(packets):
    return pl.DataFrame([tuple(row) for row in packets], schema=PACKETS, orient="row")


def flows(packets, window=5):
    return flow_features(assign_flows(table(packets), window=window))


def only_flow(packets):
    (flow,) = flows(packets).select("ts", *ENDPOINTS, *FARM_FLOW_FEATURES).to_dicts()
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


def test_packets_of_the_same_microsecond_keep_their_order():
    assert only_flow([up(0), down(0)])["id.orig_h"] == CLIENT[0]
    assert only_flow([down(0), up(0)])["id.orig_h"] == SERVER[0]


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


S = SECOND
OPENING = [up(0, SYN), down(1, SYN | ACK), up(2)]


@pytest.mark.parametrize(
    ("packets", "sizes"),
    [
        ([up(t * S, SYN) for t in (0, 1, 3, 7, 15)], [3, 1, 1]),
        ([up(t, SYN, seq=t) for t in range(4)], [1, 1, 1, 1]),
        ([up(0, SYN), down(1, RST), up(S, SYN), down(S + 1, RST)], [2, 2]),
        ([*OPENING, up(299 * S), up(600 * S)], [4, 1]),
        ([*OPENING, up(S, FIN), down(100 * S)], [5]),
        ([*OPENING, up(S, FIN), down(2 * S, FIN), up(6 * S), up(8 * S)], [6, 1]),
        ([up(t * S, RST) for t in range(0, 20, 2)], [3, 3, 3, 1]),
        ([up(t * S, 0, protocol="udp") for t in (0, 59, 118, 179)], [3, 1]),
    ],
    ids=["unanswered", "new seq", "refused", "silent", "half closed", "closed", "resets", "udp"],
)
def test_without_a_window_flows_end_by_zeeks_timers(packets, sizes):
    found = flows(packets, window=None)
    assert (found["orig_pkts"] + found["resp_pkts"]).to_list() == sizes


def test_missed_bytes_are_counted_past_four_gibibytes():
    packets = [up(0, SYN), down(1, SYN | ACK, ack=1)]
    for turn in range(6):
        start = 1 + turn * 2**30
        packets += [up(2 + turn, payload=2**30 - 7, seq=start % 2**32, ack=1)]
        packets += [down(2 + turn, seq=1, ack=(start + 2**30) % 2**32)]
    assert only_flow(packets)["missed_bytes"] == 6 * 7


def traffic(seed):
    """Packets among so few endpoints that they share flows, with runs, pauses and gaps."""
    random, packets = Random(seed), []
    for port in range(12):
        ends = [("10.0.0.9", port), ("10.0.0.1", random.choice([port, 80]))]
        protocol, restless = (
            random.choice(["tcp", "tcp", "tcp", "udp"]),
            random.choice([0, 0.1, 0.6]),
        )
        time, sent = random.randrange(9 * S), dict.fromkeys(ends, 4)
        for turn in range(random.choice([3, 30, 90])):
            if turn == 1 or random.random() < 0.2:
                ends.reverse()
            flags = (SYN, SYN | ACK)[turn] if turn < 2 else ACK | random.choice([0, 8, 40, 64, 192])
            if random.random() < restless:
                flags = random.choice([SYN, SYN | ACK, ACK, FIN | ACK, FIN | ACK, RST | ACK])
            payload = random.choice([0, 5, 17, 40]) * (not flags & SYN)
            seq = 3 + (random.random() < 0.1) if flags & SYN else sent[ends[0]]
            if random.random() < 0.9:
                sent[ends[0]] += payload + random.choice([0, 0, 0, 3])
            made = packet(time, ends, flags, payload, random.choice([20, 32]), seq, sent[ends[1]])
            packets.append(
                made._replace(window_size=random.randrange(999))
                if protocol == "tcp"
                else packet(time, ends, 0, payload, 8, protocol="udp")
            )
            time += random.choice(
                [*[9_000] * 30, 1, S, 3 * S, 3 * S, 9 * S, 400 * S]
            ) // random.choice([1, 1, 2, 7])
    return sorted(packets, key=lambda p: p.time)


@pytest.mark.parametrize("window", [None, 5, 600])
def test_every_feature_equals_a_packet_by_packet_reference(window):
    for seed in range(8):
        found = flows(traffic(seed), window).drop("ts")
        expected = pl.DataFrame(reference(traffic(seed), window), infer_schema_length=None)
        assert_frame_equal(found, expected.select(found.columns), check_dtypes=False, rel_tol=1e-9)


@pytest.mark.parametrize("window", [None, 600])
@pytest.mark.parametrize("seed", range(4))
def test_flows_do_not_depend_on_how_packets_are_batched(monkeypatch, seed, window):
    monkeypatch.setattr(gaps, "REACH", 30)
    monkeypatch.setattr(gaps, "HANDSHAKE", seed * 4 + 2)
    packets = table(traffic(seed))
    whole = flow_features(assign_flows(packets, window=window))
    monkeypatch.setattr(tracker, "FOLD_PACKETS", seed * 4 + 2)
    monkeypatch.setattr(totals, "_PIECE_PACKETS", 50)
    meter, found = Tracker(window, packets["time"][0]), []
    for batch in packets.iter_slices(23):
        found += meter.sweep(batch["time"][0])
        meter.add(batch)
    found = pl.concat([*found, *meter.sweep()]).sort("ts", *ENDPOINTS)
    assert_frame_equal(found, whole, rel_tol=1e-9)


def test_a_long_flow_is_held_as_a_few_packets():
    meter = Tracker(None, 0)
    for start in range(0, 5000, 1000):
        meter.add(table([up(time, payload=10) for time in range(start, start + 1000)]))
        assert not list(meter.sweep(start + 1000))
    assert len(meter._held) == 2
    (flow,) = meter.sweep()
    assert flow.select("orig_pkts", "fwd_bulk_bytes", "fwd_iat.max").row(0) == (5000, 50_000, 1)


def test_a_packet_from_before_the_last_sweep_is_counted_and_reported():
    meter = Tracker(None, 0)
    meter.add(table([up(time * S) for time in range(10, 90)]))
    assert not list(meter.sweep(90 * S))
    meter.add(table([down(S), up(91 * S)]))
    (flow,) = meter.sweep()
    assert flow.select("orig_pkts", "resp_pkts", "flow_iat.min").row(0) == (81, 1, 0)
    assert meter.late == 1
