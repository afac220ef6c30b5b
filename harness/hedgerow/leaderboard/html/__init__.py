"""The report as one HTML file that needs no network."""

import shlex
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import jinja2

from hedgerow.contracts.options import spell
from hedgerow.data.protocol import Plan
from hedgerow.leaderboard import notes
from hedgerow.leaderboard.board import Board, Entry
from hedgerow.leaderboard.charts import MOST_MODELS, model_plots
from hedgerow.leaderboard.document import Block, Grid, Heading, Plot, numeric
from hedgerow.leaderboard.figures import count, decimal, percent
from hedgerow.leaderboard.plots import render
from hedgerow.progress import progress
from hedgerow.results.store import study_name


@dataclass(frozen=True)
class Page:
    id: str
    title: str
    blocks: Sequence[Block]
    command: str


def html(title: str, blocks: Sequence[Block], boards: Sequence[Board]) -> str:
    """The blocks, and behind the names of each board's best models a page for each."""
    pages = {
        study_name(board.study): {
            entry.label: _page(board, entry) for entry in board.entries[:MOST_MODELS]
        }
        for board in boards
        if board.study.plan.holdout is None
    }
    everything = [*blocks, *(b for each in pages.values() for p in each.values() for b in p.blocks)]
    with progress("Plots", sum(isinstance(each, Plot) for each in everything), "plot") as bar:

        def inline(plot: Plot) -> str:
            bar.update()
            return "data:image/svg+xml;base64," + b64encode(render(plot, "svg")).decode()

        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__name__, "."),
            autoescape=True,
            trim_blocks=True,
            lstrip_blocks=True,
            undefined=jinja2.StrictUndefined,
        )
        environment.globals |= {
            "inline": inline,
            "numeric": numeric,
            "kind": lambda b: type(b).__name__,
        }
        template = environment.get_template("report.html")
        return template.render(title=title, sections=list(_sections(blocks)), pages=pages) + "\n"


def _sections(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    starts = [i for i, b in enumerate(blocks) if isinstance(b, Heading) and b.level == 2]
    for start, end in zip([0, *starts], [*starts, len(blocks)], strict=True):
        if start < end:
            yield list(blocks[start:end])


def _page(board: Board, entry: Entry) -> Page:
    plugin = entry.first.plugin
    sizes = [each for each in notes.class_sizes(board) if each.name in entry.alarms]
    blocks: list[Block] = [
        f"Rank {board.rank(entry)} on {board.title}, with an MCC of {decimal(entry.mcc)}.",
        *model_plots(entry),
        Heading("Detection rate by class", 3),
        Grid(
            ["Class", "Test rows", "Called an attack", "Right"],
            [
                [
                    each.name + " (benign)" * each.benign,
                    count(each.test),
                    percent(entry.alarms[each.name]),
                    percent(entry.recalls[each.name]),
                ]
                for each in sizes
            ],
        ),
        Heading("Options", 3),
        Grid(["Option", "Value"], [[name, spell(value)] for name, value in plugin.options.items()]),
        f"From {plugin.distribution} {plugin.version}, source {plugin.source[:12]}.",
    ]
    return Page(f"model-{entry.first.key}", entry.label, blocks, _command(board, entry))


def _command(board: Board, entry: Entry) -> str:
    study, protocol = board.study, board.study.plan.protocol
    data = [] if board.data.simulated else ["--data", "PATH"]
    model = ["--dataset", board.data.plugin.label, *data, "--task", study.task]
    model += ["--model", entry.first.plugin.label]
    plain = study.plan == Plan(protocol=protocol) and not study.test_dataset
    if not plain or entry.seeds != list(range(len(entry.seeds))):
        # Only a suite or the results themselves can say how these rows were split.
        return shlex.join(["hedgerow", "verify", "results", *model])
    fraction = f":test_fraction={protocol.test_fraction}" if protocol.test_fraction else ""
    more = ["--protocol", protocol.name + fraction, "--seeds", str(len(entry.seeds))]
    more += ["--max-rows", str(study.max_rows)] if study.max_rows else []
    return shlex.join(["hedgerow", "run", *model, *more])
