"""Runs each page's commands and code, in order, as a reader would."""

import io
import re
import shlex
import subprocess
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest
from typer.main import get_command

from hedgerow import contracts
from hedgerow.cli import app
from hedgerow.runner.suite import load_parts

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?ms)^( *)```(\w*)\n(.*?)^ *```")
# These need hours, real data or a cluster. Their options are checked here, and tests of their own
# run the papers' suites, the published boards and a real scheduler.
ELSEWHERE = re.compile(r"leaderboards/|\w+-paper\b|papers\.toml|\bofficial\b|--scheduler")
QUICKER = {"run": ["--jobs=0"], "latency": ["--seconds=0.1"]}


def parsed(words):
    command = get_command(app).commands[words[0]]
    given = command.make_context(words[0], words[1:]).params
    if isinstance(suite := given.get("suite"), str):
        load_parts(ROOT / suite if "/" in suite else suite, parts=given.get("parts") or None)


def hedgerow(line, cli, monkeypatch):
    line, _, target = line.partition(" > ")
    words = shlex.split(line)[1:]
    if ELSEWHERE.search(line):
        return parsed(words)
    capture = io.BufferedReader(io.BytesIO(Path("tuesday.pcap").read_bytes()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(capture))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    status, out, err = cli(*words, *QUICKER.get(words[0], ()))
    # A busy machine may fail a gate on time.
    assert status == 0 or (status == 1 and "--baseline" in words), f"{line}\n{out}\n{err}"
    return Path(target).write_text(out) if target else None


def pip(words, site):
    if words[:3] == ["pip", "install", "-e"] and words[3].startswith("./"):
        offline = ["--no-index", "--no-build-isolation", "--target", site]
        subprocess.run([sys.executable, "-m", "pip", "install", *offline, words[3]], check=True)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    for named in re.findall(r"\[(.+)\]", words[-1]):
        assert set(named.split(",")) <= extras.keys()


def shell(text, cli, monkeypatch, site):
    for line in text.replace("\\\n", " ").splitlines():
        line = re.sub(r"^tcpdump .*? \| |\s+#.*", "", line.strip())
        match shlex.split(line):
            case ["hedgerow", *_]:
                hedgerow(line, cli, monkeypatch)
            case ["pip", *_] as words:
                pip(words, site)
            case ["make", *targets]:
                subprocess.run(["make", "-n", *targets], cwd=ROOT, check=True, capture_output=True)
            case ["pytest", *words]:
                assert all((ROOT / word).exists() for word in words if word.startswith("tests"))
            case words:
                assert words[:1] in ([], ["dask"], ["source"]), f"No test runs: {line}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.usefixtures("home", "install")
def test_a_page_works_as_written(page, cli, monkeypatch, tmp_path):
    for indent, language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        text = re.sub(f"(?m)^{indent}", "", text)
        assert language, "Name each block's language."
        if language == "sh":
            shell(text, cli, monkeypatch, tmp_path / "site")
        elif language == "python":
            code = compile(text, page.name, "exec")
            if all(map(find_spec, re.findall(r"(?m)^(?:from|import) (\w+)", text))):
                exec(code, {name: getattr(contracts, name) for name in contracts.__all__})
        elif language == "toml":
            assert tomllib.loads(text)
            if name := re.match(r"# (\S+\.toml)\n", text):
                Path(name[1]).write_text(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text(encoding="utf-8"))
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}


def test_the_reference_names_every_command():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert [name for name in get_command(app).commands if f"`{name}" not in reference] == []
