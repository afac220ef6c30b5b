"""CIC-DDoS2019: two days of attacks, which spell their labels differently."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from functools import reduce
from operator import add
from pathlib import Path
from typing import Annotated, Literal, Self

import polars as pl
from pydantic import BeforeValidator, model_validator

from hedgerow.contracts import Dataset, InputError, Schema, Table
from hedgerow.data.read import Contents, Files, Sheet, find_files, plain
from hedgerow_datasets import cicflowmeter
from hedgerow_datasets.evasion import CicFlowMeterRules

_ROWS = {"original": 70_400_000, "kaggle": 430_000}
_TRAINING_DAY = datetime(2018, 12, 1, tzinfo=UTC).timestamp()
_TESTING_DAY = datetime(2018, 11, 3, tzinfo=UTC).timestamp()

_REFLECTED = ("DNS", "LDAP", "MSSQL", "NetBIOS", "NTP", "SNMP", "SSDP")
_FAMILIES = {
    **{f"DrDoS_{service}": "reflection" for service in _REFLECTED},
    **dict.fromkeys(("TFTP", "Portmap"), "reflection"),
    **dict.fromkeys(("DrDoS_UDP", "UDP-lag", "Syn"), "exploitation"),
}
_TESTING_DAY_NAMES = {
    "ldap": "DrDoS_LDAP",
    "mssql": "DrDoS_MSSQL",
    "netbios": "DrDoS_NetBIOS",
    "udp": "DrDoS_UDP",
    "udplag": "UDP-lag",
    "portmap": "Portmap",
}
_THIRTEEN = ("BENIGN", "WebDDoS", *(name for name in _FAMILIES if name != "Portmap"))
_SEVEN = ("BENIGN", "DrDoS_LDAP", "DrDoS_MSSQL", "DrDoS_NetBIOS", "DrDoS_UDP", "UDP-lag", "Syn")
_NAMES = {plain(name): name for name in _THIRTEEN} | _TESTING_DAY_NAMES

# Tables 5 to 7 of Ferrag et al.: training and test rows, or for 13 classes all rows.
_PAPER_SIZES = {
    "2": {"BENIGN": (56_101, 17_146), "Attack": (997_054, 314_716)},
    "7": {
        "BENIGN": (56_101, 17_146),
        "DrDoS_LDAP": (619_251, 150_701),
        "DrDoS_MSSQL": (619_446, 157_076),
        "DrDoS_NetBIOS": (619_700, 136_729),
        "DrDoS_UDP": (618_696, 150_706),
        "Syn": (790_662, 150_416),
        "UDP-lag": (183_662, 1_873),
    },
    "13": {
        "BENIGN": (56_101, 0),
        "DrDoS_DNS": (96_567, 0),
        "DrDoS_LDAP": (99_943, 0),
        "DrDoS_MSSQL": (95_700, 0),
        "DrDoS_NetBIOS": (93_560, 0),
        "DrDoS_NTP": (76_457, 0),
        "DrDoS_SNMP": (91_578, 0),
        "DrDoS_SSDP": (98_576, 0),
        "DrDoS_UDP": (97_932, 0),
        "Syn": (99_983, 0),
        "TFTP": (72_116, 0),
        "UDP-lag": (74_203, 0),
        "WebDDoS": (439, 0),
    },
}


class CicDdos2019(Dataset):
    """Two days of reflection and flood attacks, with 76 CICFlowMeter features."""

    source = "https://www.unb.ca/cic/datasets/ddos-2019.html"
    citation = "Sharafaldin, Lashkari, Hakak and Ghorbani, ICCST 2019."
    terms = "May be redistributed with citation."

    classes: Annotated[Literal["2", "7", "13", "all"], BeforeValidator(str)] = "all"
    """The classes of Ferrag et al.'s DDoS paper: 2, 7 or 13."""
    split: Literal["pooled", "day"] = "pooled"
    """Pool both days, or train on 01-12 and test on 03-11."""
    layout: Literal["original", "kaggle"] | None = None
    """Which files to read, where the folder holds both layouts."""
    sizes: Literal["all", "paper"] = "all"
    """Draw no more rows of each class than that paper does."""

    @model_validator(mode="after")
    def _as_in_the_paper(self) -> Self:
        papers = {"2": "day", "7": "day", "13": "pooled"}
        if self.sizes == "paper" and papers.get(self.classes) != self.split:
            raise ValueError("sizes=paper needs classes=13, or classes=2 or 7 with split=day")
        return self

    def load(self, path: Path | None) -> Table:
        if path is None:
            raise InputError(
                f"CIC-DDoS2019 is behind a form. Get the CSVs of both days from {self.source}, "
                "put the zips or their folders in one folder, and give it with --data."
            )
        files = cicflowmeter.labelled(find_files(path)).one_kind(_layout, "layout", self.layout)
        features = cicflowmeter.features(files)
        found = cicflowmeter.read_flows(files)
        caveats = found.sample_caveat(_ROWS[_layout(files.sheets[0])])
        if self.split == "day":
            found = _by_day(found, files)
            caveats += ("Trained on the 01-12 day, and tested on the 03-11 day.",)
        found = self._chosen(found.relabel(lambda label: _NAMES.get(plain(label), label)))
        schema = Schema(
            label=found.label,
            benign=("BENIGN",),
            numeric=features,
            time=found.time,
            test="testing day" if self.split == "day" else None,
            excluded=found.present(cicflowmeter.EXCLUDED),
            quotas=_PAPER_SIZES[self.classes] if self.sizes == "paper" else {},
            families=_FAMILIES,
            feature_set="cicflowmeter",
            rules=CicFlowMeterRules(),
        )
        caveats += cicflowmeter.feature_caveat(features)
        return Table(found.frame, schema, found.reading, caveats)

    def _chosen(self, found: Contents) -> Contents:
        if self.classes == "all":
            return found
        if self.classes == "2":
            return found.relabel(lambda label: label if label == "BENIGN" else "Attack")
        wanted = _SEVEN if self.classes == "7" else _THIRTEEN
        others = sum(count for label, count in found.labels.items() if label not in wanted)
        said = (f"Dropped {others:,} rows outside the {self.classes} classes.",) if others else ()
        return replace(
            found,
            frame=found.frame.filter(pl.col("Label").is_in(wanted)),
            reading=found.reading.model_copy(update={"dropped": found.reading.dropped + said}),
        )


def _layout(sheet: Sheet) -> str:
    return "kaggle" if cicflowmeter.is_kaggle_parquet(sheet) else "original"


def _by_day(found: Contents, files: Files) -> Contents:
    """The rows with a `testing day` column: from their times, or else file by file."""
    if found.time:
        early = pl.col("Timestamp") < (_TESTING_DAY + _TRAINING_DAY) / 2
        found = found.with_columns(**{"testing day": early})
    else:
        days = {
            sheet: _is_testing_day(sheet, cicflowmeter.read_flows(replace(files, sheets=(sheet,))))
            for sheet in files.sheets
        }
        marked = (
            cicflowmeter.read_flows(
                replace(files, sheets=tuple(sheet for sheet in days if days[sheet] == day))
            ).with_columns(**{"testing day": pl.lit(day)})
            for day in sorted(set(days.values()))
        )
        found = reduce(add, marked)
    sides = found.frame.select(pl.col("testing day").drop_nulls().n_unique())
    if sides.collect(engine="streaming").item() < 2:
        raise InputError(f"{files.path} holds one day only. Add the other, or drop split=day.")
    return found


def _is_testing_day(sheet: Sheet, found: Contents) -> bool:
    labels = set(map(plain, found.labels)) - {"benign", "syn"}
    days = {label in _TESTING_DAY_NAMES for label in labels}
    # Both days spell Syn alike. Kaggle's copy calls the testing day "training".
    if not days and (named := re.search("03-11|01-12|training|testing", sheet.name.lower())):
        days = {named[0] in ("03-11", "training")}
    if len(days) != 1:
        raise InputError(
            f"{sheet.name} has no times, and its labels do not tell one day. "
            "Keep each day's files in a folder named 01-12 or 03-11, or drop split=day."
        )
    return days.pop()
