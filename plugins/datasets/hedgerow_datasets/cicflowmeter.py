"""CICFlowMeter's columns, which both CIC datasets use, under every name that they go by."""

from hedgerow.contracts import InputError
from hedgerow.data.read import Contents, Files, Sheet, read

_SPREAD = ("Mean", "Std", "Max", "Min")
FEATURES = (
    *("Flow Duration", "Total Fwd Packets", "Total Backward Packets"),
    *("Total Length of Fwd Packets", "Total Length of Bwd Packets"),
    *(f"{w} Packet Length {x}" for w in ("Fwd", "Bwd") for x in ("Max", "Min", "Mean", "Std")),
    *("Flow Bytes/s", "Flow Packets/s"),
    *(f"Flow IAT {what}" for what in _SPREAD),
    *(f"{way} IAT {what}" for way in ("Fwd", "Bwd") for what in ("Total", *_SPREAD)),
    *("Fwd PSH Flags", "Bwd PSH Flags", "Fwd URG Flags", "Bwd URG Flags"),
    *("Fwd Header Length", "Bwd Header Length", "Fwd Packets/s", "Bwd Packets/s"),
    *("Min Packet Length", "Max Packet Length"),
    *("Packet Length Mean", "Packet Length Std", "Packet Length Variance"),
    *(f"{flag} Flag Count" for flag in ("FIN", "SYN", "RST", "PSH", "ACK", "URG", "CWE", "ECE")),
    *("Down/Up Ratio", "Average Packet Size", "Avg Fwd Segment Size", "Avg Bwd Segment Size"),
    *(f"{w} Avg {x}" for w in ("Fwd", "Bwd") for x in ("Bytes/Bulk", "Packets/Bulk", "Bulk Rate")),
    *(f"Subflow {way} {what}" for way in ("Fwd", "Bwd") for what in ("Packets", "Bytes")),
    *("Init_Win_bytes_forward", "Init_Win_bytes_backward"),
    *("act_data_pkt_fwd", "min_seg_size_forward"),
    *(f"{state} {what}" for state in ("Active", "Idle") for what in _SPREAD),
)
"""The 76 of the original files, in their order. `Fwd Header Length` stands there twice."""

_CORRECTED_ONLY = (
    "Fwd RST Flags",
    "Bwd RST Flags",
    "ICMP Code",
    "ICMP Type",
    "Total TCP Flow Time",
)

_SPELLINGS = {
    "Label": ("Attack Type",),
    "Source IP": ("Src IP",),
    "Source Port": ("Src Port",),
    "Destination IP": ("Dst IP",),
    "Destination Port": ("Dst Port",),
    "Total Fwd Packets": ("Total Fwd Packet",),
    "Total Backward Packets": ("Total Bwd packets",),
    "Total Length of Fwd Packets": ("Total Length of Fwd Packet", "Fwd Packets Length Total"),
    "Total Length of Bwd Packets": ("Total Length of Bwd Packet", "Bwd Packets Length Total"),
    "Min Packet Length": ("Packet Length Min",),
    "Max Packet Length": ("Packet Length Max",),
    "CWE Flag Count": ("CWR Flag Count",),
    "Average Packet Size": ("Avg Packet Size",),
    "Avg Fwd Segment Size": ("Fwd Segment Size Avg",),
    "Avg Bwd Segment Size": ("Bwd Segment Size Avg",),
    "Fwd Avg Bytes/Bulk": ("Fwd Bytes/Bulk Avg",),
    "Fwd Avg Packets/Bulk": ("Fwd Packet/Bulk Avg",),
    "Fwd Avg Bulk Rate": ("Fwd Bulk Rate Avg",),
    "Bwd Avg Bytes/Bulk": ("Bwd Bytes/Bulk Avg",),
    "Bwd Avg Packets/Bulk": ("Bwd Packet/Bulk Avg",),
    "Bwd Avg Bulk Rate": ("Bwd Bulk Rate Avg",),
    "Init_Win_bytes_forward": ("Init Fwd Win Bytes", "FWD Init Win Bytes"),
    "Init_Win_bytes_backward": ("Init Bwd Win Bytes", "Bwd Init Win Bytes"),
    "act_data_pkt_fwd": ("Fwd Act Data Packets", "Fwd Act Data Pkts"),
    "min_seg_size_forward": ("Fwd Seg Size Min",),
}
EXCLUDED = {
    "Unnamed: 0": "a row number",
    "id": "a row number",
    "Flow ID": "an id",
    "Source IP": "an address",
    "Source Port": "a port",
    "Destination IP": "an address",
    "Destination Port": "a port",
    "Protocol": "part of the flow's id, which some layouts lack",
    "Timestamp": "a time",
    "SimillarHTTP": "an address",
    "Inbound": "tells the attacker's side of the network",
    "Attempted Category": "part of the label",
}


def labelled(files: Files) -> Files:
    return files.having("Label", *_SPELLINGS["Label"])


def is_kaggle_parquet(sheet: Sheet) -> bool:
    """Whether it has the column names of the Parquet copies, in whatever format it is saved."""
    return sheet.column("Fwd Packets Length Total") is not None


def features(files: Files) -> tuple[str, ...]:
    """The features that these files have. Copies on Kaggle leave some out."""
    found = tuple(
        name
        for name in FEATURES + _CORRECTED_ONLY
        if any(sheet.column(name, *_SPELLINGS.get(name, ())) for sheet in files.sheets)
    )
    if 2 * len(found) < len(FEATURES):
        raise InputError(
            f"{files.sheets[0].name} has only {len(found)} of CICFlowMeter's {len(FEATURES)} "
            "features. Check the path, or read it with --dataset table."
        )
    return found


def feature_caveat(found: tuple[str, ...]) -> tuple[str, ...]:
    lacking = len(set(FEATURES) - set(found))
    return (f"This copy lacks {lacking} of the {len(FEATURES)} features.",) if lacking else ()


def read_flows(files: Files) -> Contents:
    timed = any(sheet.column("Timestamp") for sheet in files.sheets)
    return read(
        files,
        label="Label",
        numbers=features(files),
        optional=EXCLUDED,
        time=["Timestamp"] if timed else [],
        spellings=_SPELLINGS,
    )
