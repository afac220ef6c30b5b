import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from hedgerow import registry
from hedgerow.cli import main

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["HEDGEROW_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    """Finds a real dataset beside the checkout, or skips the test and names what is missing."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"needs ../shared/data/{name}")
        return SHARED / name

    return find


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a module on the path as pip would leave it, with its metadata and entry points."""
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))

    def add(package, source, **kinds):
        (site / f"{package}.py").write_text(source)
        info = site / f"{package}-1.0.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(
            "".join(
                f"[hedgerow.{kind}]\n" + "".join(f"{n} = {package}:{c}\n" for n, c in each.items())
                for kind, each in kinds.items()
            )
        )
        registry.refresh()

    yield add
    for package in site.iterdir():
        sys.modules.pop(package.stem, None)
    registry.refresh()


@pytest.fixture
def toys(install, tmp_path, monkeypatch):
    """Installs the small outside plugins of `tests/toys.py`, and works in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HEDGEROW_CACHE", str(tmp_path / "cache"))
    install(
        "toys",
        (Path(__file__).parent / "toys.py").read_text(),
        datasets={"blobs": "Blobs"},
        models={"nearest": "Nearest", "faulty": "Faulty"},
        attacks={"shove": "Shove"},
    )


@pytest.fixture
def cli(capfd):
    """Runs the command in this process, and gives its exit status, output and messages."""

    def run(*arguments):
        capfd.readouterr()
        status = main([str(each) for each in arguments])
        return (status, *capfd.readouterr())

    return run
