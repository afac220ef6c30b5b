"""Flows worked out one packet at a time, as Zeek and flowmeter describe them."""

from collections import namedtuple
from ipaddress import IPv6Address
from itertools import pairwise
from statistics import stdev

from hedgerow.flows import ENDPOINTS, PACKETS

FIN, SYN, RST, PSH, ACK, URG, ECE, CWR = (2**bit for bit in range(8))
SECOND = 10**6
Packet = namedtuple("Packet", PACKETS.names())


def sender(p):
    return str(IPv6Address(p.source).ipv4_mapped), p.source_port


def receiver(p):
    return str(IPv6Address(p.destination).ipv4_mapped), p.destination_port


def opens(p):
    return p.flags & (SYN | ACK) == SYN


def is_over(flow, new):
    """Whether Zeek has forgotten the connection by the time of a new packet, or replaces it."""
    first = flow[0]
    if new.time - flow[-1].time >= (300 if first.protocol == "tcp" else 60) * SECOND:
        return True
    spoken, closed = set(), set()
    for p in flow:
        spoken.add(sender(p))
        if p.flags & (FIN | RST):
            closed.add(sender(p))
            if p.flags & RST or closed == spoken:
                if new.time - p.time >= 5 * SECOND:
                    return True
                break
    if opens(first) and len(spoken) == 1 and not closed and new.time - first.time >= 5 * SECOND:
        return True
    initial = first.seq if opens(first) else (first.ack if first.flags & SYN else first.seq) - 1
    return opens(new) and (bool(closed) or new.seq != initial % 2**32)


def reference(packets, window):
    packets = sorted(packets, key=lambda p: p.time)
    flows, live = [], {}
    for p in packets:
        number = window and (p.time - packets[0].time) // (window * SECOND)
        key = number, frozenset([sender(p), receiver(p)]), p.protocol
        if key not in live or (not window and is_over(live[key], p)):
            live[key] = []
            flows.append(live[key])
        live[key].append(p)
    return [features(flow) for flow in flows]


def ratio(numerator, denominator):
    return numerator / denominator if denominator else 0


def described(prefix, values):
    return {
        f"{prefix}.min": min(values, default=0),
        f"{prefix}.max": max(values, default=0),
        f"{prefix}.tot": sum(values),
        f"{prefix}.avg": ratio(sum(values), len(values)),
        f"{prefix}.std": stdev(values) if values[1:] else 0,
    }


def between(packets):
    return [b.time - a.time for a, b in pairwise(packets)]


def missed(own, peer):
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


def bulks(packets, orig):
    """Each direction's runs as packets, bytes and time, with flowmeter's double count."""
    runs, spoke, forward = {True: [], False: []}, {}, False
    for p in packets:
        own = sender(p) == orig
        if p.payload_bytes:
            gap = p.time - spoke[own] if own in spoke else SECOND
            if own == forward and gap < SECOND:
                count, size, time = runs[own].pop() if runs[own] else (0, 0, 0)
                runs[own].append((count + 1, size + p.payload_bytes, time + gap))
            else:
                runs[own].append((1, p.payload_bytes, 0))
            forward = own
        spoke[own] = p.time
    runs[not forward] += runs[not forward][-1:]
    return {own: [run for run in each if run[0] >= 5] for own, each in runs.items()}


def features(packets):
    first = packets[0]
    ends = sender(first), receiver(first)
    orig, resp = ends[::-1] if first.flags & SYN and first.flags & ACK else ends
    fwd, bwd = ([p for p in packets if sender(p) == end] for end in (orig, resp))
    closed = set()
    for p in packets:
        if len(closed) < 2:
            duration = (p.time - first.time) / SECOND
        if p.flags & (FIN | RST):
            closed.add(sender(p))
    gaps, phases = between(packets), [[]]
    for gap in gaps:
        phases.append([]) if gap > 5 * SECOND else phases[-1].append(gap)
    greeted = {sender(p) for p in packets[:32] if p.flags & SYN}
    subflows = 1 + sum(gap > SECOND for gap in gaps)

    def flagged(sent, flag):
        return sum(bool(p.flags & flag) for p in sent)

    flow = {
        **dict(zip(ENDPOINTS, (*orig, *resp, first.protocol), strict=True)),
        "missed_bytes": missed(fwd, bwd) + missed(bwd, fwd) if len(greeted) == 2 else 0,
        "flow_duration": duration,
        "down_up_ratio": ratio(len(bwd), len(fwd)),
        "payload_bytes_per_second": ratio(sum(p.payload_bytes for p in packets), duration),
        "pkts_difference": len(fwd) - len(bwd),
        "data_pkts_difference": sum(1 if p in fwd else -1 for p in packets if p.payload_bytes),
        **described("active", [sum(phase) for phase in phases if phase]),
        **described("idle", [gap for gap in gaps if gap > 5 * SECOND]),
    }
    flags = {"FIN": FIN, "SYN": SYN, "RST": RST, "ACK": ACK, "CWR": ECE, "ECE": CWR}
    for name, flag in flags.items():
        flow[f"flow_{name}_flag_count"] = flagged(packets, flag)
    for end, side, sent in (("orig", "fwd", fwd), ("resp", "bwd", bwd)):
        headers, runs = [p.header_bytes for p in sent], bulks(packets, orig)[side == "fwd"]
        count, size, time = (sum(run[place] for run in runs) for place in range(3))
        flow |= {
            f"{end}_pkts": len(sent),
            f"{end}_ip_bytes": sum(p.ip_bytes for p in sent),
            f"{side}_pkts_tot": len(sent),
            f"{side}_data_pkts_tot": sum(p.payload_bytes > 0 for p in sent),
            f"{side}_header_size_tot": sum(headers),
            f"{side}_header_size_min": min(headers, default=0),
            f"{side}_header_size_max": max(headers, default=0),
            f"{side}_PSH_flag_count": flagged(sent, PSH),
            f"{side}_URG_flag_count": flagged(sent, URG),
            f"{side}_subflow_pkts": len(sent) / subflows,
            f"{side}_subflow_bytes": sum(p.payload_bytes for p in sent) / subflows,
            f"{side}_bulk_packets": ratio(count, len(runs)),
            f"{side}_bulk_bytes": ratio(size, len(runs)),
            f"{side}_bulk_rate": ratio(size * SECOND, time),
            f"{side}_init_window_size": sent[0].window_size if sent else 0,
            f"{side}_last_window_size": sent[-1].window_size if sent else 0,
        }
    for side, sent in (("fwd", fwd), ("bwd", bwd), ("flow", packets)):
        flow[f"{side}_pkts_per_sec"] = ratio(len(sent), duration)
        flow |= described(f"{side}_pkts_payload", [p.payload_bytes for p in sent])
        flow |= described(f"{side}_iat", between(sent))
    return flow
