"""Zeek's logs as they are found: rotated, packed, joined, cut, and labelled."""

import gzip
import json
from datetime import UTC, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from hedgerow.contracts import InputError
from hedgerow.flows import inputs, read_flows

ROWS = [
    {
        "ts": 1_700_000_000.25 + place,
        "uid": f"C{place}",
        "id.orig_h": "10.0.0.9",
        "id.orig_p": 40_000 + place,
        "id.resp_h": "fe80::1",
        "id.resp_p": 1883,
        "proto": "tcp",
        "duration": place / 4 or None,
        "conn_state": "SF",
        "orig_pkts": 10 + place,
    }
    for place in range(6)
]


def tsv(rows):
    header = "#separator \\x09\n#unset_field\t-\n" + "\t".join(["#fields", *rows[0]])
    lines = ["\t".join("-" if v is None else str(v) for v in row.values()) for row in rows]
    return "\n".join([header, *lines, "#close\t2024-01-01\n"])


def jsonl(rows):
    present = ({k: v for k, v in row.items() if v is not None} for row in rows)
    return "".join(json.dumps(row) + "\n" for row in present)


def meter(uids, base=0):
    return tsv([{"uid": f"C{n}", "fwd_pkts_tot": base + n, "bwd_pkts_tot": 1} for n in uids])


@pytest.fixture
def read(tmp_path):
    def run(files, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            data = text.encode()
            (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        notes = []
        return pl.concat(read_flows(tmp_path, notify=notes.append, **options)), " ".join(notes)

    return run


def iso(row):
    return row | {"ts": datetime.fromtimestamp(row["ts"], UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")}


FORMS = {
    "tsv": {"conn.log": tsv(ROWS)},
    "json": {"conn.log": jsonl(ROWS)},
    "json without a last newline": {"conn.json": jsonl(ROWS).strip()},
    "tsv without a last newline": {"a": tsv([r | {"b": 1} for r in ROWS]).split("\n#close")[0]},
    "iso times": {"conn.log": jsonl(map(iso, ROWS))},
    "milliseconds": {"conn.log": jsonl(row | {"ts": int(row["ts"] * 1000)} for row in ROWS)},
    "rotated": {"conn.00.log.gz": tsv(ROWS[:2]), "conn.01.log": jsonl(ROWS[2:])},
    "fields change": {"all": tsv(ROWS[:3]) + tsv([dict(reversed(r.items())) for r in ROWS[3:]])},
    "windows": {"conn.log": "\ufeff" + tsv(ROWS).replace("\n", "\r\n")},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_log_gives_its_rows(read, form, monkeypatch):
    monkeypatch.setattr(inputs, "CHUNK_BYTES", 300)
    flows, notes = read(FORMS[form])
    found = flows.with_columns(pl.col("ts").dt.epoch("ms") / 1000).select(*ROWS[0])
    assert_frame_equal(found, pl.DataFrame(ROWS), check_dtypes=False, check_exact=True)
    assert (notes, flows["label"].null_count()) == ("", 6)


def test_flowmeter_is_joined_by_uid_and_not_by_position(read, monkeypatch):
    monkeypatch.setattr(inputs, "CHUNK_BYTES", 100)
    dns = tsv([{"ts": 1, "query": "a"}])
    files = {"conn.log": tsv(ROWS), "flowmeter.log.gz": meter([5, 9, 1, 0, 4, 2]), "dns.log": dns}
    flows, notes = read(files)
    assert flows["fwd_pkts_tot"].to_list() == [0, 1, 2, None, 4, 5]
    assert flows["pkts_difference"].to_list() == [-1, 0, 1, None, 3, 4]
    assert "no row for 1 of the flows" in notes
    assert "Left out 1 of flowmeter.log's rows" in notes
    assert "dns.log" in notes


def test_runs_that_repeat_uids_neither_mix_nor_multiply(read):
    flows, _ = read(
        {
            "a/conn.log": tsv(ROWS[:2]),
            "a/flowmeter.log": meter([0]),
            "b/conn.log": tsv(ROWS[:2] + ROWS[:1]),
            "b/flowmeter.log": meter([1, 0], 10) + meter([0], 20),
        }
    )
    assert flows["fwd_pkts_tot"].to_list() == [0, None, 10, 11, 20]


def test_labels_come_from_the_log_as_in_iot_23(read):
    ends = [
        "-   benign   -",
        "-   Benign   -",
        "-   Malicious   C&C",
        "-   Malicious   -",
        "-   -   -",
    ]
    rows = [ROWS[0] | {"tunnel_parents   label   detailed-label": end} for end in ends]
    flows, _ = read({"conn.log.labeled": tsv(rows)})
    assert flows["label"].to_list() == ["Benign", "Benign", "C&C", "Malicious", None]


@pytest.mark.parametrize("text", [tsv(ROWS).split("\n#close")[0][:-1], jsonl(ROWS)[:-3]])
def test_a_last_line_that_is_cut_off_is_dropped_and_reported(read, text):
    flows, notes = read({"conn.log": text})
    assert flows["orig_pkts"].to_list() == [10, 11, 12, 13, 14]
    assert "last line" in notes


@pytest.mark.parametrize(
    ("files", "options", "cause"),
    [
        ({"conn.log": tsv(ROWS).replace("C3\t", "")}, {}, "10 tab-separated fields"),
        ({"conn.log": tsv(ROWS).replace("0.75", "0,75")}, {}, "'0,75' under 'duration'"),
        ({"conn.log": jsonl(ROWS) + "oops\n"}, {}, "one JSON object a line"),
        ({"conn.log": jsonl(ROWS).replace("id.orig_h", "src")}, {}, "no 'id.orig_h'"),
        ({"conn.log": tsv(ROWS)}, {"window": 5}, "Drop --window"),
        ({"flowmeter.log": meter([1])}, {}, "conn.log as well"),
        ({"dns.log": tsv([{"ts": 1}])}, {}, "holds no pcap"),
    ],
)
def test_a_log_that_cannot_be_trusted_is_refused_with_its_cause(read, files, options, cause):
    with pytest.raises(InputError, match=cause):
        read(files, **options)


@pytest.mark.parametrize("name", ["conn_tsv.log", "conn_json.log"])
def test_real_logs_give_a_flow_for_each_line(shared, name):
    path = shared(f"zeek/logs/{name}")
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    packets = [json.loads(n)["orig_pkts"] if n[0] == "{" else int(n.split("\t")[15]) for n in lines]
    assert pl.concat(read_flows(path))["orig_pkts"].to_list() == packets
