"""Headings, paragraphs and tables, for the terminal or as Markdown. Users' text stays text."""

import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from tabulate import tabulate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDTH = 100
# An underscore inside a word is already plain, and is common enough to be worth leaving alone.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-](?![\d.])|#$")
_NUMBER = re.compile(r"[-+<]?[\d.,]+( ?(%|µs|ms|s|B|kB|MB))?( ± .*| \(.*\)| to .*)?\*?|n/a|")


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2
    study: str = ""
    """Names the board that it opens, so that HTML can link the board's models to their pages."""


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Notes:
    items: Sequence[str]


@dataclass(frozen=True)
class Plot:
    """Drawn only if its page is written, since importing matplotlib takes a while."""

    caption: str
    file: str
    inches: tuple[float, float]
    draw: Callable[["Figure"], None]


Block: TypeAlias = Heading | Grid | Notes | Plot | str


def terminal(blocks: Iterable[Block]) -> str:
    def show(block: Block) -> str:
        match block:
            case Heading(text, level):
                return plain(text) + ("\n" + "=" * min(len(text), _WIDTH) if level <= 2 else ":")
            case Grid():
                return _table(block, plain, "simple")
            case Notes(items):
                return "\n".join(_wrapped(f"- {item}", "  ") for item in items)
            case Plot():
                return ""
            case str():
                return _wrapped(block)

    return "\n\n".join(filter(None, map(show, blocks)))


def markdown(blocks: Iterable[Block]) -> str:
    def show(block: Block) -> str:
        match block:
            case Heading(text, level):
                return f"{'#' * level} {_escaped(text)}"
            case Grid():
                return _table(block, _escaped, "pipe")
            case Notes(items):
                return "\n".join(f"- {_escaped(item)}" for item in items)
            case Plot(caption, file):
                return f"![{_escaped(caption)}]({file})"
            case str():
                return _escaped(block)

    return "\n\n".join(filter(None, map(show, blocks))) + "\n"


def numeric(grid: Grid) -> list[bool]:
    """For each column, whether it holds numbers."""
    return [all(map(_NUMBER.fullmatch, cells)) for cells in zip(*grid.rows, strict=True)]


def _table(grid: Grid, text: Callable[[str], str], style: str) -> str:
    if not grid.rows:
        return ""
    header = [text(name) for name in grid.header]
    if style == "simple":
        # A long name over a narrow column takes two lines, to keep the table on the screen.
        widths = (max(len(cell) for cell in cells) for cells in zip(*grid.rows, strict=True))
        header = [
            textwrap.fill(name, max(width, len(name) * 2 // 3, 1), break_long_words=False)
            for name, width in zip(header, widths, strict=True)
        ]
    return tabulate(
        [[text(cell) for cell in row] for row in grid.rows],
        header,
        tablefmt=style,
        disable_numparse=True,
        colalign=["right" if number else "left" for number in numeric(grid)],
    )


def plain(text: str) -> str:
    """One line, with no control character that a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(
        plain(text),
        _WIDTH,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _escaped(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", plain(text))
    return re.sub(r"^(\d+)([.)] )", r"\1\\\2", escaped)  # It would start a numbered list.
