"""Each flow's row, by the definitions of Zeek and its flowmeter package."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from hedgerow.flows.addresses import as_text
from hedgerow.flows.columns import (
    CONN_COUNTS,
    ENDPOINTS,
    FLOWMETER_FEATURES,
    STATISTICS,
    TIME,
    with_differences,
)
from hedgerow.flows.meter.bursts import all_bulks, all_phases
from hedgerow.flows.meter.groups import merged, ratio
from hedgerow.flows.meter.piece import Piece
from hedgerow.flows.meter.totals import pieces, totals
from hedgerow.flows.packets import SECOND, Array, Flag, has


def flow_features(packets: pl.DataFrame, *, keep: Sequence[str] = ()) -> pl.DataFrame:
    """One row a flow, earliest first: `ts`, the endpoints, the features, then the `keep` columns.

    `packets` come from `assign_flows`. A kept column, such as a label, is the first packet's.
    """
    return pl.concat(rows(piece, keep) for piece in pieces(packets, {})).sort("ts", *ENDPOINTS)


def rows(piece: Piece, keep: Sequence[str] = ()) -> pl.DataFrame:
    first = piece.packets[piece.flows.first_rows]

    def end(own: str, other: str) -> pl.Series:
        return first[own].zip_with(first["forward"], first[other])

    endpoints = (
        as_text(end("source", "destination")),
        end("source_port", "destination_port"),
        as_text(end("destination", "source")),
        end("destination_port", "source_port"),
        first["protocol"].cast(pl.String),
    )
    features = _features(piece)
    flows = pl.DataFrame(
        {
            "ts": first["time"].cast(TIME),
            **dict(zip(ENDPOINTS, endpoints, strict=True)),
            **{name: features[name] for name in (*CONN_COUNTS, *FLOWMETER_FEATURES)},
        }
    )
    return with_differences(flows).with_columns(first[name] for name in keep)


def _features(piece: Piece) -> dict[str, Array]:
    total, duration = totals(piece), _duration(piece)
    payload = merged(total["fwd_payload"], total["bwd_payload"])
    found = {
        "missed_bytes": total["missed_bytes"],
        "flow_duration": duration / SECOND,
        "flow_pkts_per_sec": ratio(payload[0] * SECOND, duration),
        "payload_bytes_per_second": ratio(payload[3] * SECOND, duration),
        "down_up_ratio": ratio(total["bwd_payload"][0], total["fwd_payload"][0]),
        **{f"flow_{f}_flag_count": total[f"flow_{f}"] for f in ("FIN", "SYN", "RST", "ACK")},
        # The flowmeter behind the published datasets has these two the wrong way round.
        "flow_CWR_flag_count": total["flow_ECE"],
        "flow_ECE_flag_count": total["flow_CWR"],
        **_statistics("flow_pkts_payload.", payload),
        **_statistics("flow_iat.", total["flow_iat"]),
        **_statistics("active.", all_phases(total)),
        **_statistics("idle.", total["idle"]),
    }
    for (way, side), end in zip(piece.sides.items(), ("orig", "resp"), strict=True):
        packets, _, _, sent, _ = total[f"{way}_payload"].astype(np.int64)
        bulks, bulk_packets, bulk_bytes, bulk_time = all_bulks(total, way)
        found |= {
            f"{end}_pkts": packets,
            f"{end}_ip_bytes": total[f"{way}_ip_bytes"],
            f"{way}_pkts_tot": packets,
            f"{way}_data_pkts_tot": total[f"{way}_data_pkts"],
            f"{way}_pkts_per_sec": ratio(packets * SECOND, duration),
            f"{way}_PSH_flag_count": total[f"{way}_PSH"],
            f"{way}_URG_flag_count": total[f"{way}_URG"],
            f"{way}_subflow_pkts": packets / (total["pauses"] + 1),
            f"{way}_subflow_bytes": sent / (total["pauses"] + 1),
            f"{way}_bulk_packets": ratio(bulk_packets, bulks),
            f"{way}_bulk_bytes": ratio(bulk_bytes, bulks),
            f"{way}_bulk_rate": ratio(bulk_bytes * float(SECOND), bulk_time),
            f"{way}_init_window_size": side.first(piece["window_size"]).astype(np.int64),
            f"{way}_last_window_size": side.last(piece["window_size"]).astype(np.int64),
            **_statistics(f"{way}_header_size_", total[f"{way}_header"]),
            **_statistics(f"{way}_pkts_payload.", total[f"{way}_payload"]),
            **_statistics(f"{way}_iat.", total[f"{way}_iat"]),
        }
    return found


def _duration(piece: Piece) -> Array:
    """Zeek's, which stops once both sides have closed. The gaps between packets run on."""
    time, closes = piece["time"], has(piece["flags"], Flag.FIN | Flag.RST)
    one, other = (side.where(closes[side.rows]) for side in piece.sides.values())
    closed = np.maximum(one.first(time), other.first(time))
    last = np.where(one.sizes * other.sizes > 0, closed, piece.flows.last(time))
    duration: Array = last - piece.flows.first(time)
    return duration


def _statistics(prefix: str, moments: Array) -> dict[str, Array]:
    count, _, _, total, squares = moments
    values = *moments[1:4].astype(np.int64), ratio(total, count), np.sqrt(ratio(squares, count - 1))
    return {prefix + name: value for name, value in zip(STATISTICS, values, strict=True)}
