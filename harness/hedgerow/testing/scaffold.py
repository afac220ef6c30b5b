"""A new plugin package, ready to install."""

import re
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from hedgerow import registry
from hedgerow.contracts import InputError, suggestion
from hedgerow.contracts.plugin import API_VERSION

TEMPLATES = Path(__file__).with_name("templates")
FRAMEWORKS = ("flax", "sklearn", "torch")

_KINDS: dict[str, tuple[registry.Kind[Any], str]] = {
    "dataset": (registry.DATASETS, "run --dataset"),
    "model": (registry.MODELS, "run --model"),
    "attack": (registry.ATTACKS, "run --attack"),
    "recovery": (registry.POLICIES, "recover --policy"),
}


def new(
    kind: str, name: str, *, framework: str | None = None, out: str | Path | None = None
) -> Path:
    """Write a package with a working plugin, a test and a README. No file is overwritten."""
    if kind not in _KINDS:
        raise InputError(f"There is no kind of plugin {kind!r}. {suggestion(kind, _KINDS)}")
    if framework and kind != "model":
        raise InputError("Only a model has a framework.")
    if framework not in (None, *FRAMEWORKS):
        raise InputError(
            f"There is no template for {framework!r}. {suggestion(framework or '', FRAMEWORKS)}"
        )
    if not re.fullmatch(r"[a-z]([a-z0-9_]{0,38}[a-z0-9])?", name):
        raise InputError(
            f"The name {name!r} must be lower-case letters, digits and _, as in my_net."
        )
    registry.refresh()
    (plugins, use), package = _KINDS[kind], f"hedgerow_{name}"
    if name in plugins.names() or find_spec(package):
        raise InputError(f"The name {name!r} is taken by something installed. Choose another.")

    blanks = {
        "name": name,
        "package": package,
        "Class": name.title().replace("_", "") + kind.title(),
        "group": plugins.group,
        "use": use,
        "api": API_VERSION,
        "needs": '"torch"' if framework == "torch" else "",
    }
    sources = {
        f"{package}/__init__.py": f"{framework or FRAMEWORKS[0]}.py"
        if kind == "model"
        else f"{kind}.py",
        "tests/test_contract.py": "test.py",
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
    }
    files = {
        place: Template((TEMPLATES / f"{source}.in").read_text("utf-8")).substitute(blanks)
        for place, source in sources.items()
    }
    if kind == "dataset":
        files[f"{package}/example.csv"] = _example_rows()
    folder = Path(out or name).expanduser()
    for path in (folder / place for place in files):
        if path.exists():
            raise InputError(f"{path} exists already. Give --out an empty folder.")
    for place, text in files.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        (folder / place).write_text(text, encoding="utf-8")
    return folder


def _example_rows() -> str:
    rng, lines = np.random.RandomState(0), ["source,packets,bytes,protocol,label"]
    for label, packets in [("normal", 20), ("flood", 60), ("scan", 5)] * 200:
        count = 1 + rng.poisson(packets * rng.lognormal(0, 0.5))
        size, protocol = count * rng.randint(40, 400), rng.choice(["tcp", "udp"])
        lines.append(f"192.0.2.{rng.randint(1, 50)},{count},{size},{protocol},{label}")
    return "\n".join([*lines, ""])
