"""CICFlowMeter's features, as its first release and its corrected one work them out."""

import numpy as np

from hedgerow.contracts.evasion import Column
from hedgerow_datasets.evasion.flow import SECOND, Columns, Flow, FlowRules, read_flow
from hedgerow_datasets.evasion.series import Series, ratio

_STATISTICS = ("Min", "Max", "Mean", "Std")


class CicFlowMeterRules(FlowRules):
    longest: float | None = 120
    corrected: bool = False
    """The first release counts the first packet's length twice, and rounds the ratio down."""

    def read(self, columns: Columns) -> Flow:
        def series(name: str, count: Column, total: Column) -> Series:
            known = (columns[f"{name} {what}"] for what in ("Std", "Min", "Max"))
            total = np.where(np.isnan(total), count * columns[f"{name} Mean"], total)
            return Series.of(count, total, *known)

        duration, packets = columns["Flow Duration"], columns["Total Fwd Packets"]
        # One copy on Kaggle lacks the totals of the backward packets.
        replies = columns["Total Backward Packets"]
        inferred = np.round(columns["Bwd Packets/s"] * duration / SECOND)
        replies = np.where(np.isnan(replies), inferred, replies)
        sent = series("Fwd Packet Length", packets, columns["Total Length of Fwd Packets"])
        back = series("Bwd Packet Length", replies, columns["Total Length of Bwd Packets"])

        later = columns["act_data_pkt_fwd"]  # It leaves the first packet out.
        if self.corrected:
            first = sent.mean * ((sent.least > 0) | (later * sent.most < sent.total))
        else:
            twice = columns["Average Packet Size"] * (packets + replies)
            first = np.round(twice - sent.total - back.total).clip(sent.least, sent.most)
        return read_flow(
            sent,
            back,
            data_packets=np.minimum(later + (first > 0), packets),
            first=first,
            header=columns["min_seg_size_forward"],
            duration=duration,
            gaps=series("Flow IAT", packets + replies - 1, duration),
            sent_gaps=series("Fwd IAT", packets - 1, columns["Fwd IAT Total"]),
        )

    def sums(self, flow: Flow, columns: Columns) -> dict[str, Column]:
        return {
            "Flow Duration": flow.duration,
            "Total TCP Flow Time": flow.duration * (columns["Total TCP Flow Time"] > 0),
            "Total Fwd Packets": flow.sent.count,
            "Total Length of Fwd Packets": flow.sent.total,
            "Fwd Header Length": flow.sent.count * flow.header,
            "Fwd IAT Total": np.round(flow.sent_gaps.total),
            "act_data_pkt_fwd": flow.data_packets - (flow.first > 0),
            "Fwd Avg Bytes/Bulk": flow.padding * columns["Fwd Avg Packets/Bulk"],
        }

    def statistics(self, flow: Flow, columns: Columns) -> dict[str, Column]:
        sent, back, seconds = flow.sent, flow.received, flow.duration / SECOND
        both = sent + back
        lengths = both if self.corrected else both + Series.repeat(flow.first, 0 * both.count + 1)
        bulk = columns["Fwd Avg Bytes/Bulk"] + flow.padding * columns["Fwd Avg Packets/Bulk"]
        down_up = ratio(back.count, sent.count)
        features = {
            "Flow Bytes/s": ratio(both.total, seconds),
            "Flow Packets/s": ratio(both.count, seconds),
            "Fwd Packets/s": ratio(sent.count, seconds),
            "Bwd Packets/s": ratio(back.count, seconds),
            "Min Packet Length": lengths.least,
            "Max Packet Length": lengths.most,
            "Packet Length Mean": lengths.mean,
            "Packet Length Std": lengths.std,
            "Packet Length Variance": lengths.std**2,
            "Average Packet Size": ratio(lengths.total, both.count),
            "Avg Fwd Segment Size": sent.mean,
            "Down/Up Ratio": down_up if self.corrected else np.floor(down_up),
            "Fwd Avg Bulk Rate": columns["Fwd Avg Bulk Rate"]
            * ratio(bulk, columns["Fwd Avg Bytes/Bulk"] * flow.stretch),
            "Bwd Avg Bulk Rate": columns["Bwd Avg Bulk Rate"] / flow.stretch,
            "Bwd IAT Total": np.round(columns["Bwd IAT Total"] * flow.stretch),
        }
        # The corrected release takes every packet for a subflow, and the first release none.
        subflows = both.count if self.corrected else np.ones_like(both.count)
        for way, series in (("Fwd", sent), ("Bwd", back)):
            features[f"Subflow {way} Packets"] = np.floor(ratio(series.count, subflows))
            features[f"Subflow {way} Bytes"] = np.floor(ratio(series.total, subflows))
        for name, series in (
            ("Fwd Packet Length", sent),
            ("Fwd IAT", flow.sent_gaps),
            ("Flow IAT", flow.gaps),
        ):
            values = series.least, series.most, series.mean, series.std
            features |= {f"{name} {w}": v for w, v in zip(_STATISTICS, values, strict=True)}
        for name in (f"{of} {w}" for of in ("Bwd IAT", "Active", "Idle") for w in _STATISTICS):
            features[name] = columns[name] * flow.stretch
        return features
