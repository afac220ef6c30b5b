"""Farm-Flow: the raw flows, or its authors' training and test files."""

import re
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Literal

import polars as pl

from hedgerow.contracts import Dataset, InputError, Schema, Table
from hedgerow.data.download import download_from_zenodo
from hedgerow.data.read import Contents, Files, Sheet, find_files, read
from hedgerow.flows import DIFFERENCES, FARM_FLOW_FEATURES
from hedgerow_datasets.evasion import FlowmeterRules

_ROWS = {"raw": 1_310_000, "binary": 564_626, "multiclass": 405_296}
_CODES = (
    *("Arp_Spoofing", "HTTP_Flood", "ICMP_Flood", "MQTT_Flood"),
    *("Normal", "Port_Scanning", "TCP_Flood", "UDP_Flood"),
)
_EXCLUDED = {
    "id.orig_h": "an address",
    "id.orig_p": "a port",
    "id.resp_h": "an address",
    "id.resp_p": "a port",
    "is_attack": "a copy of the label",
}
_FAMILIES = {name: "flood" for name in (*_CODES, "BotNet_DDOS") if name.endswith(("Flood", "DDOS"))}


class FarmFlow(Dataset):
    """A smart-farm testbed under eight attacks, with 29 flow features. Downloads itself."""

    source = "https://zenodo.org/records/10964648"
    citation = "Ferreira, Bispo, Rabadão, Santos and Costa, doi:10.1016/j.compeleceng.2024.109892."
    terms = "CC BY 4.0"

    layout: Literal["raw", "binary", "multiclass"] | None = None
    """The raw flows (the default, where they are found), or one of the authors' two splits."""
    split: Literal["authors", "pooled"] = "authors"
    """Test on the authors' test file, or pool it with their training file and split anew."""

    def load(self, path: Path | None) -> Table:
        files = find_files(path or download_from_zenodo("10964648", "farm-flow.zip"))
        files = files.having("traffic")
        raw = "raw" if "raw" in map(_layout, files.sheets) else None
        files = files.one_kind(_layout, "layout", self.layout or raw)
        layout = _layout(files.sheets[0])
        found = _raw(files) if layout == "raw" else _authors_split(files)
        fixed = self.split == "authors" and "authors' test" in found.frame.collect_schema()
        coded = {} if layout == "raw" else {"traffic": "the label, as a code"}
        schema = Schema(
            label=found.label,
            benign=("Normal",),
            numeric=FARM_FLOW_FEATURES,
            test="authors' test" if fixed else None,
            excluded=found.present(_EXCLUDED) | coded,
            families=_FAMILIES,
            feature_set="flowmeter",
            window=5,
            scaled=layout != "raw",
            rules=FlowmeterRules() if layout == "raw" else None,
        )
        caveats = found.sample_caveat(_ROWS[layout])
        if layout != "raw":
            caveats += (
                f"The authors' {layout} files, already scaled, with training rows oversampled. "
                "The names of their class codes are inferred.",
            )
        if layout != "raw" and self.split == "authors" and not fixed:
            caveats += ("Only one side of the authors' split was given, and it was split anew.",)
        return Table(found.frame, schema, found.reading, caveats)


def _layout(sheet: Sheet) -> str:
    if sheet.column("fwd_pkts_tot"):
        return "raw"
    return "multiclass" if "multiclass" in _file_name(sheet) else "binary"


def _file_name(sheet: Sheet) -> str:
    return PurePosixPath(sheet.name).name.lower()


def _raw(files: Files) -> Contents:
    measured = [name for name in FARM_FLOW_FEATURES if name not in DIFFERENCES]
    counts = [name for pair in DIFFERENCES.values() for name in pair]
    found = read(_once(files), label="traffic", numbers=measured + counts, optional=_EXCLUDED)
    return found.with_columns(**{n: pl.col(a) - pl.col(b) for n, (a, b) in DIFFERENCES.items()})


def _once(files: Files) -> Files:
    """The same flows stand in the whole table, in each month's, and in each class's of a month."""

    def whole(sheet: Sheet) -> bool:
        return _file_name(sheet).startswith("farm-flows.")

    if any(map(whole, files.sheets)):
        return files.only(whole, "their flows are in the whole table")
    monthly = (re.match(r"(\d\d)_\w+_farm-flows\.", _file_name(s)) for s in files.sheets)
    months = {found[1] for found in monthly if found}

    def needed(sheet: Sheet) -> bool:
        if not months or "_combined" not in _file_name(sheet):
            return True
        month = re.search(r"(\d\d)_2022/", sheet.name)
        return month is not None and month[1] not in months

    return files.only(needed, "their flows are in the month's table")


def _authors_split(files: Files) -> Contents:
    def side(sheets: tuple[Sheet, ...]) -> Contents:
        own = replace(files, sheets=sheets)
        return read(own, label="traffic", numbers=FARM_FLOW_FEATURES, optional=_EXCLUDED)

    test = tuple(sheet for sheet in files.sheets if "test" in _file_name(sheet))
    train = tuple(sheet for sheet in files.sheets if sheet not in test)
    if train and test:
        found = side(train).with_columns(**{"authors' test": pl.lit(False)})
        found += side(test).with_columns(**{"authors' test": pl.lit(True)})
    else:
        found = side(files.sheets)
    names = {code: _class(code, files) for code in found.labels}
    found = replace(
        found.with_columns(**{"class": pl.col("traffic").replace(names)}), label="class"
    )
    if "is_attack" in found.frame.collect_schema():
        benign = pl.col("is_attack").cast(pl.Float64, strict=False) == 0
        clash = found.frame.select((benign != (pl.col("class") == "Normal")).any())
        if clash.collect(engine="streaming").item():
            raise _other_codes(files)
    return found


def _class(code: str, files: Files) -> str:
    if not code[0].isdigit():
        return code
    if not re.fullmatch(r"[0-7](\.0+)?", code):
        raise _other_codes(files)
    return _CODES[int(code[0])]


def _other_codes(files: Files) -> InputError:
    return InputError(
        f"The codes under 'traffic' in {files.path} are not the known 0 to 7, with 4 as Normal. "
        "Use the raw table, or --dataset table:label=traffic,benign=CODE."
    )
