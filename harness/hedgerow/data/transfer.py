"""Two datasets as one table, in which the second supplies the test rows."""

import polars as pl

from hedgerow.contracts import InputError, Schema, Table


def transfer(train: Table, test: Table) -> Table:
    """Keep the numeric features that both have. The protocol then treats the test as fixed."""
    ours, theirs = train.schema, test.schema
    if ours.scaled or theirs.scaled:
        raise InputError("Transfer needs values in original units, and a dataset here is scaled.")
    if None not in (ours.feature_set, theirs.feature_set) and (
        ours.feature_set != theirs.feature_set
    ):
        raise InputError(
            f"Transfer needs one feature set, not {ours.feature_set} and {theirs.feature_set}."
        )
    shared = tuple(name for name in ours.numeric if name in theirs.numeric)
    if not shared:
        raise InputError("The two datasets share no numeric feature, so nothing can transfer.")

    def side(table: Table, *more: pl.Expr) -> pl.LazyFrame:
        label = pl.col(table.schema.label).cast(pl.String).alias(ours.label)
        return table.frame.select(pl.col(shared).cast(pl.Float32, strict=False), label, *more)

    mark = "hedgerow:test"
    order = [pl.col(name) for name in {ours.time, ours.group} if name]
    sides = [side(train, pl.lit(False).alias(mark), *order), side(test, pl.lit(True).alias(mark))]
    schema = Schema(
        label=ours.label,
        benign=ours.benign + theirs.benign,
        numeric=shared,
        time=ours.time,
        group=ours.group,
        test=mark,
        repeats=ours.repeats,
        families=theirs.families | ours.families,
        feature_set=ours.feature_set,
        window=ours.window,
        rules=theirs.rules,
    )
    caveats = (*train.caveats, *(f"Test dataset: {caveat}" for caveat in test.caveats))
    return Table(pl.concat(sides, how="diagonal"), schema, caveats=caveats)
