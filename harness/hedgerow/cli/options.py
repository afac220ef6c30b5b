"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

RESULTS = Path("results")

Suite = Annotated[
    str | None,
    Argument(help="A TOML file or a built-in suite. Options override it.", show_default="quick"),
]
Parts = Annotated[
    list[str] | None, Option("--part", metavar="NAME", help="Only this part of it. Repeatable.")
]
Dataset = Annotated[str | None, Option(metavar="NAME[:OPTIONS]", help="The dataset.")]
Data = Annotated[
    Path | None, Option(help="The dataset's file, folder or zip; for several, their parent.")
]
Task = Annotated[str | None, Option(metavar="binary|multiclass", help="The task.")]
Models = Annotated[
    list[str] | None,
    Option("--model", metavar="NAME[:OPTIONS]", help="A model, as in dnn:epochs=5. Repeatable."),
]
Attacks = Annotated[
    list[str] | None, Option("--attack", metavar="NAME[:OPTIONS]", help="An attack. Repeatable.")
]
Protocol = Annotated[
    str | None,
    Option(metavar="strict|random", help="How rows are split, as in random:test_fraction=0.15."),
]
Seeds = Annotated[int | None, Option(metavar="N", help="Train with the seeds 0 to N - 1.")]
MaxRows = Annotated[
    int | None, Option(metavar="N", help="Sample at most N rows, cutting the largest classes.")
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder of results.")]
Json = Annotated[bool, Option("--json", help="Print JSON only.")]
Folders = Annotated[list[Path] | None, Argument(help="Folders of results.", show_default="results")]
Terms = Annotated[str | None, Option("--suite", help="Refuse results that depart from this suite.")]
MaxP99 = Annotated[str | None, Option(metavar="TIME", help="The most for p99, as in 200us or 2ms.")]
MaxSize = Annotated[str | None, Option(metavar="SIZE", help="The most for the model, as in 500kB.")]
MaxMemory = Annotated[str | None, Option(metavar="SIZE", help="The most memory, as in 128MB.")]
