import shutil

import pytest

import hedgerow


@pytest.fixture(scope="session")
def _exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    models = ["random_forest:trees=5", "logistic_regression"]
    given = {"dataset": "farm_sim:hours=1", "models": models, "max_rows": 2000}
    hedgerow.export_bundles(**given, out=folder / "bundles", results=folder / "results")
    return folder / "bundles"


@pytest.fixture
def forest(_exported, tmp_path, monkeypatch):
    """Works in a folder that has two bundles under `bundles`, and gives the forest's."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(_exported, tmp_path / "bundles") / "random_forest-trees-5"
