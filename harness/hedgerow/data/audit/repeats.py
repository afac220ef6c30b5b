"""What repeated rows do to a score: the ceiling that conflicts set, and a random split's leak."""

import polars as pl

from hedgerow.data.audit.findings import Conflicts

_TRAIN_SHARE = 0.7


def conflicts(counts: pl.DataFrame, benign: list[int], total: int) -> Conflicts:
    """`counts` has the `rows` of each `vector` and `label`, for all `total` rows or a sample."""
    rows, counted = pl.col("rows"), int(counts["rows"].sum())

    def best(labels: pl.Expr, *given: str) -> float:
        votes = counts.group_by(*given, labels).agg(rows.sum())
        most = votes.group_by(given).agg(rows.max()) if given else votes.select(rows.max())
        return int(most["rows"].sum()) / counted

    label, side = pl.col("label"), pl.col("label").is_in(benign)
    vectors = counts.group_by("vector").agg(rows.sum(), mixed=label.min() != label.max())
    return Conflicts(
        rows=round(int(vectors.filter("mixed")["rows"].sum()) / counted * total),
        ceiling=best(label, "vector"),
        binary_ceiling=best(side, "vector"),
        majority=best(label),
        binary_majority=best(side),
    )


def random_overlap(counts: pl.DataFrame) -> float:
    """The share of test rows with a copy in training, under the `random` protocol."""
    rows, test = pl.col("rows"), pl.col("test")
    vectors = counts.group_by("vector").agg(rows.sum(), tested=(rows * test).sum())
    if vectors["tested"].sum():
        tested = pl.col("tested")
        share = tested.filter(rows > tested).sum() / tested.sum()
    else:
        share = (rows * (1 - pl.lit(1 - _TRAIN_SHARE) ** (rows - 1))).sum() / rows.sum()
    return float(vectors.select(share).item())
