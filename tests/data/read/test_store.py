import os

import pytest

from hedgerow.data.read import find_files, read, store


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HEDGEROW_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "tables"


@pytest.fixture
def flows(tmp_path):
    (tmp_path / "a.csv").write_text("x,y,label\n1,2,ok\n")
    return tmp_path / "a.csv"


def values(path, column="x"):
    return read(find_files(path), label="label", numbers=[column]).frame.collect().rows()


def test_equal_content_shares_an_entry_under_any_name(cache, flows):
    values(flows)
    [part] = cache.glob("*/*.parquet")
    written = part.stat().st_mtime_ns
    assert values(flows.rename(flows.with_name("b.csv"))) == [("ok", 1)]
    assert [each.stat().st_mtime_ns for each in cache.glob("*/*.parquet")] == [written]


def test_other_options_or_another_reader_get_another_entry(cache, flows, monkeypatch):
    assert (values(flows), values(flows, "y")) == ([("ok", 1)], [("ok", 2)])
    monkeypatch.setattr(store, "_version", lambda: "edited")
    values(flows)
    assert len(list(cache.iterdir())) == 3


@pytest.mark.parametrize("large", [False, True])
def test_an_edit_that_keeps_the_size_and_date_is_noticed(cache, flows, monkeypatch, large):
    if large:
        monkeypatch.setattr(store, "_SMALL", 0)
        monkeypatch.setattr(store, "_SETTLED_NS", 0)
    values(flows)
    before = flows.stat()
    flows.write_text("x,y,label\n7,2,ok\n")
    os.utime(flows, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert values(flows) == [("ok", 7)]


def test_a_change_in_any_stretch_changes_the_checksum(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_STRETCH", 2**18)
    found = set()
    for place in (0, 2**18 - 1, 2**18, 2**19 + 9):
        (tmp_path / "a").write_bytes(bytes(place) + b"\1" + bytes(2**19 + 9 - place))
        found.add(store.checksum(tmp_path / "a"))
    assert len(found) == 4


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("*.parquet", lambda path: path.unlink()),
        ("*.parquet", lambda path: path.write_bytes(path.read_bytes().replace(b"ok", b"no"))),
        ("*.json", lambda path: path.write_text("{")),
        ("*.json", lambda path: path.write_text(path.read_text().replace('"ok": 1', '"ok": 9'))),
    ],
)
def test_a_damaged_entry_is_rebuilt(cache, flows, file, damage):
    values(flows)
    damage(next(cache.glob(f"*/{file}")))
    found = read(find_files(flows), label="label", numbers=["x"])
    assert (found.frame.collect().rows(), found.labels) == ([("ok", 1)], {"ok": 1})
