"""What each released version stored, from simulated traffic. Never edit or delete these folders.

For a new version, write its suite.toml into a new folder here, and run `tests/stored/make` on it.
"""

import json
import shutil
from pathlib import Path

import pytest

import hedgerow
from hedgerow.device.bundle import Bundle
from hedgerow.results import others, store
from hedgerow.runner.suite import load_parts

VERSIONS = sorted(path.parent for path in Path(__file__).parent.glob("*/suite.toml"))

pytestmark = pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)


def holds(opened, stored):
    """Whether nothing that was stored is lost or changed. New fields may stand beside it."""
    if isinstance(stored, dict):
        return all(key in opened and holds(opened[key], stored[key]) for key in stored)
    if isinstance(stored, list):
        return len(opened) == len(stored) and all(map(holds, opened, stored))
    return opened == (pytest.approx(stored, abs=1e-7) if isinstance(stored, float) else stored)


def test_every_record_opens_whole(version):
    folder = version / "leaderboards/release-1/results"
    records = [*store.load_all([folder]), *others.load_all([folder])]
    opened = [json.loads(record.model_dump_json()) for record in records]
    assert len({type(record) for record in records}) == 3
    for path in folder.rglob("*.json"):
        assert any(holds(each, json.loads(path.read_bytes())) for each in opened), path


def test_the_release_checks_and_gives_the_same_board(version):
    release = version / "leaderboards/release-1"
    assert hedgerow.check_releases(release.parent) == []
    report = hedgerow.rank(release)
    assert holds(json.loads(report.json()), json.loads((release / "boards.json").read_bytes()))
    assert all(f"# {name}" in report.markdown() for name in ("Robustness", "Recovery", "Hardware"))


def test_the_suite_still_names_the_models_of_its_results(version):
    planned = {job.model for job in hedgerow.plan(version / "suite.toml").jobs}
    assert planned == {each.plugin.label for each in store.load_all([version])}
    assert all(part.max_rows == 500 for part in load_parts(version / "suite.toml"))


def test_the_bundle_opens_whole_and_can_be_timed(version, tmp_path):
    bundle = Bundle(shutil.copytree(version / "bundle", tmp_path / "bundle"))
    stored = json.loads((bundle.folder / "manifest.json").read_bytes())
    del stored["checksum"]
    assert holds(bundle.manifest.model_dump(mode="json"), stored)
    (timed,) = hedgerow.latency(bundle.folder, seconds=0.1, out=tmp_path).results
    assert timed.bundle.mcc == stored["provenance"]["mcc"]
