import gzip
import zipfile
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from hedgerow.contracts import InputError
from hedgerow.data.protocol import TEST, Plan, Protocol, assign
from hedgerow.data.sample import draw
from hedgerow_datasets.table import OwnTable

N = 300
RANDOM = np.random.default_rng(0)
KIND = np.arange(N) % 3
FLOWS = pl.DataFrame(
    {
        "size": RANDOM.integers(40, 1500, N),
        "Rate": np.where(np.arange(N) < 200, 0, RANDOM.random(N)),
        "proto": RANDOM.choice(["tcp", "udp", "icmp"], N),
        "label": np.array(["Benign", "Scan", "Flood"])[KIND],
    }
)
TIMES = [datetime(2024, 3, 1) + timedelta(hours=2 * int(n)) for n in RANDOM.permutation(N)]


@pytest.fixture
def load(tmp_path):
    def saved_and_loaded(frame=FLOWS, **options):
        frame.write_csv(tmp_path / "flows.csv", include_header=options.get("label") != "9")
        return OwnTable(**options).load(tmp_path / "flows.csv")

    return saved_and_loaded


def plus(name, values):
    return FLOWS.with_columns(pl.Series(name, values))


def test_any_format_order_or_division_gives_the_same_rows_and_split(tmp_path):
    rows = plus("seen", TIMES).with_columns(
        ack=pl.col("size") > 700,
        nothing=np.full(N, np.nan),
        late=pl.Series(["1"] * 100 + ["a", "b"] * 100),
    )
    text = rows.fill_nan(None).write_csv()
    (tmp_path / "a.csv").write_text(text)
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(text.encode()))
    rows.write_parquet(tmp_path / "c.parquet")
    rows.sample(N, shuffle=True, seed=1)[rows.columns[::-1]].write_csv(tmp_path / "d.csv")
    rows.rename(str.upper).with_row_index("id").write_csv(
        tmp_path / "e.csv", separator=";", decimal_comma=True, include_bom=True
    )
    with zipfile.ZipFile(tmp_path / "f.zip", "w") as archive:
        archive.writestr("1.tsv", rows[:70].write_csv(separator="\t"))
        with archive.open("more/2.parquet", "w") as file:
            rows[70:][rows.columns[::-1]].write_parquet(file)
    first, *others = (Protocol().sample(OwnTable().load(p)) for p in sorted(tmp_path.iterdir()))
    assert first.schema.features == ("ack", "Rate", "size", "late", "proto")
    assert len(others) == 5
    for other in others:
        assert (other.fingerprint, other.x.tobytes()) == (first.fingerprint, first.x.tobytes())
        assert (assign(other, Plan()) == assign(first, Plan())).all()


NOISE = RANDOM.integers(0, 60_000, N)
LEAKS = {
    "Src IP": (NOISE, "an address"),
    "peer": ([f"10.0.0.{n % 5}" for n in NOISE], "an address"),
    "station": ([f"aa:bb:cc:00:11:0{n % 5}" for n in NOISE], "an address"),
    "tcp.dstport": (NOISE, "a port"),
    "id.resp_p": (NOISE, "a port"),
    "sessionID": (NOISE, "an id"),
    "token": ([f"C{n}x" for n in NOISE], "an id or free text"),
    "n": (np.arange(N) + 5000, "a row number"),
    "seen": (TIMES, "a time"),
    "t0": (1.7e12 + NOISE, "a time"),
    "hour": (NOISE % 24, "part of a time"),
    "y": (KIND > 0, "a copy of the label"),
    "code": (KIND * 7.5, "a copy of the label"),
    "nearly": ([1, *(KIND[1:] > 0).astype(int)], "a copy of the label"),
    "finer": (np.where(KIND > 0, np.array(list("abcde"))[NOISE % 5], ""), "a copy of the label"),
    "finer_code": (np.where(KIND > 0, NOISE % 4, 4), "a copy of the label"),
    "attack_cat": (NOISE % 3, "a copy of the label"),
    "blank": (["-"] * N, "empty"),
}


@pytest.mark.parametrize("name", LEAKS)
def test_leaks_are_found_and_left_out(load, name):
    values, reason = LEAKS[name]
    schema = load(plus(name, values)).schema
    assert (schema.features, schema.excluded) == (("Rate", "size", "proto"), {name: reason})


def test_honest_features_with_suspect_names_or_values_stay(load):
    names = ["src_ip_bytes", "dst_host_count", "same_src_port_rate", "ip.ttl", "idle_time", "valid"]
    honest = dict.fromkeys([*names, "uv_index", "support"], NOISE % 200)
    honest |= {"duration": NOISE * 99_991, "separating": 1000 * KIND + NOISE % 9}
    assert load(FLOWS.with_columns(**honest)).schema.excluded == {}


def test_keep_restores_a_column_and_marks_the_board(load):
    table = load(plus("dst_port", NOISE), keep=[" DST_PORT"], drop=["rate"])
    assert table.schema.features == ("dst_port", "size", "proto")
    assert table.caveats == ("'dst_port' was kept as a feature: a port.",)


@pytest.mark.parametrize(
    "columns",
    [
        {"seen": TIMES},
        # These differ by less than a float32 can tell.
        {"ts": [1.7e9 + (time - min(TIMES)).total_seconds() / 1e6 for time in TIMES]},
        {"when": [f"{time:%m/%d/%Y %I:%M %p}" for time in TIMES]},
        {"day": [f"{time:%d/%m/%Y}" for time in TIMES], "at": [f"{time:%X}" for time in TIMES]},
    ],
)
def test_a_time_that_is_found_decides_the_split(load, columns):
    table = load(FLOWS.with_columns(*(pl.Series(*column) for column in columns.items())))
    sample = draw(table, merge=False)
    tested = sample.x[assign(sample, Plan()) == TEST, 1]
    latest = plus("time", TIMES).sort("time").group_by("label").tail(20)
    assert sorted(tested) == sorted(latest["size"])


def test_dates_whose_order_is_ambiguous_need_the_option(load):
    rows = plus("date", ["01/02/2024", "02/01/2024"] * (N // 2))
    with pytest.raises(InputError, match="dates=day_first or dates=month_first"):
        load(rows)
    first, second = load(rows, dates="month_first").frame.collect()["date"][:2]
    assert second - first == 30 * 86_400


def test_group_ids_stay_exact(load):
    table = load(plus("Node", 2**60 + NOISE % 10), group="node")
    assert "Node" not in table.schema.features
    assert draw(table, merge=False).keys["group"].n_unique() == 10


@pytest.mark.parametrize(
    "labels", [["0", "1", "0.0", "1.0"], ["BENIGN", "dos", " benign ", "DoS"], ["False", "true"]]
)
def test_spellings_of_a_label_are_one_class_and_benign_is_found(load, labels):
    table = load(plus("label", labels * (N // len(labels))))
    classes = draw(table, merge=False).classes
    assert [(each.benign, each.read) for each in classes] == [(True, N // 2), (False, N // 2)]


def test_named_benign_classes_match_in_any_case(load):
    assert load(label=" LABEL", benign=["scan ", "FLOOD"]).schema.benign == ("Flood", "Scan")


@pytest.mark.parametrize("benign", [[], ["Benign"]])
def test_a_table_of_attacks_only_loads_and_says_so(load, benign):
    table = load(FLOWS.filter(KIND > 0), benign=benign)
    assert (table.schema.benign, table.caveats[0][:25]) == ((), "No class counts as benign")


def test_zero_among_several_codes_is_not_taken_for_benign(load):
    assert load(plus("label", KIND)).schema.benign == ()


def test_almost_no_distinct_rows_is_refused_until_repeats_are_kept(load):
    rows = FLOWS.select("proto", "label")
    with pytest.raises(InputError, match="repeats=keep"):
        Protocol().sample(load(rows))
    assert len(Protocol().sample(load(rows, repeats="keep")).x) == N


def test_a_file_with_no_header_needs_only_the_labels_place(load):
    padding = {f"x{i}": NOISE % 50 for i in range(5)}
    rows = FLOWS.select(pl.exclude("label"), **padding, label="label", score=NOISE % 21)
    table = load(rows, label="9", drop=["1"])
    assert table.frame.collect().height == N
    assert table.schema.excluded == {
        "column_01": "named in drop=",
        "column_10": "stands after the label",
    }


def test_a_test_file_in_the_folder_is_not_trained_on_and_decides_no_role(tmp_path):
    FLOWS[:100].write_csv(tmp_path / "a.csv")
    FLOWS[100:].with_columns(size=pl.lit("big")).write_csv(tmp_path / "b.csv")
    table = OwnTable(test=tmp_path / "b.csv").load(tmp_path)
    assert table.frame.collect()[table.schema.test].to_list() == [False] * 100 + [True] * 200
    assert table.reading.bad_cells == {"size": 200}


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (FLOWS, {"benign": ["Bengin"]}, "Did you mean 'Benign'"),
        (FLOWS, {"benign": ["normal"]}, "No row has the benign class 'normal'"),
        (FLOWS, {"label": "lable"}, "Did you mean 'label'"),
        (FLOWS, {"drop": ["sise"]}, "Did you mean 'size'"),
        (FLOWS, {"keep": ["Label"]}, "is the label"),
        (FLOWS, {"keep": ["size"], "drop": ["size"]}, "both drop= and keep="),
        (FLOWS, {"time": ["proto"]}, "are not times"),
        (FLOWS, {"test": "nowhere.csv"}, "does not exist"),
        (FLOWS, {"drop": ["size", "rate", "proto"]}, "No feature is left"),
        (FLOWS.rename({"label": "outcome"}), {}, "add label=NAME"),
        (plus("timestamp", [f"week {n}" for n in NOISE]), {}, "form that cannot be read"),
        (plus("weight", [f"{n} kg" for n in NOISE]), {}, "numbers with units"),
        (plus("bytes", [f"{n + 1000:,}.5" for n in NOISE]), {}, "thousands separators"),
        (plus("label", ["b\ufffdnin", "dos"] * (N // 2)), {}, "not UTF-8"),
    ],
)
def test_slips_are_refused_with_their_cause(load, rows, options, cause):
    with pytest.raises(InputError, match=cause):
        load(rows, **options)
