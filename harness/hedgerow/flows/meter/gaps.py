"""Zeek's `missed_bytes`: TCP data that was acknowledged, but that the capture never saw."""

import numpy as np

from hedgerow.flows.meter.groups import APART, Groups
from hedgerow.flows.meter.piece import Piece, Totals
from hedgerow.flows.packets import Array, Flag, has

HANDSHAKE = 32
"""A handshake counts if it lies within this many of a flow's first packets."""
REACH = 2**16
"""How far behind the acknowledged bytes a late packet can still fill a gap."""


def gaps(piece: Piece) -> Totals:
    """`missed_bytes`, for flows whose handshake was seen, and what it takes to go on counting."""
    flags, seq = piece["flags"], piece["seq"]
    syn, trusted = has(flags, Flag.SYN), ~has(flags, Flag.RST)
    followed, origins = (piece.folded == 0) | (piece.before("followed") > 0), {}
    for way, side in piece.sides.items():
        syns = side.where((syn & trusted)[side.rows])
        origins[way] = syns.min(seq[syns.rows])
        followed &= syns.first(piece.flows.rows) - piece.flows.first_rows < HANDSHAKE
        # Two connections that share a flow have no one sequence to find gaps in.
        followed &= (syns.sizes > 0) & (origins[way] == syns.max(seq[syns.rows]))

    usable = followed[piece.flows.owner] & trusted & piece.fresh
    length = piece["payload_bytes"] + has(flags, Flag.FIN)
    found: Totals = {"followed": followed, "missed_bytes": np.zeros(len(followed), np.int64)}
    for way, own in (("fwd", piece.forward), ("bwd", ~piece.forward)):
        events = piece.flows.where(usable & np.where(own, length > 0, has(flags, Flag.ACK)))
        rows, before = events.rows, piece.before(f"{way}_acknowledged")
        sent = own[rows]
        # Each number is placed by its distance from the last, since 32 bits wrap.
        numbers = np.where(sent, seq[rows] + syn[rows], piece["ack"][rows])
        steps = events.steps(numbers, (origins[way] + before + 1).astype(np.uint32))
        at = events.running_sum(steps.view(np.int32)) + before[events.owner]
        so_far = events.running_max(np.maximum(at * ~sent, before[events.owner]).clip(0, APART - 1))
        acknowledged = np.maximum(events.max(so_far), before)
        spans = np.stack([events.owner, np.maximum(at, so_far - REACH), at + length[rows]])[:, sent]

        kept = piece.before(f"{way}_spans")
        if len(flows := np.flatnonzero(piece.folded * followed)):
            owners = np.repeat(flows, [each.shape[1] for each in kept[flows]])
            spans = np.hstack([spans, np.vstack([owners, np.hstack(list(kept[flows]))])])
        seen, start, end = _union(spans, len(followed))
        settled = (acknowledged - REACH).clip(0)
        old = piece.before(f"{way}_seen")
        covered = old + seen.sum((np.minimum(end, acknowledged[seen.owner]) - start).clip(0))
        found["missed_bytes"] += (acknowledged - covered) * followed
        if piece.lasting:
            line = settled[seen.owner]
            found[f"{way}_acknowledged"] = acknowledged
            found[f"{way}_seen"] = old + seen.sum((np.minimum(end, line) - start).clip(0))
            found[f"{way}_spans"] = _by_flow(seen.where(end > line), np.maximum(start, line), end)
    return found


def _union(spans: Array, count: int) -> tuple[Groups, Array, Array]:
    """Spans, each a flow, a start and an end, joined until none touches another."""
    spans[1:] = spans[1:].clip(0, APART - 1)
    spans = spans[:, spans[1] < spans[2]]
    owner, start, end = spans[:, np.argsort(spans[0] * APART + spans[1], kind="stable")]
    flows = Groups(owner, count)
    reached = flows.running_max(end)
    parts, joined = flows.runs(start > np.roll(reached, 1))
    return joined, parts.first(start), parts.last(reached)


def _by_flow(spans: Groups, start: Array, end: Array) -> Array:
    each = np.split(np.stack([start, end])[:, spans.rows], np.cumsum(spans.sizes)[:-1], axis=1)
    return np.fromiter(each, object, spans.count)
