"""The features of Zeek's flowmeter package: all 79, or Farm-Flow's 29."""

import numpy as np

from hedgerow.contracts.evasion import Column
from hedgerow.flows.columns import STATISTICS
from hedgerow_datasets.evasion.flow import (
    IP_HEADER,
    MTU,
    SECOND,
    Columns,
    Flow,
    FlowRules,
    read_flow,
)
from hedgerow_datasets.evasion.series import Series, ratio


class FlowmeterRules(FlowRules):
    def read(self, columns: Columns) -> Flow:
        def series(name: str, count: Column) -> Series:
            known = (columns[f"{name}.{what}"] for what in ("tot", "std", "min", "max"))
            return Series.of(np.maximum(count, 0), *known)

        sent = series("fwd_pkts_payload", np.fmax(columns["fwd_pkts_tot"], columns["orig_pkts"]))
        back = series("bwd_pkts_payload", np.fmax(columns["bwd_pkts_tot"], columns["resp_pkts"]))
        packets, header = sent.count + back.count, columns["fwd_header_size_min"]
        # Farm-Flow does not count the data packets. There are at least this many.
        fewest = np.fmax(np.ceil(sent.total / (MTU - IP_HEADER)), columns["data_pkts_difference"])
        counted = columns["fwd_data_pkts_tot"]
        return read_flow(
            sent,
            back,
            data_packets=np.where(np.isnan(counted), fewest * (sent.total > 0), counted),
            first=np.zeros_like(packets),  # No feature depends on it.
            header=header,
            # The rate holds the duration to more places than `flow_duration` does.
            duration=SECOND * ratio(packets, columns["flow_pkts_per_sec"]),
            gaps=series("flow_iat", packets - 1),
            sent_gaps=series("fwd_iat", sent.count - 1),
        )

    def sums(self, flow: Flow, columns: Columns) -> dict[str, Column]:
        packets, total = flow.sent.count, flow.sent.total
        subflows = np.round(ratio(columns["fwd_pkts_tot"], columns["fwd_subflow_pkts"]))
        return {
            **dict.fromkeys(("fwd_pkts_tot", "orig_pkts", "pkts_difference"), packets),
            **dict.fromkeys(("fwd_data_pkts_tot", "data_pkts_difference"), flow.data_packets),
            "flow_duration": flow.duration / SECOND,
            "fwd_header_size_tot": packets * flow.header,
            "orig_ip_bytes": packets * (flow.header + IP_HEADER) + total,
            "fwd_subflow_pkts": ratio(packets, subflows),
            "fwd_subflow_bytes": ratio(total, subflows),
            "fwd_bulk_bytes": flow.padding * columns["fwd_bulk_packets"],
        }

    def statistics(self, flow: Flow, columns: Columns) -> dict[str, Column]:
        both, seconds = flow.sent + flow.received, flow.duration / SECOND
        bulk = columns["fwd_bulk_bytes"] + flow.padding * columns["fwd_bulk_packets"]
        features = {
            "fwd_pkts_per_sec": ratio(flow.sent.count, seconds),
            "bwd_pkts_per_sec": ratio(flow.received.count, seconds),
            "flow_pkts_per_sec": ratio(both.count, seconds),
            "payload_bytes_per_second": ratio(both.total, seconds),
            "down_up_ratio": ratio(flow.received.count, flow.sent.count),
            "fwd_bulk_rate": columns["fwd_bulk_rate"]
            * ratio(bulk, columns["fwd_bulk_bytes"] * flow.stretch),
            "bwd_bulk_rate": columns["bwd_bulk_rate"] / flow.stretch,
        }
        for name, series in (
            ("fwd_pkts_payload", flow.sent),
            ("flow_pkts_payload", both),
            ("fwd_iat", flow.sent_gaps),
            ("flow_iat", flow.gaps),
        ):
            values = series.least, series.most, series.total, series.mean, series.std
            features |= {f"{name}.{w}": v for w, v in zip(STATISTICS, values, strict=True)}
        for what in STATISTICS:
            for name in (f"bwd_iat.{what}", f"idle.{what}", f"active.{what}"):
                features[name] = columns[name] * flow.stretch
            if what != "std":
                features[f"active.{what}"] = features[f"active.{what}"] + flow.lead
        return features
