"""The columns of a flow table, as Zeek and its flowmeter package name them."""

import polars as pl

ENDPOINTS: tuple[str, ...] = ("id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto")
CONN_COUNTS = ("missed_bytes", "orig_pkts", "orig_ip_bytes", "resp_pkts", "resp_ip_bytes")
STATISTICS = ("min", "max", "tot", "avg", "std")
WINDOW = "window_seconds"
"""The column in which a table says how its flows were cut, so that a detector can cut alike."""
TIME = pl.Datetime("us", "UTC")

FLOWMETER_FEATURES: tuple[str, ...] = (
    "flow_duration",
    *("fwd_pkts_tot", "bwd_pkts_tot", "fwd_data_pkts_tot", "bwd_data_pkts_tot"),
    *("fwd_pkts_per_sec", "bwd_pkts_per_sec", "flow_pkts_per_sec", "down_up_ratio"),
    *(f"{way}_header_size_{what}" for way in ("fwd", "bwd") for what in ("tot", "min", "max")),
    *("flow_FIN_flag_count", "flow_SYN_flag_count", "flow_RST_flag_count"),
    *("fwd_PSH_flag_count", "bwd_PSH_flag_count", "flow_ACK_flag_count"),
    *("fwd_URG_flag_count", "bwd_URG_flag_count", "flow_CWR_flag_count", "flow_ECE_flag_count"),
    *(f"{way}_pkts_payload.{what}" for way in ("fwd", "bwd", "flow") for what in STATISTICS),
    *(f"{way}_iat.{what}" for way in ("fwd", "bwd", "flow") for what in STATISTICS),
    "payload_bytes_per_second",
    *("fwd_subflow_pkts", "bwd_subflow_pkts", "fwd_subflow_bytes", "bwd_subflow_bytes"),
    *(f"{way}_bulk_{what}" for what in ("bytes", "packets", "rate") for way in ("fwd", "bwd")),
    *(f"{state}.{what}" for state in ("active", "idle") for what in STATISTICS),
    *(f"{way}_{which}_window_size" for which in ("init", "last") for way in ("fwd", "bwd")),
)

DIFFERENCES = {
    "pkts_difference": ("fwd_pkts_tot", "bwd_pkts_tot"),
    "data_pkts_difference": ("fwd_data_pkts_tot", "bwd_data_pkts_tot"),
}
"""The two features that Farm-Flow adds, each one column less another."""

FARM_FLOW_FEATURES: tuple[str, ...] = (
    *CONN_COUNTS,
    *("fwd_pkts_per_sec", "bwd_pkts_per_sec", "flow_pkts_per_sec", "down_up_ratio"),
    *(f"{way}_header_size_{what}" for way in ("fwd", "bwd") for what in ("tot", "min", "max")),
    *(f"{way}_pkts_payload.{what}" for way in ("fwd", "bwd", "flow") for what in ("tot", "avg")),
    *(f"{way}_iat.{what}" for way in ("fwd", "bwd", "flow") for what in ("tot", "avg")),
    *DIFFERENCES,
)

FEATURES: tuple[str, ...] = (*CONN_COUNTS, *FLOWMETER_FEATURES, *DIFFERENCES)
"""Every number that is measured in a capture."""


def with_differences(flows: pl.DataFrame) -> pl.DataFrame:
    """Add those of the `DIFFERENCES` that are absent, and whose parts are there."""
    return flows.with_columns(
        (pl.col(forward) - pl.col(backward)).alias(name)
        for name, (forward, backward) in DIFFERENCES.items()
        if name not in flows and forward in flows and backward in flows
    )


def from_seconds(seconds: pl.Series) -> pl.Series:
    """Seconds since 1970 as times. Those that cannot be are null."""
    plausible = seconds.set(~seconds.is_between(0, 1e11).fill_null(False), None)
    return (plausible * 1e6).round().cast(pl.Int64).cast(TIME)
