import zipfile

import polars as pl
import pytest

from hedgerow.contracts import InputError
from hedgerow.flows import FARM_FLOW_FEATURES
from hedgerow_datasets.farm_flow import FarmFlow


def raw(*ids):
    counts = {"fwd_pkts_tot": 9, "bwd_pkts_tot": 2, "fwd_data_pkts_tot": 1, "bwd_data_pkts_tot": 4}
    row = dict.fromkeys(FARM_FLOW_FEATURES[:-2], "-") | counts | {"traffic": "Normal"}
    return pl.DataFrame([row | {"orig_pkts": n} for n in ids]).write_csv()


def coded(*codes, normal=4):
    row = dict.fromkeys(FARM_FLOW_FEATURES, 0.5)
    rows = [row | {"is_attack": float(code != normal), "traffic": code} for code in codes]
    return pl.DataFrame(rows).write_csv()


FILES = {
    "Farm-Flows.csv": raw(1, 2, 3, 4),
    "08_2022/08_August_Farm-Flows.csv": raw(1, 2),
    "08_2022/Normal/Normal_combined.csv": raw(1),
    "09_2022/Normal/Normal_combined.csv": raw(3, 4),
    "Farm-Flow_Train_Binary.csv": coded(4, 0),
    "Farm-Flow_Test_Binary.csv": coded(7),
    "Farm-Flow_Train_Multiclass.csv": coded(1, 2),
    "Farm-Flow_Test_Multiclass.csv": coded(5),
}


def archive(folder, files):
    with zipfile.ZipFile(folder / "farm-flow.zip", "w") as packed:
        packed.writestr("Captures/a.pcap", b"\xd4\xc3\xb2\xa1")
        for name, text in files.items():
            packed.writestr(f"Datasets/{name}", text)
    return folder / "farm-flow.zip"


@pytest.mark.parametrize("missing", [None, "Farm-Flows.csv"])
def test_monthly_and_per_class_copies_are_never_counted_twice(tmp_path, missing):
    table = FarmFlow().load(archive(tmp_path, {n: t for n, t in FILES.items() if n != missing}))
    rows = table.frame.collect()
    assert sorted(rows["orig_pkts"]) == [1, 2, 3, 4]
    assert rows["pkts_difference", "data_pkts_difference"].unique().rows() == [(7, -3)]
    assert (table.schema.scaled, table.schema.test) == (False, None)


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("binary", {"Normal": False, "Arp_Spoofing": False, "UDP_Flood": True}),
        ("multiclass", {"HTTP_Flood": False, "ICMP_Flood": False, "Port_Scanning": True}),
    ],
)
def test_the_authors_split_keeps_its_test_rows_and_hides_its_codes(tmp_path, layout, expected):
    table = FarmFlow(layout=layout).load(archive(tmp_path, FILES))
    schema = table.schema
    assert dict(table.frame.collect()[schema.label, schema.test].rows()) == expected
    assert set(schema.excluded) == {"is_attack", "traffic"}
    assert (schema.features, schema.scaled) == (FARM_FLOW_FEATURES, True)


def test_the_authors_files_can_be_pooled_for_cross_validation(tmp_path):
    table = FarmFlow(layout="binary", split="pooled").load(archive(tmp_path, FILES))
    assert (table.schema.test, len(table.frame.collect()), table.sample) == (None, 3, True)


@pytest.mark.parametrize("text", [coded(0, 4, normal=0), coded(4, 8)])
def test_codes_that_are_not_the_known_ones_are_refused(tmp_path, text):
    with pytest.raises(InputError, match="not the known 0 to 7"):
        FarmFlow().load(archive(tmp_path, {"Farm-Flow_Train_Multiclass.csv": text}))
