"""The tables of one board."""

from collections.abc import Iterator

from hedgerow.evaluation.metrics import FALSE_ALARM_TARGETS, mean
from hedgerow.leaderboard.board import Board, Entry, grouped
from hedgerow.leaderboard.charts import MOST_MODELS
from hedgerow.leaderboard.document import Block, Grid, Heading
from hedgerow.leaderboard.figures import MISSING, count, decimal, percent, signed, size
from hedgerow.leaderboard.notes import FEW_TEST_ROWS, class_sizes


def ranking(board: Board) -> Iterator[Block]:
    header = ["#", "Model", "MCC", "95% interval", "Ties", "Accuracy", "Kappa", "Macro recall"]
    header += ["Worst class", "Weighted detection", "Seeds"]
    rows = []
    for entry, estimate, ties in zip(board.entries, board.estimates, board.ties, strict=True):
        spread = "" if estimate.spread is None else f" ± {decimal(estimate.spread)}"
        worst = min(entry.recalls, key=entry.recalls.__getitem__)
        rows.append(
            [
                str(board.rank(entry)),
                entry.label,
                decimal(entry.mcc) + spread,
                " to ".join(decimal(end, 3) for end in estimate.interval()),
                ties,
                *(decimal(entry.test(metric)) for metric in ("accuracy", "kappa", "recall")),
                f"{entry.recalls[worst]:.2f} {worst}",
                percent(entry.test("weighted_detection_rate")),
                str(len(entry.seeds)),
            ]
        )
    if board.grids:
        header.append("Settings tried")
        for row, entry in zip(rows, board.entries, strict=True):
            row.append(str(entry.tried))
    yield Grid(header, rows)


def detection(board: Board) -> Iterator[Block]:
    header = ["Model", "Macro F1", "ROC-AUC", "PR-AUC", "Detection", "False alarms"]
    header += [f"At {100 * target:g}% false alarms" for target in FALSE_ALARM_TARGETS]
    rows = [
        [
            entry.label,
            *(decimal(entry.test(metric)) for metric in ("f1", "roc_auc", "pr_auc")),
            *(percent(entry.test(metric)) for metric in ("detection_rate", "false_alarm_rate")),
            *(_operating_point(entry, target) for target in FALSE_ALARM_TARGETS),
            signed(entry.mcc - entry.validation_mcc),
        ]
        for entry in board.entries
    ]
    yield Heading("Detection", 3)
    yield Grid([*header, "MCC less validation"], rows)


def costs(board: Board) -> Iterator[Block]:
    """A table for each hardware profile, since times on two machines say nothing of the models."""
    header = ["Model", "Parameters", "Size", "Training (s)", "Cores", "p50 (µs)", "p99 (µs)"]
    timed = [
        Entry(entry.label, tuple(results))
        for entry in board.entries
        for results in grouped(entry.results, lambda result: result.hardware)
    ]
    for entries in grouped(timed, lambda entry: entry.first.hardware):
        rows = [
            [
                entry.label,
                count(entry.mean("parameters")),
                size(entry.mean("size_bytes")),
                decimal(entry.mean("training.seconds"), 1),
                f"{entry.mean('training.cores'):.2g}",
                count(entry.mean("latency.p50_us")),
                count(entry.mean("latency.p99_us")),
            ]
            for entry in entries
        ]
        yield Heading(f"Cost on {entries[0].first.hardware}", 3)
        yield Grid(header, rows)
        yield from _energy(entries)


def _energy(entries: list[Entry]) -> Iterator[Block]:
    rows = []
    for entry in entries:
        for used in [result.energy for result in entry.results if result.energy][:1]:
            parts = used.training, used.thousand_predictions
            figures = (f"{value:.2e}" for part in parts for value in (part.kwh, part.co2_g))
            rows.append([entry.label, *figures, used.method, used.grid])
    if rows:
        header = ["Training (kWh)", "CO2 (g)", "1,000 predictions (kWh)", "CO2 (g)"]
        yield Grid(["Model", *header, "Energy is", "Grid"], rows)


def own_figures(board: Board) -> Iterator[Block]:
    names = sorted({name for entry in board.entries for name in entry.first.figures})
    rows = [
        [entry.label]
        + [
            MISSING if value is None else f"{value:.4g}"
            for value in (mean(r.figures.get(name) for r in entry.results) for name in names)
        ]
        for entry in board.entries
        if entry.first.figures
    ]
    if rows:
        yield Heading("The detectors' own figures", 3)
        yield Grid(["Model", *(name.replace("_", " ").capitalize() for name in names)], rows)


def classes(board: Board) -> Iterator[Block]:
    """Class sizes, beside each model's F1 or, in the binary task, its share of right answers."""
    binary = board.study.task == "binary"
    entries = [entry for entry in board.entries[:MOST_MODELS] if not entry.first.baseline]
    scores = [entry.recalls if binary else _f1(entry) for entry in entries]
    short = sum(len(entry.label) for entry in entries) <= 90
    names = [e.label if short else f"#{board.entries.index(e) + 1}" for e in entries]
    rows = [
        [
            each.name + (" (benign)" if each.benign else ""),
            *map(count, (each.read, each.kept, each.train, each.validation)),
            "omitted"
            if each.target is None
            else count(each.test) + "*" * (each.test < FEW_TEST_ROWS),
            *(decimal(score.get(each.name), 3) for score in scores),
        ]
        for each in class_sizes(board)
    ]
    yield Heading(f"Classes, with each model's {'recall' if binary else 'F1'}", 3)
    yield Grid(["Class", "Read", "Kept", "Train", "Validation", "Test", *names], rows)


def grids(board: Board) -> Iterator[Block]:
    """Test scores of the settings that lost are not shown, so that nobody can choose by them."""
    rows = [
        [e.label, decimal(e.validation_mcc), str(len(e.seeds)), "chosen" if e is grid[0] else ""]
        for grid in board.grids
        for e in grid
    ]
    if rows:
        yield Heading("Settings tried", 3)
        yield Grid(["Setting", "Validation MCC", "Seeds", ""], rows)


def _operating_point(entry: Entry, target: float) -> str:
    points = [p for r in entry.results for p in r.operating_points if p.target == target]
    if len(points) < len(entry.results):
        return MISSING
    detected = percent(mean(point.detection_rate for point in points))
    return f"{detected} ({percent(mean(point.false_alarm_rate for point in points))})"


def _f1(entry: Entry) -> dict[str, float | None]:
    found = (each for result in entry.results if result.metrics for each in result.metrics.classes)
    return {runs[0].name: mean(c.f1 for c in runs) for runs in grouped(found, lambda c: c.name)}
