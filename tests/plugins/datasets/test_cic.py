from datetime import UTC, datetime

import polars as pl
import pytest

from hedgerow.contracts import InputError
from hedgerow.data.sample import draw
from hedgerow_datasets.cic_ddos2019 import CicDdos2019
from hedgerow_datasets.cicflowmeter import FEATURES
from hedgerow_datasets.cicids2017 import Cicids2017
from hedgerow_datasets.ton_iot import TonIot


def flows(labels, start=0, **others):
    numbers = range(start, start + len(labels))
    values = {name: [100 * n + i for n in numbers] for i, name in enumerate(FEATURES)}
    return pl.DataFrame({**others, **values, "Label": labels})


def classes(table):
    return {each.name: each.read for each in draw(table, merge=False).classes}


def test_every_spelling_of_the_dash_is_one_class(tmp_path):
    dashes = ["\x96", "\ufffd", "\xef\xbf\xbd", "\u2013", "-", "?", "RAW"]
    text = flows([f"Web Attack {dash} XSS" for dash in dashes]).write_csv()
    (tmp_path / "a.csv").write_bytes(text.encode().replace(b"RAW", b"\x96"))
    assert classes(Cicids2017().load(tmp_path)) == {"Web Attack - XSS": 7}


def test_ids_column_order_and_other_names_change_no_feature(tmp_path):
    bare = flows(["BENIGN", "DDoS"])
    ids = {"Flow ID": ["a", "b"], "Source Port": [1, 2], "Protocol": [6, 17]}
    other = flows(["Benign", " ddos"], **ids).rename(
        {"Total Length of Fwd Packets": "Fwd Packets Length Total", "Idle Min": " idle_min"}
    )
    bare.write_csv(tmp_path / "a.csv")
    other[other.columns[::-1]].write_parquet(tmp_path / "b.parquet")
    first, second = (draw(Cicids2017().load(path), merge=True) for path in tmp_path.iterdir())
    assert first.fingerprint == second.fingerprint
    assert sorted(first.x.tolist()) == [list(range(76)), list(range(100, 176))]


def test_times_are_day_first_on_a_clock_without_am_or_pm(tmp_path):
    times = ["03/07/2017 08:55:58", "4/7/2017 12:30", "4/7/2017 1:05", "7/7/2017 5:02"]
    flows(["BENIGN"] * 4, Timestamp=times).write_csv(tmp_path / "a.csv")
    meant = [(3, 8, 55, 58), (4, 12, 30), (4, 13, 5), (7, 17, 2)]
    expected = [datetime(2017, 7, *each, tzinfo=UTC).timestamp() for each in meant]
    assert Cicids2017().load(tmp_path).frame.collect()["Timestamp"].to_list() == expected


def test_the_corrected_release_counts_attempts_as_benign(tmp_path):
    rows = flows(["BENIGN", "DoS Hulk - Attempted", "DoS Hulk"], **{"Attempted Category": [-1] * 3})
    rows.rename({"Total Fwd Packets": "Total Fwd Packet"}).write_csv(tmp_path / "a.csv")
    table = Cicids2017().load(tmp_path)
    assert classes(table) == {"BENIGN": 2, "DoS Hulk": 1}
    assert "Attempted Category" in table.schema.excluded
    assert any("corrected" in caveat for caveat in table.caveats)


def test_a_row_cap_reaches_attacks_in_the_last_rows(tmp_path):
    flows(["BENIGN"] * 2000 + ["DDoS"] * 20).write_csv(tmp_path / "a.csv")
    sample = draw(Cicids2017().load(tmp_path), merge=True, max_rows=100)
    assert sorted(sample.keys["label"].value_counts()["count"]) == [20, 80]


FIRST_DAY = ["BENIGN", "DrDoS_LDAP", "UDP-lag", "TFTP"]
SECOND_DAY = ["Benign", "LDAP", "UDPLag", "Portmap"]


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("all", {"BENIGN": 2, "DrDoS_LDAP": 2, "UDP-lag": 2, "TFTP": 1, "Portmap": 1}),
        (13, {"BENIGN": 2, "DrDoS_LDAP": 2, "UDP-lag": 2, "TFTP": 1}),
        (7, {"BENIGN": 2, "DrDoS_LDAP": 2, "UDP-lag": 2}),
        ("2", {"BENIGN": 2, "Attack": 6}),
    ],
)
def test_both_days_are_pooled_into_the_chosen_classes(tmp_path, option, expected):
    flows(FIRST_DAY + SECOND_DAY).write_csv(tmp_path / "a.csv")
    assert classes(CicDdos2019(classes=option).load(tmp_path)) == expected


def held_out(path):
    table = CicDdos2019(split="day").load(path)
    return sorted(table.frame.filter(table.schema.test).collect()["Flow Duration"] // 100)


def test_the_day_comes_from_the_times_whatever_the_files_are_named(tmp_path):
    flows(["Syn"], Timestamp=["2018-12-01 13:30:30.7"]).write_csv(tmp_path / "test.csv")
    with pytest.raises(InputError, match="one day only"):
        held_out(tmp_path)
    flows(["Syn"], 1, Timestamp=["2018-11-03 11:30:00"]).write_csv(tmp_path / "train.csv")
    assert held_out(tmp_path) == [1]


def test_without_times_the_day_comes_from_the_spelling_of_the_labels(tmp_path):
    flows(FIRST_DAY).write_parquet(tmp_path / "a-training.parquet")
    flows(SECOND_DAY, 4).write_parquet(tmp_path / "b.parquet")
    flows(["Syn"], 8).write_parquet(tmp_path / "Syn-testing.parquet")
    flows(["Syn"], 9).write_parquet(tmp_path / "Syn-training.parquet")
    assert held_out(tmp_path) == [4, 5, 6, 7, 9]
    flows(["Syn"], 10).write_parquet(tmp_path / "Syn.parquet")
    with pytest.raises(InputError, match=r"Syn\.parquet has no times"):
        held_out(tmp_path)


@pytest.mark.parametrize("plugin", [Cicids2017, CicDdos2019, TonIot])
def test_gated_datasets_say_where_to_go_and_refuse_other_tables(tmp_path, plugin):
    with pytest.raises(InputError, match=r"https://.*--data"):
        plugin().load(None)
    (tmp_path / "a.csv").write_text("x,label,type\n1,0,normal\n")
    with pytest.raises(InputError, match="--dataset table"):
        plugin().load(tmp_path)
