"""Numbered releases of the boards. Once cut, a release is never written to again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from hedgerow.contracts import Frozen, InputError
from hedgerow.data.cache import file_digest, staged, write_text
from hedgerow.evaluation.consistency import inconsistency
from hedgerow.leaderboard import document, tables
from hedgerow.leaderboard.board import Board, boards
from hedgerow.leaderboard.document import Block, Grid, Heading, Notes
from hedgerow.leaderboard.figures import decimal, several
from hedgerow.leaderboard.report import Report
from hedgerow.results import others, store
from hedgerow.results.others import Other
from hedgerow.results.record import Result
from hedgerow.results.study import Setting, Study

M = TypeVar("M", bound=BaseModel)

MANIFEST = "release.json"
ERRATA = "errata.json"

_LOCAL_PATH = re.compile(r"(?<![\w:/.])(?:~?/|[A-Za-z]:\\)(?:[^/\\,=]+[/\\])+")


class Manifest(Frozen):
    format: Literal[1] = 1
    files: dict[str, str]
    """The SHA-256 of every other file of the release."""


class Erratum(Frozen):
    release: int
    board: str
    model: str
    reason: str
    study: Study
    settings: tuple[Setting, ...]
    """No later release takes a result of this code with these options."""

    def covers(self, study: Study | None, plugin: Setting | None) -> bool:
        withdrawn = {(each.label, each.source) for each in self.settings}
        return (
            study == self.study
            and plugin is not None
            and (plugin.label, plugin.source) in withdrawn
        )


class Errata(Frozen):
    format: Literal[1] = 1
    errata: tuple[Erratum, ...] = ()


@dataclass(frozen=True)
class Release:
    number: int
    folder: Path

    @cached_property
    def results(self) -> list[Result]:
        return store.load_all([self.folder / "results"])

    @cached_property
    def others(self) -> list[Other]:
        return others.load_all([self.folder / "results"])

    @cached_property
    def boards(self) -> list[Board]:
        return boards(self.results)

    def faults(self) -> Iterator[str]:
        """Where it was altered, or its Markdown and its results disagree."""
        listed, found = store.read(Manifest, self.folder / MANIFEST).files, _digests(self.folder)
        for name in sorted(listed.keys() | found.keys()):
            if listed.get(name) != found.get(name):
                yield f"{name} is not as it was published"
        for result in self.results:
            if fault := inconsistency(result):
                yield f"{result.plugin.label}, seed {result.seed}: {fault}"
        readme = self.folder / "README.md"
        page = readme.read_text(encoding="utf-8") if readme.exists() else ""
        for board in self.boards:
            if board.entries and not board.study.plan.holdout and not _shows(page, board):
                yield f"README.md and the results disagree on {board.title}"


@dataclass(frozen=True)
class Shelf:
    """The folder of releases, with its index and errata."""

    folder: Path

    def releases(self) -> list[Release]:
        names = (re.fullmatch(r"release-(\d+)", path.name) for path in self.folder.glob("*/"))
        found = [Release(int(name[1]), self.folder / name[0]) for name in names if name]
        return sorted(found, key=lambda release: release.number)

    def errata(self) -> tuple[Erratum, ...]:
        return (
            store.read(Errata, self.folder / ERRATA).errata
            if (self.folder / ERRATA).exists()
            else ()
        )

    def cut(self, number: int, report: Report) -> Release:
        release = Release(number, self.folder / f"release-{number}")
        for path in (self.folder / "README.md", self.folder / ".gitattributes"):
            if path.exists() and not self.releases():
                raise InputError(f"{path} would be replaced. Give --out a folder of its own.")
        with staged(release.folder) as draft:
            for result in report.results:
                store.save(result, draft / "results")
            for other in report.others:
                write_text(other.place(draft / "results"), other.model_dump_json())
            report.write(draft)
            write_text(draft / MANIFEST, Manifest(files=_digests(draft)).model_dump_json(indent=1))
            if release.folder.exists():
                raise InputError(f"{release.folder} was cut meanwhile. Publish again.")
        self._index()
        return release

    def withdraw(self, errata: Sequence[Erratum]) -> None:
        everything = Errata(errata=(*self.errata(), *errata))
        write_text(self.folder / ERRATA, everything.model_dump_json(indent=1))
        self._index()

    def _index(self) -> None:
        links = [f"- [Release {r.number}]({r.folder.name}/README.md)" for r in self.releases()]
        rows = [[str(e.release), e.board, e.model, e.reason] for e in self.errata()]
        withdrawn: list[Block] = [
            Heading("Errata"),
            Grid(["Release", "Board", "Withdrawn", "Why"], rows),
        ]
        page = "\n".join(["# Leaderboards\n", *reversed(links), ""])
        write_text(
            self.folder / "README.md", page + ("\n" + document.markdown(withdrawn)) * bool(rows)
        )
        # Git on Windows would otherwise change line ends, and with them every checksum.
        write_text(self.folder / ".gitattributes", "* -text\n")


def changes(before: Sequence[Board], after: Sequence[Board]) -> Notes:
    """What moved between two releases."""
    old, new = (
        {(_name(board, side), entry.label): entry for board in side for entry in board.entries}
        for side in (before, after)
    )
    lines = []
    for board, label in sorted(old.keys() | new.keys()):
        was, now = old.get((board, label)), new.get((board, label))
        if not (was and now):
            lines.append(f"{'Added' if now else 'Removed'}: {label} on {board}.")
        elif (was.mcc, was.seeds, was.first.study) != (now.mcc, now.seeds, now.first.study):
            rows = ", on other rows" * (was.first.study != now.first.study)
            lines.append(
                f"Changed: {label} on {board}, from MCC {decimal(was.mcc)} to {decimal(now.mcc)}, "
                f"with {several(len(now.seeds), 'seed')}{rows}."
            )
    return Notes(lines or ["No detector's score has changed."])


def _name(board: Board, among: Sequence[Board]) -> str:
    twins = sum(other.title == board.title for other in among) > 1
    return f"{board.title}, fingerprint {board.study.fingerprint[:12]}" if twins else board.title


def anonymous(record: M) -> M:
    """Without the paths in its options, or its failures' messages, which may quote anything."""

    def scrub(value: Any, private: bool = False) -> Any:
        if isinstance(value, dict):
            if value.get("status") not in (None, "ok", "skipped") and value.get("reason"):
                value = value | {"reason": value["reason"].partition(":")[0]}
            return {
                k: scrub(v, private or k in ("options", "label", "reason"))
                for k, v in value.items()
            }
        if isinstance(value, list):
            return [scrub(each, private) for each in value]
        return _LOCAL_PATH.sub("", value) if private and isinstance(value, str) else value

    return type(record).model_validate(scrub(record.model_dump(mode="json")))


def _shows(page: str, board: Board) -> bool:
    """Compares cells and not bytes, so that a later layout still passes an old release."""
    (ranking,) = tables.ranking(board)
    names = ("Model", "MCC", "Accuracy", "Kappa")
    expected = _cells(document.markdown([ranking]), names)
    title = document.markdown([Heading(board.title)])
    return any(_cells(section, names) == expected for section in page.split(title)[1:])


def _cells(text: str, names: Sequence[str]) -> list[list[str | None]]:
    """The named columns of the first table in some Markdown."""
    table = re.search(r"(?m)(^\|.*\n)+", text)
    lines = table[0].splitlines() if table else []
    rows = [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)] for line in lines]
    return [[dict(zip(rows[0], row, strict=False)).get(name) for name in names] for row in rows[2:]]


def _digests(folder: Path) -> dict[str, str]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {p.relative_to(folder).as_posix(): file_digest(p) for p in files if p.name != MANIFEST}
