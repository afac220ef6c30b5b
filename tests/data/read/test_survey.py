import numpy as np
import polars as pl
import pytest

from hedgerow.data.read import find_files, lines, survey


def test_a_columns_values_are_counted_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 50_000)
    place = np.random.default_rng(0).permutation(20_000)
    columns = {"few": place % 3, "many": place % 4000, "unique": place / 2}
    pl.DataFrame(columns | {"label": place % 3 > 0}).write_csv(tmp_path / "flows.csv")
    few, many, unique = survey(find_files(tmp_path), "label").columns

    assert (few.distinct, many.distinct) == (3, 4000)
    assert unique.distinct == pytest.approx(20_000, rel=0.05)
    assert sorted(pair for counts in few.by_label for pair in counts.items()) == [
        ("false", 6667),
        ("true", 6666),
        ("true", 6667),
    ]
    assert (many.whole, unique.whole, unique.low, unique.high) == (True, False, 0, 9999.5)
