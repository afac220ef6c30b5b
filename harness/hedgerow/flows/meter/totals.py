"""What is kept of each flow: sums and moments that later packets can be added to.

A long flow is *folded*: its packets give way to its totals and a few landmarks. A landmark still
shows when the flow began, closed or last spoke, but is not counted again.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from hedgerow.flows.meter.bursts import bulks, phases
from hedgerow.flows.meter.gaps import gaps
from hedgerow.flows.meter.groups import merged
from hedgerow.flows.meter.piece import Piece, Totals
from hedgerow.flows.packets import SECOND, Array, Flag, has

_PIECE_PACKETS = 2**16


def pieces(packets: pl.DataFrame, earlier: Totals, *, lasting: bool = False) -> Iterator[Piece]:
    """Assigned packets, a bounded number of whole flows at a time."""
    flow = packets["flow"].to_numpy()
    starts = np.unique(np.searchsorted(flow, flow[::_PIECE_PACKETS])).tolist() or [0]
    for start, stop in zip(starts, [*starts[1:], len(flow)], strict=True):
        yield Piece(packets[start:stop], earlier, lasting)


def totals(piece: Piece) -> Totals:
    fresh, flags = piece.fresh, piece["flags"]
    counted = piece.flows.where(fresh)
    spaced = piece.flows.where(fresh & ~piece.flows.begins)
    gap = piece.gap[spaced.rows]
    sums = {"pauses": spaced.sum(gap > SECOND)}
    for flag in (Flag.FIN, Flag.SYN, Flag.RST, Flag.ACK, Flag.ECE, Flag.CWR):
        sums[f"flow_{flag.name}"] = counted.sum(has(flags[counted.rows], flag))
    moments = {"flow_iat": spaced.moments(gap)}
    for way, side in piece.sides.items():
        counted, spaced = side.where(fresh[side.rows]), side.where(fresh[side.rows] & ~side.begins)
        payload, own_flags = piece["payload_bytes"][counted.rows], flags[counted.rows]
        sums |= {
            f"{way}_ip_bytes": counted.sum(piece["ip_bytes"][counted.rows]),
            f"{way}_data_pkts": counted.sum(payload > 0),
            f"{way}_PSH": counted.sum(has(own_flags, Flag.PSH)),
            f"{way}_URG": counted.sum(has(own_flags, Flag.URG)),
        }
        moments |= {
            f"{way}_header": counted.moments(piece["header_bytes"][counted.rows]),
            f"{way}_payload": counted.moments(payload),
            f"{way}_iat": spaced.moments(piece.side_gap[spaced.rows]),
        }
    return {
        **{name: new + piece.before(name) for name, new in sums.items()},
        **{name: merged(new, piece.before(name, 5)) for name, new in moments.items()},
        **phases(piece),
        **bulks(piece),
        **gaps(piece),
    }


def landmarks(piece: Piece) -> pl.DataFrame:
    """The packets that must outlast folding. Only each side's last payload stays on record."""
    flags, payload = piece["flags"], piece["payload_bytes"]
    kept: list[Array] = []
    last_payload = np.zeros_like(payload)
    for side in piece.sides.values():
        events = (Flag.SYN, Flag.FIN, Flag.RST)
        data = side.where(payload[side.rows] > 0).last_rows
        last_payload[data] = payload[data]
        kept += [side.first_rows, side.last_rows, data]
        kept += [side.where(has(flags[side.rows], flag)).first_rows for flag in events]
    marked = piece.packets.with_columns(payload_bytes=last_payload, folded=piece.flows.owner + 1)
    return marked[np.unique(np.concatenate(kept))]
