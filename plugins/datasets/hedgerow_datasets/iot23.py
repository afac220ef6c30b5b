"""IoT-23: Zeek's conn.log of each scenario, with a label on every line."""

from pathlib import Path

import polars as pl

import hedgerow.flows
from hedgerow.contracts import Dataset, InputError, Reading, Schema, Table
from hedgerow.data.cache import file_digest
from hedgerow.data.read.convert import scan
from hedgerow.data.read.store import checksum, entry
from hedgerow.flows.columns import CONN_COUNTS
from hedgerow.flows.reading import files_in, read_flows

_SCENARIOS = 23
_SCHEMA = Schema(
    label="label",
    benign=("Benign",),
    numeric=("duration", "orig_bytes", "resp_bytes", *CONN_COUNTS),
    categorical=("proto", "service", "conn_state", "history"),
    time="ts",
    excluded={
        "uid": "an id",
        "id.orig_h": "an address",
        "id.orig_p": "a port",
        "id.resp_h": "an address",
        "id.resp_p": "a port",
    },
    feature_set="zeek",
)


class Iot23(Dataset):
    """Real IoT malware and benign devices, as labelled Zeek connection logs."""

    source = "https://www.stratosphereips.org/datasets-iot23"
    citation = "Garcia, Parmisano and Erquiaga, IoT-23, Stratosphere Laboratory, 2020."
    terms = "Cite the authors, and see the source for its terms."

    def load(self, path: Path | None) -> Table:
        if path is None:
            raise InputError(
                f"Download IoT-23 from {self.source}, unpack it, and give its folder with --data."
            )
        logs = [file for file in files_in(path) if file == path or ".labeled" in file.name]
        if not logs:
            raise InputError(f"{path} holds no conn.log.labeled. Give IoT-23's unpacked folder.")
        # A scenario that was copied counts once.
        distinct = {checksum(log): log for log in logs}
        reader = [file_digest(f) for f in sorted(Path(hedgerow.flows.__file__).parent.glob("*.py"))]
        parts, notes = entry(
            ("iot23", [(key, str(log)) for key, log in distinct.items()], reader),
            lambda folder: _convert(list(distinct.values()), folder),
        )
        frame = scan(parts) if parts else pl.LazyFrame()
        if {*_SCHEMA.features, "label"} - set(frame.collect_schema()) or _unlabelled(frame):
            raise InputError(f"{path} holds no labelled connections. Give a conn.log.labeled.")
        few = f"A sample: {len(distinct)} of IoT-23's {_SCENARIOS} scenarios."
        caveats = (few,) if len(distinct) < _SCENARIOS else ()
        return Table(frame, _SCHEMA, Reading(dropped=tuple(notes)), caveats)


def _convert(logs: list[Path], folder: Path) -> list[str]:
    notes: list[str] = []
    for place, flows in enumerate(read_flows(*logs, notify=notes.append)):
        flows.write_parquet(folder / f"{place:06}.parquet", compression="lz4")
    return notes


def _unlabelled(frame: pl.LazyFrame) -> bool:
    return frame.select("label").drop_nulls().head(1).collect().is_empty()
