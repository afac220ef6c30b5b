"""Flowmeter's runs of packets: active phases, and bulk transfers. The latest of each stays open."""

import numpy as np

from hedgerow.flows.meter.groups import Groups, merged
from hedgerow.flows.meter.piece import Piece, Totals
from hedgerow.flows.packets import SECOND, Array

IDLE, BULK_GAP, BULK_PACKETS = 5 * SECOND, SECOND, 5


def phases(piece: Piece) -> Totals:
    """The moments of idle times and of finished active phases, and the open phase."""
    flows, gap = piece.flows, piece.gap
    idle = piece.fresh & (gap > IDLE)
    active = piece.fresh & ~idle & ~flows.begins
    packets, runs = flows.runs(idle)
    # A phase is its count of gaps and its length. One without a gap is a lone packet, and no phase.
    phase = np.stack([packets.sum(active), packets.sum(gap * active)])
    phase[:, runs.first_rows] += piece.before("open_phase", 2)
    finished, pauses = runs.where((phase[0] > 0) & ~_is_last(runs)), flows.where(idle)
    return {
        "idle": merged(pauses.moments(gap[pauses.rows]), piece.before("idle", 5)),
        "active": merged(finished.moments(phase[1, finished.rows]), piece.before("active", 5)),
        "open_phase": phase[:, runs.last_rows],
    }


def all_phases(totals: Totals) -> Array:
    gaps, length = totals["open_phase"]
    return merged(totals["active"], np.stack([gaps > 0, length, length, length, 0 * length]))


def bulks(piece: Piece) -> Totals:
    """For each side, the count, packets, bytes and time of its earlier bulks, and its last run."""
    data = piece.flows.where(piece["payload_bytes"] > 0)
    forward, gap = piece.forward[data.rows], piece.side_gap[data.rows]
    # Flowmeter starts as if the responder had just sent data.
    turns = forward != np.where(data.begins, False, np.roll(forward, 1))
    begins = turns | (gap >= BULK_GAP)
    weights = np.stack([np.ones_like(gap), piece["payload_bytes"][data.rows], gap * ~begins])
    for way, own in (("fwd", forward), ("bwd", ~forward)):
        landmark = np.flatnonzero(own & ~piece.fresh[data.rows])
        weights[:, landmark] = piece.before(f"{way}_run", 3)[:, data.owner[landmark]]
    packets, runs = data.runs(begins)
    run = np.stack([packets.sum(weight) for weight in weights])
    run_forward = packets.first(piece.forward)
    found = {"data_ends_forward": data.last(piece.forward)}
    for way, side in (("fwd", runs.where(run_forward)), ("bwd", runs.where(~run_forward))):
        done = side.where(~_is_last(side) & (run[0, side.rows] >= BULK_PACKETS))
        sums = np.stack([done.sizes, *(done.sum(row[done.rows]) for row in run)])
        found[f"{way}_bulks"] = sums + piece.before(f"{way}_bulks", 4)
        found[f"{way}_run"] = np.stack([side.last(row) for row in run])
    return found


def all_bulks(totals: Totals, way: str) -> Array:
    """Flowmeter counts a side's last bulk twice if the other side sends data after it."""
    run = totals[f"{way}_run"]
    times = (run[0] >= BULK_PACKETS) * (1 + (totals["data_ends_forward"] != (way == "fwd")))
    found: Array = totals[f"{way}_bulks"] + np.stack([times, *(times * run)])
    return found


def _is_last(groups: Groups) -> Array:
    return np.roll(groups.begins, -1)
