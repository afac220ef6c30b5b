"""The real samples, held to counts that were made without Hedgerow."""

import json
import re
import zipfile
from collections import Counter

import pytest

from hedgerow.contracts import InputError
from hedgerow.data.audit import examine
from hedgerow.data.sample import draw
from hedgerow_datasets.cic_ddos2019 import CicDdos2019
from hedgerow_datasets.cicids2017 import Cicids2017
from hedgerow_datasets.farm_flow import FarmFlow
from hedgerow_datasets.rt_iot2022 import RtIot2022
from hedgerow_datasets.table import OwnTable
from hedgerow_datasets.ton_iot import TonIot

TELEMETRY = [
    f"ton_iot/{release}/Train_Test_IoT_{device}.csv"
    for release, devices in {
        "current": "Fridge GPS_Tracker Garage_Door Modbus Motion_Light Thermostat Weather",
        "with_ts": "Fridge Garage_Door Modbus",
    }.items()
    for device in devices.split()
]
SAMPLES = {
    "rt_iot2022": (RtIot2022(), 79),
    "cicids2017/original": (Cicids2017(), 76),
    "cicids2017/labelled_flows": (Cicids2017(), 76),
    "cicids2017/corrected": (Cicids2017(), 81),
    "cicids2017/kaggle_cleaned": (Cicids2017(), 51),
    "cic_ddos2019/original": (CicDdos2019(), 76),
    "cic_ddos2019/kaggle": (CicDdos2019(), 76),
    "farm_flow/raw_excerpt.csv": (FarmFlow(), 29),
    "farm_flow/test_binary_excerpt.csv": (FarmFlow(), 29),
    "ton_iot/network/full_excerpt.csv": (TonIot(), 32),
    "ton_iot/network/train_test_excerpt.csv": (TonIot(), 32),
    "tables/KDDTest+.txt": (OwnTable(label="42"), 41),
    "tables/KDDTrain+_20Percent.txt": (OwnTable(label="42"), 41),
    **dict.fromkeys(TELEMETRY, (TonIot(), None)),
}
CODES = {"0": "Arp_Spoofing", "1": "HTTP_Flood", "4": "Normal", "6": "TCP_Flood", "7": "UDP_Flood"}


def letters(label):
    return re.sub("[^a-z]|^drdos", "", CODES.get(label, label).lower())


@pytest.mark.parametrize("name", SAMPLES)
def test_each_sample_loads_with_its_counts_and_spellings_merged(shared, name):
    dataset, features = SAMPLES[name]
    expected = Counter()
    for label, rows in json.loads(shared("counts.json").read_text())[name]["labels"].items():
        expected[letters(label)] += rows
    table = dataset.load(shared(name))
    classes = draw(table, merge=False, max_rows=100).classes
    assert sorted((letters(each.name), each.read) for each in classes) == sorted(expected.items())
    assert features in (None, len(table.schema.features))
    excerpt = name.startswith(("cic", "farm", "ton_iot/network"))
    assert any("A sample" in caveat for caveat in table.caveats) == excerpt
    assert any(each.benign for each in classes) != ("labelled" in name or "network" in name)


def test_rt_iot2022_has_its_features_in_the_files_order_and_its_known_repeats(shared):
    with zipfile.ZipFile(shared("rt_iot2022/RT_IOT2022.zip")) as archive:
        header = archive.open("RT_IOT2022").readline().decode().split(",")
    audit = examine(RtIot2022().load(shared("rt_iot2022/RT_IOT2022.zip")))
    assert list(audit.features) == header[5:-1]
    assert (audit.rows, audit.distinct_rows) == (123_117, 18_262)
    assert sum(audit.classes[name] for name in audit.benign) == 12_507
    assert audit.overlap.random == pytest.approx(0.856, abs=0.005)


@pytest.mark.parametrize("name", TELEMETRY)
def test_the_audit_names_the_date_in_each_ton_iot_file(shared, name):
    audit = examine(TonIot().load(shared(name)))
    assert "date" in [each.column for each in audit.shortcuts]
    # The padding and the spelling of true and false give the label away until they are cleaned.
    assert all(each.left_out for each in audit.shortcuts)
    hopeless = any(device in name for device in ("Fridge", "Garage", "Motion"))
    assert not hopeless or "nothing to learn" in audit.verdict[0]


@pytest.mark.parametrize(
    ("name", "column"),
    [("farm_flow/test_binary_excerpt.csv", "traffic"), ("cic_ddos2019/original", "Inbound")],
)
def test_the_audit_names_known_leaks(shared, name, column):
    audit = examine(SAMPLES[name][0].load(shared(name)))
    assert column in [each.column for each in audit.shortcuts]
    assert column not in audit.features


def test_each_of_the_twelve_cut_off_files_is_reported(shared):
    dropped = CicDdos2019().load(shared("cic_ddos2019/original")).reading.dropped
    assert len({sentence for sentence in dropped if "cut-off" in sentence}) == 12


@pytest.mark.parametrize(
    ("plugin", "name", "option", "rows"),
    [
        (Cicids2017, "cicids2017", {"layout": "kaggle_cleaned"}, 12_000),
        (CicDdos2019, "cic_ddos2019", {"layout": "original"}, 5_739),
        (TonIot, "ton_iot", {"release": "with_ts"}, 59_944 + 59_587 + 51_106),
    ],
)
def test_layouts_in_one_folder_are_never_mixed(shared, plugin, name, option, rows):
    [(key, value)] = option.items()
    with pytest.raises(InputError, match=f"must not be mixed.*{key}={value}"):
        plugin().load(shared(name))
    assert plugin(**option).load(shared(name)).frame.collect().height == rows


def test_nsl_kdd_needs_only_its_label_and_its_test_file(shared):
    table = OwnTable(label="42", test="KDDTest+.txt").load(shared("tables"))
    assert list(table.schema.excluded) == ["column_43"]
    assert table.schema.categorical == ("column_02", "column_03", "column_04")
    assert table.schema.benign == ("normal",)
    assert Counter(table.frame.collect()[table.schema.test]) == {False: 25_192, True: 22_544}


def test_table_finds_the_leaks_that_the_known_datasets_list(shared):
    table = OwnTable().load(shared("cicids2017/corrected/Botnet_736.csv"))
    ids = {"id", "Flow ID", "Src IP", "Src Port", "Dst IP", "Dst Port", "Timestamp"}
    assert set(table.schema.excluded) == ids | {"Attempted Category"}
    assert table.schema.time == "Timestamp"


def test_the_papers_sizes_name_every_class(shared):
    options = {"classes": 7, "split": "day", "layout": "kaggle"}
    paper = CicDdos2019(sizes="paper", **options).load(shared("cic_ddos2019"))
    labels = paper.frame.select(paper.schema.label).unique().collect().to_series()
    assert set(labels) == set(paper.schema.quotas)
    # Table 6 of the paper, without its "Others".
    assert [sum(side) for side in zip(*paper.schema.quotas.values(), strict=True)] == [
        3_507_518,
        764_647,
    ]
    with pytest.raises(ValueError, match="needs classes=13"):
        CicDdos2019(sizes="paper")
