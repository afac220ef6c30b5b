"""The same rows, however they are saved, give the same values."""

import bz2
import gzip
import lzma
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgerow.contracts import InputError
from hedgerow.data.read import find_files, lines, read

CLEAN = "size,rate,proto,label\n10,0.5,tcp,ok\n2000,1.25,udp,flood\n30,-7,tcp,flood\n"
ROWS = [("ok", "tcp", 10, 0.5), ("flood", "udp", 2000, 1.25), ("flood", "tcp", 30, -7)]


def load(path, **options):
    wanted = {"label": "label", "numbers": ["size", "rate"], "text": ["proto"]}
    return read(find_files(path), **wanted | options)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="flows.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def rows(path, **options):
    return load(path, **options).frame.collect().rows()


SAVED_AS = {
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR alone": CLEAN.replace("\n", "\r"),
    "CR twice": CLEAN.replace("\n", "\r\r\n"),
    "no last newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "padding": CLEAN.replace(",", " , "),
    "header in capitals": CLEAN.replace("size,rate,proto,label", "SIZE, Rate,PROTO ,Label"),
    "a title": "Flows of March, barn 2\n\n" + CLEAN,
    "a padded title": "Flows,,,\n,,,\n" + CLEAN,
    "a separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("ok\n", "ok\n,,,\n\n  \n") + "\n\n",
    "a separator after each line": CLEAN.replace("\n", ",\n"),
    "a separator after each row": CLEAN.replace("\n", ",\n").replace("label,", "label"),
    "all quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "a space before quotes": '"' + CLEAN.strip().replace(",", '", "').replace("\n", '"\n"') + '"',
    "a typeset minus": CLEAN.replace("-", "\u2212"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_spreadsheets_save_them_give_the_clean_rows(saved, form):
    assert rows(saved(SAVED_AS[form])) == ROWS


@pytest.mark.parametrize(
    ("name", "pack"), [("a.csv.gz", gzip), ("a.CSV.BZ2", bz2), ("a.txt.xz", lzma)]
)
def test_compressed_files_are_read(saved, name, pack):
    assert rows(saved(pack.compress(CLEAN.encode()), name).parent) == ROWS


def test_litter_in_a_zip_is_ignored(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("data/flows", CLEAN)
        for litter in ("__MACOSX/data/._flows.csv", "data/.~lock.flows.csv#", "data/~$flows.csv"):
            archive.writestr(litter, b"\0\5\x16\7")
    found = load(tmp_path / "all.zip")
    assert (found.frame.collect().rows(), found.reading.dropped) == (ROWS, ())


def test_a_zip_beside_its_unpacked_copy_counts_once(saved, tmp_path):
    saved(CLEAN)
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive, archive.open("x.parquet", "w") as f:
        pl.read_csv(CLEAN.encode()).reverse().write_parquet(f)
    found = load(tmp_path)
    assert found.rows == 3
    assert found.reading.dropped == (
        "Passed over flows.csv: it holds the same rows as all.zip/x.parquet.",
    )


def test_files_with_equal_labels_and_other_values_both_count(saved, tmp_path):
    saved(CLEAN, "a.csv")
    saved(CLEAN.replace("2000", "2001"), "b [1].csv")
    assert load(tmp_path).labels == {"flood": 4, "ok": 2}


def test_a_codebook_is_passed_over_but_rows_without_a_header_are_not(saved, tmp_path):
    saved(CLEAN)
    saved("name,meaning\nsize,bytes\n", "codebook.csv")
    saved("Nothing to see.\n", "README.txt")
    assert len(load(tmp_path).reading.dropped) == 2
    saved("1,2,tcp,ok\n3,4,udp,ok\n", "more.csv")
    with pytest.raises(InputError, match=r"more\.csv has no column 'label'"):
        load(tmp_path)


def test_repeated_headers_and_empty_rows_are_dropped_and_counted(saved):
    found = load(saved(CLEAN + ",,,\n,,,\n\ufeff" + CLEAN))
    assert found.frame.collect().rows() == ROWS * 2
    assert found.reading.dropped == (
        "Dropped 2 empty rows in flows.csv.",
        "Dropped 1 repeated header in flows.csv.",
    )


@pytest.mark.parametrize("end", ["40,0.", "40,0.5,tcp,flo", '40,0.5,tcp,"port sc'])
def test_a_cut_off_last_line_is_dropped_and_reported(saved, end):
    found = load(saved(CLEAN + end))
    assert found.frame.collect().rows() == ROWS
    assert found.reading.dropped == ("Dropped 1 cut-off last line in flows.csv.",)


def test_a_whole_word_is_not_taken_for_a_cut_off_one(saved):
    assert load(saved(CLEAN.replace("flood", "DoS Hulk") + "1,1,tcp,DoS")).labels["DoS"] == 1


def test_bad_cells_are_missing_and_counted_and_the_row_stays(saved):
    bad = ["Infinity", "inf", "-inf", "NaN", "", "-", "1e39", "0.0.0.0", "#DIV/0!"]
    found = load(saved("size,rate,proto,label\n" + "".join(f"{c},1,tcp,ok\n" for c in bad)))
    assert found.frame.collect()["size"].to_list() == [None] * len(bad)
    assert found.reading.bad_cells == {"size": len(bad)}


def test_late_fractions_and_huge_numbers_are_read(saved):
    cells = ["0"] * 100 + ["0.5", "-2.1e11", "18446744073709551000", "3e38", "3e38"]
    path = saved("size,rate,proto,label\n" + "".join(f"{c},1,tcp,ok\n" for c in cells))
    assert [row[2] for row in rows(path)] == [np.float32(cell) for cell in cells]


@given(st.lists(st.floats(-1e38, 1e38), min_size=1, max_size=20))
def test_text_and_parquet_round_to_the_same_float32(tmp_path_factory, values):
    # Halfway between two float32s is where one rounding and two part ways.
    values = [*values, 1 + 2**-24, 1 + 3 * 2**-24]
    folder = tmp_path_factory.mktemp("formats")
    frame = pl.DataFrame({"size": values}).with_columns(rate=1, proto=6, label=0)
    frame.write_csv(folder / "a.csv")
    frame.write_parquet(folder / "a.parquet")
    expected = [("0", "6", np.float32(value), 1) for value in values]
    assert rows(folder / "a.csv") == rows(folder / "a.parquet") == expected


@given(st.integers(7, 90))
def test_where_blocks_end_changes_nothing(tmp_path_factory, size):
    path = tmp_path_factory.mktemp("blocks") / "flows.csv"
    odd = f'{size},-,"a ""b""\nc, d",ok\r\n'
    path.write_text("\ufeffTitle\n" + CLEAN + odd + CLEAN + "\n5,", encoding="utf-8", newline="")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "BLOCK_BYTES", size)
        assert rows(path) == [*ROWS, ("ok", 'a "b"\nc, d', size, None), *ROWS]


@pytest.mark.parametrize(
    ("cell", "value"),
    [("0.5", 0.5), ("1e3", 1000), ("7.0", 7), ("+7", 7), ("4294967296", 2**32), ("inf", None)],
)
def test_a_column_may_stop_being_whole_numbers_in_any_block(saved, monkeypatch, cell, value):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 64)
    whole = "16777217,2,tcp,ok\n" * 20
    found = rows(saved(f"size,rate,proto,label\n{whole}{cell},2,tcp,ok\n{whole}"))
    assert [row[2] for row in found] == [2**24] * 20 + [value] + [2**24] * 20


def test_a_tightly_packed_start_is_no_reason_to_refuse_a_file(saved, monkeypatch):
    monkeypatch.setattr("hedgerow.data.read.limits.ANY_RATIO", 10**5)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 2**20)
    varied = "".join(f"{n},1,a,b\n" for n in np.random.default_rng(0).integers(10**9, size=20_000))
    content = CLEAN + "1,1,a,b\n" * 10**6 + varied
    assert load(saved(lzma.compress(content.encode(), preset=1), "a.csv.xz")).rows == 1_020_003


def test_names_that_look_like_patterns_are_only_names(saved):
    path = saved("*,^a.*$,^t$,label\n1, 2 , x ,ok\ninf,4,y,ok\n")
    found = rows(path, numbers=["[*]", "[^a.*$]"], text=["[^t$]"])
    assert found == [("ok", "x", 1, 2), ("ok", "y", None, 4)]


@pytest.mark.parametrize(
    "time",
    [
        "2024-03-31 17:05:09",
        "2024-03-31T19:35:09+02:30",
        "2024/03/31 17:05:09.000Z",
        "31/3/2024 5:05:09 PM",
        "31.03.2024 17:05:09",
        "31-Mar-24  17:05:09",
        '"March 31, 2024 17:05:09"',
        "1711904709",
    ],
)
def test_times_are_exact_seconds_in_any_form(saved, time):
    path = saved(f"when,label\n{time},ok\n")
    assert rows(path, numbers=[], text=[], time=["when"]) == [("ok", 1_711_904_709)]


REFUSED = {
    "is empty": "",
    "header but no rows": "size,rate,proto,label\n",
    "web page": "<!DOCTYPE html><html>Sign in</html>",
    "Git LFS": "version https://git-lfs.github.com/spec/v1\n",
    "UTF-16": CLEAN.encode("utf-16"),
    "not a table": "some\nwords\n",
    "Line 3 of flows.csv has 3 cells": CLEAN.replace("1.25,", ""),
    "Line 3 of flows.csv has 5 cells": CLEAN.replace("1.25", "1,25"),
    "never closes": CLEAN.replace("udp,flood", 'udp,"flood'),
    "'2,000'.*thousands": CLEAN.replace("2000", '"2,000"'),
    "decimal mark": CLEAN.replace(",", ";").replace(".", ",").replace("2000", "2.000"),
    r"'\(7\)'.*minus": CLEAN.replace("-7", "(7)"),
    "another order": CLEAN + "rate,size,proto,label\n1,2,tcp,ok\n",
    "Did you mean 'lable'": CLEAN.replace("label", "lable"),
    "no column 'rate'": CLEAN.replace("rate", "speed"),
    "Cannot read flows.csv": b"PAR1 and then nothing",
    "5,001 columns": ",".join(f"c{i}" for i in range(5001)) + "\n",
    "line of over 1,048,576": CLEAN + "x" * 2**20 + ",1,1,1\n",
    "limit for classes": CLEAN + "".join(f"1,1,tcp,c{i}\n" for i in range(1000)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_read_is_refused_with_its_cause(saved, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load(saved(REFUSED[cause]))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip"])
def test_a_cut_short_archive_is_refused(saved, name):
    with pytest.raises(InputError, match=f"Cannot read {name}"):
        load(saved(gzip.compress(CLEAN.encode())[:30], name))


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip"])
def test_a_file_that_unpacks_past_the_limit_is_refused(saved, tmp_path, monkeypatch, name):
    monkeypatch.setattr("hedgerow.data.read.limits.ANY_RATIO", 10**6)
    content = CLEAN.encode() + b"1,1,a,b\n" * 10**6
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", content)
    saved(gzip.compress(content), "a.csv.gz")
    with pytest.raises(InputError, match="unpacks to over 500 times"):
        load(tmp_path / name)
