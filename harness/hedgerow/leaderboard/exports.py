"""Boards as data, and as LaTeX for a paper."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence

from hedgerow.contracts import Frozen
from hedgerow.leaderboard import notes
from hedgerow.leaderboard.board import Board
from hedgerow.leaderboard.document import plain
from hedgerow.leaderboard.figures import count, decimal, several
from hedgerow.leaderboard.threats import Threats
from hedgerow.results.store import study_name

_METRICS = ("accuracy", "kappa", "precision", "recall", "f1", "roc_auc", "pr_auc", "detection_rate")
_METRICS += ("weighted_detection_rate", "false_alarm_rate")  # type: ignore[assignment]
_ROBUSTNESS = ("robustness_score", "worst_case_accuracy")
_TEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_TEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_TEX |= {mark: f"\\{mark}" for mark in "&%$#_{}"}


class Row(Frozen, extra="allow"):
    """One model on one board, with the mean of each metric as a further field."""

    board: str
    fingerprint: str
    protocol_version: int
    rank: int
    model: str
    seeds: int
    settings_tried: int
    mcc: float
    mcc_spread: float | None
    mcc_low: float
    mcc_high: float
    tie_groups: str
    parameters: float | None
    size_bytes: float | None


def rows(boards: Sequence[Board]) -> Iterator[Row]:
    for board in boards:
        attacked = _robustness(board)
        for entry, estimate, ties in zip(board.entries, board.estimates, board.ties, strict=True):
            low, high = estimate.interval()
            yield Row(
                board=board.title,
                fingerprint=board.study.fingerprint,
                protocol_version=board.study.protocol_version,
                rank=board.rank(entry),
                model=entry.label,
                seeds=len(entry.seeds),
                settings_tried=entry.tried,
                mcc=entry.mcc,
                # Sums over resamples differ in their last bits from machine to machine.
                mcc_spread=None if estimate.spread is None else round(estimate.spread, 8),
                mcc_low=round(low, 8),
                mcc_high=round(high, 8),
                tie_groups=ties,
                parameters=entry.mean("parameters"),
                size_bytes=entry.mean("size_bytes"),
                **{metric: entry.test(metric) for metric in _METRICS},
                **attacked.get(entry.label, dict.fromkeys(_ROBUSTNESS)),
            )


def as_json(boards: Sequence[Board]) -> str:
    return json.dumps([row.model_dump() for row in rows(boards)], indent=2) + "\n"


def as_csv(boards: Sequence[Board]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*Row.model_fields, *_METRICS, *_ROBUSTNESS])
    for row in rows(boards):
        writer.writerow(_inert(cell) if isinstance(cell, str) else cell for _, cell in row)
    return text.getvalue()


def as_latex(boards: Sequence[Board]) -> str:
    """A methods paragraph and a table for each board. It needs the booktabs package."""
    parts = [f"{_methods(board)}\n\n{_table(board)}\n" for board in boards if board.entries]
    return "% Needs \\usepackage{booktabs} and references.bib.\n\n" + "\n".join(parts)


def as_bibtex(boards: Sequence[Board]) -> str:
    versions = sorted({result.harness.version for board in boards for result in board.results})
    works = {"hedgerow": ("Hedgerow", f"Benchmarking harness, version {', '.join(versions)}")}
    works |= {_key(b): (b.study.dataset, b.data.citation) for b in boards if b.data.citation}
    return "\n".join(
        f"@misc{{{key},\n  key = {{{key}}},\n  title = {{{{{_tex(title)}}}}},\n"
        f"  note = {{{_tex(note)}}}\n}}\n"
        for key, (title, note) in works.items()
    )


def _robustness(board: Board) -> dict[str, dict[str, float | None]]:
    threats = Threats.of(board)
    return {
        each.entry.label: dict(
            zip(_ROBUSTNESS, (each.score(threats.shared), each.worst(threats.shared)), strict=True)
        )
        for each in threats.records
    }


def _methods(board: Board) -> str:
    study = board.study
    cite = f"~\\cite{{{_key(board)}}}" if board.data.citation else ""
    seeds = sorted({len(entry.seeds) for entry in board.entries})
    runs = several(seeds[-1], "seed") if len(seeds) == 1 else f"{seeds[0]} to {seeds[-1]} seeds"
    sentences = [
        "Rows with equal features were merged before the split." * study.repeats_merged,
        notes.introduction(board),
        "Preprocessing, early stopping, thresholds and settings were chosen on training and "
        f"validation rows only. Each score is a mean over {runs}. The 95% intervals resample the "
        "test rows and allow for the seeds. Models that share a letter cannot be told apart by "
        "paired tests with Holm's correction.",
        *notes.warnings(board),
        *notes.omissions(board),
    ]
    return (
        f"Table~\\ref{{tab:{study_name(study)}}} compares detectors on {_tex(board.title)}{cite}, "
        f"scored with Hedgerow~\\cite{{hedgerow}}. {_tex(' '.join(filter(None, sentences)))}"
    )


def _table(board: Board) -> str:
    lines = []
    for entry, estimate, ties in zip(board.entries, board.estimates, board.ties, strict=True):
        low, high = (decimal(end, 3) for end in estimate.interval())
        figures = [decimal(entry.test(metric), 3) for metric in ("mcc", "accuracy", "kappa")]
        mcc, accuracy, kappa = (f"${figure}$" for figure in figures)
        cells = [_tex(entry.label), mcc, f"$[{low}, {high}]$", _tex(ties), accuracy, kappa]
        lines.append(" & ".join([*cells, count(entry.mean("parameters"))]) + r" \\")
    return "\n".join(
        [
            r"\begin{table}[ht]",
            r"\centering",
            f"\\caption{{{_tex(board.title)}.}}",
            f"\\label{{tab:{study_name(board.study)}}}",
            r"\begin{tabular}{lrclrrr}",
            r"\toprule",
            r"Model & MCC & 95\% interval & Ties & Accuracy & Kappa & Parameters \\",
            r"\midrule",
            *lines,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def _key(board: Board) -> str:
    return "data-" + re.sub(r"[^A-Za-z0-9]", "-", board.study.dataset)


def _tex(text: str) -> str:
    return "".join(_TEX.get(mark, mark) for mark in plain(text))


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula."""
    text = plain(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
