"""`hedgerow flows`: labels, the table that it writes, and that table as a dataset."""

import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hedgerow
from hedgerow.flows import FARM_FLOW_FEATURES, FEATURES, read_flows
from hedgerow_datasets.farm_sim import FarmSim
from hedgerow_datasets.farm_sim.capture import write_capture
from hedgerow_datasets.table import OwnTable
from tests.flows.frames import MIXED, pcap


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    """Holds a capture of TCP, UDP and ICMP over IPv4, then the same over IPv6, a second apart."""
    monkeypatch.chdir(tmp_path)
    times = [second * 10**6 for second in (0, 0, 1, 2, 2, 3, 4, 5, 5)]
    (tmp_path / "a.pcap").write_bytes(pcap(MIXED, 101, times))


@pytest.mark.parametrize(
    ("conditions", "matched"),
    [
        ('address = "10.0.0.1"', "xxx..."),
        ('address = ["10.0.0.2", "FE80::1"]', "...xxx"),
        ('network = "10.0.0.8/30"', "xxx..."),
        ('network = "0.0.0.0/0"\nprotocol = "UDP"', ".x...."),
        ('originator = ["10.0.0.1", "2001:db8::/32"]', "...xxx"),
        ('responder = "10.0.0.9"', "......"),
        ("port = 1883", "x..x.."),
        ('port = ["1-200", 40001]', ".x..x."),
        ("start = 2023-11-14T22:13:21Z\nend = 2023-11-14T23:13:23+01:00", ".xx..."),
        ("", "xxxxxx"),
    ],
)
def test_a_rule_labels_the_flows_that_meet_it_and_no_others(tmp_path, conditions, matched):
    (tmp_path / "rules.toml").write_text(f'[[rule]]\nlabel = "x"\n{conditions}')
    written = hedgerow.extract("a.pcap", out="a.parquet", labels="rules.toml")
    assert "".join(pl.read_parquet("a.parquet")["label"].fill_null(".")) == matched
    assert written.unlabelled == matched.count(".")
    assert any("labelled no flow" in note for note in written.notes) == ("x" not in matched)


def test_the_first_rule_wins_and_the_command_counts_each_class(tmp_path, cli):
    rules = (
        '[[rule]]\nlabel = "Scan"\nport = 1883\n[[rule]]\nlabel = "Normal"\naddress = "10.0.0.9"'
    )
    (tmp_path / "rules.toml").write_text(rules, encoding="utf-8-sig")
    status, out, _ = cli(
        "flows", "a.pcap", "--out", "new/a.csv", "--labels", "rules.toml", "--json"
    )
    found = json.loads(out)
    assert (status, found["classes"], found["unlabelled"]) == (0, {"Normal": 2, "Scan": 2}, 2)
    assert pl.read_csv("new/a.csv")["label"].to_list() == [
        "Scan",
        "Normal",
        "Normal",
        "Scan",
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ('[[rule]]\nlabel = "x"\nadress = "10.0.0.1"', "Did you mean 'address'"),
        ('[[rule]]\nlabel = "x"\naddress = "10.0.0.256"', "10.0.0.256"),
        ('[[rule]]\nlabel = "x"\nnetwork = "10.0.0.9/24"', "host bits"),
        ('[[rule]]\nlabel = "x"\naddress = []', "empty list"),
        ('[[rule]]\nlabel = "x"\nport = 70000', "not a port"),
        ('[[rule]]\nlabel = "x"\nstart = 2024-06-01T09:30:00', "with its zone"),
        (
            '[[rule]]\nlabel = "x"\nstart = 2024-06-02T00:00:00Z\nend = 2024-06-01T00:00:00Z',
            "after",
        ),
        ("[[rule]]\nport = 1", "no label"),
        ('[[rules]]\nlabel = "x"', "[[rule]]"),
        ("label = x", "line 1"),
    ],
)
def test_a_faulty_rule_is_refused_in_one_line(tmp_path, cli, rules, cause):
    (tmp_path / "rules.toml").write_text(rules)
    status, _, message = cli("flows", "a.pcap", "--out", "a.csv", "--labels", "rules.toml")
    assert (status, message.count("\n")) == (2, 1)
    assert cause in message
    assert "rules.toml" in message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.pcap --out a.xlsx", ".parquet or a .csv"),
        ("b.pcap --out old.csv", "does not exist"),
        ("old.csv --out old.csv", "also being read"),
        ("a.pcap --out old.csv --window 0", "window"),
        ("empty.pcap --out old.csv", "No flows"),
        ("a.pcap conn.log --out old.csv", "counted twice"),
    ],
)
def test_a_refusal_leaves_the_files_as_they_were(tmp_path, cli, arguments, cause):
    (tmp_path / "old.csv").write_text("kept")
    (tmp_path / "conn.log").write_text("#fields\tts\tconn_state\n")
    (tmp_path / "empty.pcap").write_bytes(pcap([]))
    status, _, message = cli("flows", *arguments.split())
    assert (status, (tmp_path / "old.csv").read_text(), len([*tmp_path.iterdir()])) == (
        2,
        "kept",
        4,
    )
    assert cause in message


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_written_table_reads_back_as_the_same_flows(name):
    hedgerow.extract("a.pcap", out=name)
    table, capture = pl.concat(read_flows(name)), pl.concat(read_flows("a.pcap"))
    assert_frame_equal(table.drop("label"), capture, check_dtypes=False, check_exact=True)


@pytest.mark.parametrize("name", ["farm.csv", "farm.parquet"])
def test_the_table_runs_as_it_stands_without_leaks_or_unlabelled_flows(tmp_path, cli, name):
    with (tmp_path / "farm.pcap").open("wb") as file:
        write_capture(FarmSim(hours=1).packets(), file)
    (tmp_path / "rules.toml").write_text(
        '[[rule]]\nlabel = "Intruder"\naddress = "192.168.1.200/30"\n'
        '[[rule]]\nlabel = "Normal"\noriginator = "192.168.1.32/27"'
    )
    written = hedgerow.extract("farm.pcap", out=name, window=5, labels="rules.toml")
    schema = OwnTable().load(tmp_path / name).schema
    assert {*FARM_FLOW_FEATURES} <= {*schema.features} <= {*FEATURES, "proto"}
    assert (schema.time, schema.benign) == ("ts", ("Normal",))
    assert written.unlabelled > 500
    options = "--model", "majority", "--seeds", 1, "--jobs", 0, "--json"
    status, out, _ = cli("run", "--dataset", "table", "--data", name, *options)
    assert (status, {result["status"] for result in json.loads(out)}) == (0, {"ok"})
    classes = json.loads(cli("audit", "--dataset", "table", "--data", name, "--json")[1])["classes"]
    assert classes == written.classes
