"""TON_IoT: the readings of seven devices, and the network table."""

import re
from dataclasses import replace
from functools import reduce
from operator import add
from pathlib import Path
from typing import Literal, NamedTuple

import polars as pl

from hedgerow.contracts import Dataset, InputError, Schema, Table
from hedgerow.data.read import Files, Sheet, find_files, read


class _Device(NamedTuple):
    rows: int
    """In the current release, which is the smaller."""
    numeric: tuple[str, ...]
    categorical: tuple[str, ...] = ()


_REGISTERS = ("Input_Register", "Discrete_Value", "Holding_Register", "Coil")
_DEVICES = {
    "fridge": _Device(39_944, ("fridge_temperature",), ("temp_condition",)),
    "garage_door": _Device(39_587, ("sphone_signal",), ("door_state",)),
    "gps_tracker": _Device(38_960, ("latitude", "longitude")),
    "modbus": _Device(31_106, tuple(f"FC{n}_Read_{r}" for n, r in enumerate(_REGISTERS, 1))),
    "motion_light": _Device(39_488, ("motion_status",), ("light_status",)),
    "thermostat": _Device(32_774, ("current_temperature", "thermostat_status")),
    "weather": _Device(39_260, ("temperature", "pressure", "humidity")),
    "network": _Device(
        211_043,
        (
            *("duration", "src_bytes", "dst_bytes", "missed_bytes"),
            *("src_pkts", "src_ip_bytes", "dst_pkts", "dst_ip_bytes"),
            *("http_request_body_len", "http_response_body_len"),
        ),
        (
            *("proto", "service", "conn_state"),
            *("dns_qclass", "dns_qtype", "dns_rcode", "dns_AA", "dns_RD", "dns_RA", "dns_rejected"),
            *("ssl_version", "ssl_cipher", "ssl_resumed", "ssl_established"),
            *("http_trans_depth", "http_method", "http_version", "http_status_code"),
            *("http_orig_mime_types", "http_resp_mime_types", "weird_name", "weird_notice"),
        ),
    ),
}
_EXCLUDED = {
    **dict.fromkeys(("ts", "date", "time"), "a time"),
    "label": "a copy of the label",
    **dict.fromkeys(("src_ip", "dst_ip", "dns_query", "http_uri", "http_referrer"), "an address"),
    **dict.fromkeys(("src_port", "dst_port"), "a port"),
    **dict.fromkeys(("ssl_subject", "ssl_issuer", "http_user_agent", "weird_addl"), "an id"),
}
_FAMILIES = {
    **dict.fromkeys(("dos", "ddos"), "denial of service"),
    **dict.fromkeys(("injection", "xss"), "web attack"),
    **dict.fromkeys(("backdoor", "ransomware"), "malware"),
}


class TonIot(Dataset):
    """Readings of seven IoT devices under attack, singly or combined, or their network's flows."""

    source = "https://research.unsw.edu.au/projects/toniot-datasets"
    citation = "Moustafa et al., the TON_IoT datasets, UNSW Canberra."
    terms = "Free for academic use with citation."

    device: (
        Literal[
            "fridge",
            "garage_door",
            "gps_tracker",
            "modbus",
            "motion_light",
            "thermostat",
            "weather",
            "network",
        ]
        | None
    ) = None
    """One device, or the network table. By default, all the devices found are combined."""
    release: Literal["current", "with_ts", "processed"] | None = None
    """Which files to read, where the folder holds several releases."""

    def load(self, path: Path | None) -> Table:
        if path is None:
            raise InputError(
                f"TON_IoT is downloaded by hand. Get the Train_Test files from {self.source}, "
                "put them in one folder, and give it or one file with --data."
            )
        files = self._chosen(find_files(path).having("type"))
        names = [name for name in _DEVICES if name in map(_device, files.sheets)]
        devices = [_DEVICES[name] for name in names]
        parts = []
        for name, device in zip(names, devices, strict=True):
            own = replace(files, sheets=tuple(s for s in files.sheets if _device(s) == name))
            stamped = ["ts"] if own.sheets[0].column("ts") else []
            part = read(
                own,
                label="type",
                numbers=device.numeric,
                text=device.categorical,
                optional=_EXCLUDED,
                time=stamped if name == "network" else ["date", "time"],
            )
            parts.append(part.with_columns(device=pl.lit(name)))
        found = reduce(add, parts)
        combined = ("device",) if len(names) > 1 else ()
        schema = Schema(
            label=found.label,
            benign=("normal",),
            numeric=tuple(name for device in devices for name in device.numeric),
            categorical=(*(name for device in devices for name in device.categorical), *combined),
            time=found.time,
            excluded=found.present(_EXCLUDED),
            repeats="merge" if names == ["network"] else "keep",
            families=_FAMILIES,
        )
        caveats = found.sample_caveat(sum(device.rows for device in devices))
        caveats += (f"Devices combined: {', '.join(names)}.",) if combined else ()
        return Table(found.frame, schema, found.reading, caveats)

    def _chosen(self, files: Files) -> Files:
        known = files.only(_device, "not one device's readings, nor the network table")
        if not known.sheets:
            raise InputError(
                f"{files.sheets[0].name} is not one device's readings, nor the network table. "
                "Check the path, or read it with --dataset table."
            )
        if self.device:
            known = known.one_kind(_device, "device", self.device)
        elif any(_device(sheet) != "network" for sheet in known.sheets):
            known = known.only(lambda sheet: _device(sheet) != "network", "needs device=network")
        return known.one_kind(_release, "release", self.release)


def _device(sheet: Sheet) -> str:
    found = [name for name, device in _DEVICES.items() if all(map(sheet.column, device.numeric))]
    return found[0] if len(found) == 1 else ""


def _release(sheet: Sheet) -> str:
    # The Train_Test files were drawn from the processed ones, which have the same columns.
    if re.search(r"(^|/)(iot_|network_dataset_)[^/]*$", sheet.name.lower()):
        return "processed"
    return "with_ts" if sheet.column("ts") else "current"
