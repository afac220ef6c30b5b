"""CICIDS2017, in each layout in which it is passed around."""

from pathlib import Path
from typing import Literal

import polars as pl

from hedgerow.contracts import Dataset, InputError, Schema, Table
from hedgerow.data.read import Sheet, find_files, mend_dashes
from hedgerow_datasets import cicflowmeter
from hedgerow_datasets.evasion import CicFlowMeterRules

_ROWS = {
    "original": 2_830_743,
    "labelled_flows": 2_830_743,
    "corrected": 2_100_000,
    "kaggle_cleaned": 2_520_000,
    "kaggle_parquet": 2_310_000,
}
_HOUR = 3600

_FAMILIES = {
    "denial of service": (
        *("DoS", "DDoS", "DoS GoldenEye", "DoS Hulk", "DoS Slowhttptest", "DoS Slowloris"),
    ),
    "brute force": ("FTP-Patator", "SSH-Patator"),
    "web attack": ("Web Attack - Brute Force", "Web Attack - Sql Injection", "Web Attack - XSS"),
    "scan": ("PortScan", "Infiltration - Portscan"),
}


class Cicids2017(Dataset):
    """Five days of office traffic under common attacks, with 76 CICFlowMeter features."""

    source = "https://www.unb.ca/cic/datasets/ids-2017.html"
    citation = (
        "Sharafaldin, Lashkari and Ghorbani, ICISSP 2018. "
        "The corrected release: Liu, Engelen et al., CNS 2022."
    )
    terms = "Given out through a form; cite the paper."

    layout: (
        Literal["original", "labelled_flows", "corrected", "kaggle_cleaned", "kaggle_parquet"]
        | None
    ) = None
    """Which files to read, where the folder holds several layouts."""

    def load(self, path: Path | None) -> Table:
        if path is None:
            raise InputError(
                f"CICIDS2017 is behind a form. Get MachineLearningCSV.zip from {self.source}, "
                "keep it anywhere, and give the zip or its folder with --data."
            )
        files = cicflowmeter.labelled(find_files(path)).one_kind(_layout, "layout", self.layout)
        layout, features = _layout(files.sheets[0]), cicflowmeter.features(files)
        found = cicflowmeter.read_flows(files).relabel(_class)
        caveats = found.sample_caveat(_ROWS[layout])
        caveats += cicflowmeter.feature_caveat(features)
        if layout == "corrected":
            caveats += ("The corrected release: other flows and labels than the original's.",)
        elif found.time:
            # The clock has 12 hours and no AM or PM. Each day's capture ran from 8 to 5.
            time = pl.col("Timestamp")
            found = found.with_columns(Timestamp=time + 12 * _HOUR * (time // _HOUR % 24 < 8))
        schema = Schema(
            label=found.label,
            benign=("BENIGN", "Normal Traffic"),
            numeric=features,
            time=found.time,
            excluded=found.present(cicflowmeter.EXCLUDED),
            families={name: family for family, names in _FAMILIES.items() for name in names},
            feature_set="cicflowmeter",
            rules=CicFlowMeterRules(corrected=layout == "corrected"),
        )
        return Table(found.frame, schema, found.reading, caveats)


def _layout(sheet: Sheet) -> str:
    if sheet.column("Total Fwd Packet"):
        return "corrected"
    if cicflowmeter.is_kaggle_parquet(sheet):
        return "kaggle_parquet"
    if not sheet.column("Label"):
        return "kaggle_cleaned"
    return "labelled_flows" if sheet.column("Timestamp") else "original"


def _class(label: str) -> str:
    # An attempt carried no attack, so the corrected release's authors count it as benign.
    return "BENIGN" if label.lower().endswith("attempted") else mend_dashes(label)
