"""Made-up conversations, the sender's changes to their very packets, and the meters' features."""

from typing import NamedTuple

import numpy as np
import polars as pl

from hedgerow.flows import FEATURES, PACKETS, assign_flows, flow_features


class Talk(NamedTuple):
    time: np.ndarray
    forward: np.ndarray
    payload: np.ndarray
    header: int

    def changed(self, padding, packets, payload, gap, delay):
        time = self.time * (1 + delay / max(self.time[-1], 1))
        padded = self.payload + padding * (self.forward & (self.payload > 0))
        added = np.arange(packets)
        return Talk(
            np.r_[added * gap, time + packets * gap],
            np.r_[added >= 0, self.forward],
            np.r_[payload * (added < 3), padded],
            self.header,
        )


def conversations(seed, count):
    """Lone probes, short exchanges, and some with a bulk or a pause."""
    random, talks = np.random.default_rng(seed), []
    for _ in range(count):
        length = random.choice([1, 2, 5, 14])
        forward = np.r_[True, False, random.random(4) < 0.5, [True] * 8][:length]
        payload = random.integers(1, 900, length) * (random.random(length) < random.random() * 2)
        payload[1:2] += 1  # A reply with data keeps added packets out of any bulk.
        gaps = random.integers(1, 50_000, length - 1)
        gaps[2:3] = random.choice([10, 1_200_000, 6_000_000])
        talks.append(Talk(np.r_[0, gaps.cumsum()], forward, payload, random.choice([8, 20, 32])))
    return talks


def flowmeter(talks):
    """Hedgerow's own meter, which is held to Zeek elsewhere."""
    frames = []
    for i, (time, forward, payload, header) in enumerate(talks):
        columns = {
            "time": np.round(time).astype(int) + i * 10**9,
            "source": np.where(forward, 1, 2),
            "destination": np.where(forward, 2, 1),
            "source_port": np.where(forward, 5000 + i, 80),
            "destination_port": np.where(forward, 80, 5000 + i),
            "protocol": "udp" if header == 8 else "tcp",
            "ip_bytes": 20 + header + payload,
            "header_bytes": int(header),
            "payload_bytes": payload,
        }
        frames.append(pl.DataFrame(dict.fromkeys(PACKETS, 0) | columns).cast(PACKETS))
    flows = flow_features(assign_flows(pl.concat(frames), window=1000))
    return flows.select(FEATURES).to_numpy().astype(np.float32)


def cicflowmeter(talk, corrected):
    """The features of one flow that follow from its sizes and times."""
    time, forward, payload, header = talk
    seconds, features = time[-1] / 1e6 or np.inf, {}

    def spread(name, values):
        values = values if len(values) else np.zeros(1)
        std = values.std(ddof=1) if len(values) > 1 else 0
        found = {"Min": values.min(), "Max": values.max(), "Mean": values.mean(), "Std": std}
        features.update({f"{name} {what}": value for what, value in found.items()})

    lengths = payload if corrected else np.r_[payload[0], payload]
    spread("Packet Length", lengths)
    spread("Flow IAT", np.diff(time))
    for way, own in (("Fwd", forward), ("Bwd", ~forward)):
        spread(f"{way} Packet Length", payload[own])
        spread(f"{way} IAT", np.diff(time[own]))
        features[f"{way} IAT Total"] = np.diff(time[own]).sum()
        features[f"Total Length of {way} Packets"] = payload[own].sum()
        features[f"{way} Packets/s"] = own.sum() / seconds
        features[f"{way} Header Length"] = own.sum() * header
        features[f"Subflow {way} Packets"] = own.sum() // (len(own) if corrected else 1)
        features[f"Subflow {way} Bytes"] = payload[own].sum() // (len(own) if corrected else 1)
    ratio = (~forward).sum() / forward.sum()
    more = {
        "Flow Duration": time[-1],
        "Total Fwd Packets": forward.sum(),
        "Total Backward Packets": (~forward).sum(),
        "Flow Bytes/s": payload.sum() / seconds,
        "Flow Packets/s": len(time) / seconds,
        "Min Packet Length": features.pop("Packet Length Min"),
        "Max Packet Length": features.pop("Packet Length Max"),
        "Packet Length Variance": features["Packet Length Std"] ** 2,
        "Average Packet Size": lengths.sum() / len(time),
        "Avg Fwd Segment Size": payload[forward].mean(),
        "Down/Up Ratio": ratio if corrected else ratio // 1,
        "act_data_pkt_fwd": (forward & (payload > 0))[1:].sum(),
        "min_seg_size_forward": header,
    }
    return features | more
