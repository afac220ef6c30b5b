"""What a board must say in words."""

from collections.abc import Iterator

from hedgerow.data.split import MIN_CLASS_ROWS, ClassSize
from hedgerow.leaderboard.board import MEANINGFUL_MCC, Board, grouped
from hedgerow.leaderboard.figures import several
from hedgerow.results.record import Result

FEW_TEST_ROWS = 30

_METHODS = {"group": "by group", "time": "by time", "hash": "by a hash of each row's content"}


def class_sizes(board: Board) -> list[ClassSize]:
    """With folds, those of the first, but with the test rows of all."""
    folds = [results[0].split.classes for results in _folds(board)]
    return [
        sizes[0].model_copy(update={"test": sum(each.test for each in sizes)})
        for sizes in zip(*folds, strict=True)
    ]


def introduction(board: Board) -> str:
    study, facts = board.study, board.results[0].split
    read, kept = (sum(getattr(each, n) for each in facts.classes) for n in ("read", "kept"))
    tested = sum(each.test for each in class_sizes(board) if each.target is not None)
    how = "The test rows are fixed" if facts.fixed_test else f"Split {_METHODS[facts.method]}"
    return (
        f"{read:,} rows read, {kept:,} kept, {tested:,} tested, with "
        f"{several(len(facts.features), 'feature')}. {how}. "
        f"Protocol version {study.protocol_version}, fingerprint {study.fingerprint[:12]}."
    )


def warnings(board: Board) -> Iterator[str]:
    """What a reader must know before the numbers."""
    if board.data.simulated:
        yield "This traffic is simulated. Its scores say nothing about a real farm."
    yield from board.data.caveats
    if not board.study.repeats_merged:
        facts = [results[0].split for results in _folds(board)]
        seen = sum(each.test_rows_in_train for each in facts)
        tested = sum(c.test for each in facts for c in each.classes if c.target is not None)
        yield (
            f"Repeated rows are kept: {seen / tested:.1%} of test rows ({seen:,} of {tested:,}) "
            "were also in train."
        )
    if board.study.plan.protocol.name == "random":
        yield "The random protocol is for comparing with published figures. Rank by strict."
    most = max((len(entry.seeds) for entry in board.entries), default=0)
    if fewer := [f"{e.label} ({len(e.seeds)})" for e in board.entries if len(e.seeds) < most]:
        yield f"Ranked on fewer than the others' {most} seeds: {', '.join(fewer)}."
    for model, datasets in {
        e.first.model: e.first.plugin.designed_on for e in board.entries
    }.items():
        if datasets:
            head_start = ", which gives it a head start here" * (board.study.dataset in datasets)
            yield f"{model} was designed on validation rows of {', '.join(datasets)}{head_start}."
    if board.nothing_beats_baseline:
        floor = next(entry for entry in board.entries if entry.first.baseline)
        name = f"the baseline, {floor.label}" if floor.mcc else "the majority class"
        yield f"Nothing beats {name}: no model is clearly ahead of it by {MEANINGFUL_MCC} MCC."


def omissions(board: Board) -> Iterator[str]:
    for each in class_sizes(board):
        if each.target is None:
            small = f"it has under {MIN_CLASS_ROWS} rows"
            why = small if each.kept < MIN_CLASS_ROWS else "it is missing from train or test"
            yield f"The class {each.name} is omitted: {why}."
        elif not each.test:
            yield f"The class {each.name} has no test rows, so no score here speaks of it."


def footnotes(board: Board) -> Iterator[str]:
    yield from omissions(board)
    if any(c.target is not None and c.test < FEW_TEST_ROWS for c in class_sizes(board)):
        yield f"A class marked * has under {FEW_TEST_ROWS} test rows, so its scores are rough."
    if any(len(entry.seeds) == 1 for entry in board.entries):
        yield "With one seed, intervals and ties allow for the test rows only, not for training."
    for entry in board.entries:
        if sent := entry.first.submission:
            yield (
                f"{entry.label} was sent by {sent.author} ({sent.licence}, {sent.source} at "
                f"{sent.commit[:12]}). Its figures are those of the maintainer's reproduction."
            )
    for versions in grouped(board.entries, lambda entry: entry.first.plugin.label):
        newest = max(versions, key=lambda entry: entry.first.created)
        if newest.label != newest.first.plugin.label:
            yield f"{newest.label} is the newest of the versions of that model."
    for result in board.disagreements:
        yield f"Runs of {result.plugin.label}, seed {result.seed}, disagree. The newest is shown."
    yield from unranked(board)


def unranked(board: Board) -> Iterator[str]:
    stopped = (result for result in board.results if result.status != "ok")
    for results in grouped(stopped, lambda r: (r.plugin.label, r.status, r.reason)):
        first = results[0]
        if first.status == "skipped":
            yield f"Skipped {first.plugin.label}: {first.reason}"
        else:
            seeds = ", ".join(map(str, sorted({result.seed for result in results})))
            yield f"Failed ({first.status}): {first.plugin.label}, seed {seeds}: {first.reason}"


def _folds(board: Board) -> list[list[Result]]:
    return grouped(sorted(board.results, key=lambda r: r.fold), lambda result: result.fold)
