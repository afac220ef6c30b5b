import subprocess
import sys
from pathlib import Path

import pytest

from hedgerow import registry
from hedgerow.testing.scaffold import TEMPLATES

pytestmark = pytest.mark.usefixtures("toys")

QUICK = ["--seeds=1", "--jobs=0"]
JOURNEYS = {
    "my_net": (["model"], ["run", "--dataset=blobs", *QUICK, "--model"]),
    "my_trees": (["model", "--framework=sklearn"], ["run", "--dataset=blobs", *QUICK, "--model"]),
    "my_farm": (["dataset"], ["run", "--model=nearest", *QUICK, "--dataset"]),
    "my_nudge": (["attack"], ["run", "--dataset=blobs", "--model=nearest", *QUICK, "--attack"]),
    "my_rule": (["recovery"], ["recover", "--scenario=field:episodes=30", "--policy"]),
}


def test_each_kind_goes_from_new_through_pip_and_check_to_the_board(cli, tmp_path):
    for name, (kind, _) in JOURNEYS.items():
        assert cli("new", kind[0], name, *kind[1:])[0] == 0
    assert "must be installed" in cli("check", "my_net")[2]
    # With no index, pip would fail if a template asked for Hedgerow.
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", tmp_path / "site", *(f"./{n}" for n in JOURNEYS)], check=True)

    for name, (_, command) in JOURNEYS.items():
        status, out, _ = cli("check", name)
        assert (status, out.count("passed") >= 3) == (0, True), out
        status, out, _ = cli(*command, name)
        assert (status, name in out) == (0, True)
    subprocess.run([sys.executable, "-m", "pytest", "-q", "my_farm"], check=True)


def test_the_model_templates_have_30_lines_or_fewer():
    for name in ("flax", "sklearn", "torch"):
        assert len((TEMPLATES / f"{name}.py.in").read_text().splitlines()) <= 30


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["modle", "a"], "Did you mean 'model'?"),
        (["model", "My-Net"], "lower-case"),
        (["model", "../a"], "lower-case"),
        (["model", "nearest"], "taken"),
        (["attack", "models"], "taken"),
        (["model", "a", "--framework", "keras"], "no template"),
        (["model", "a", "--out", "."], "README.md exists already"),
    ],
)
def test_new_refuses_a_bad_name_and_overwrites_nothing(cli, arguments, message):
    Path("README.md").write_text("mine")
    status, _, err = cli("new", *arguments)
    assert (status, message in err) == (2, True), err
    assert (Path("README.md").read_text(), Path("pyproject.toml").exists()) == ("mine", False)


def test_a_plugin_for_another_api_version_gets_a_clear_message(install):
    install(
        "future",
        "from toys import Nearest\nclass Mine(Nearest): api_version = 2",
        models={"f": "Mine"},
    )
    with pytest.raises(
        ValueError, match=r"plugin API 2, and this Hedgerow has API 1\. Upgrade Hedgerow"
    ):
        registry.MODELS.load("f")
