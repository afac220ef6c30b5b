import ast
import json
from pathlib import Path

import pytest

import hedgerow
from hedgerow import registry
from hedgerow.contracts import InputError

MODEL = "from hedgerow_models.majority import Majority\nclass Mine(Majority): 'Mine.'\n"


def test_every_built_in_plugin_loads_and_explains_itself():
    installed = hedgerow.plugins()
    assert {"farm_sim", "rt_iot2022", "ficnet", "majority"} <= {each.name for each in installed}
    assert [each.error for each in installed if each.error] == []
    assert [p.name for p in installed if not p.summary] == []
    assert [(p.name, o.name) for p in installed for o in p.options if not o.description] == []


def test_the_harness_names_no_built_in_model_or_dataset():
    # `table` is also an ordinary word.
    names = {*registry.MODELS.names(), *registry.DATASETS.names()} - {"table"}
    for path in Path(hedgerow.__file__).parent.rglob("*.py"):
        nodes = ast.walk(ast.parse(path.read_text()))
        assert not names & {n.value for n in nodes if isinstance(n, ast.Constant)}, path


def test_plugins_are_listed_with_their_options(toys, cli):
    _, out, _ = cli("plugins", "nearest")
    assert "The nearest class centre." in out
    assert "noise=0.05" in out
    assert "How far the seed moves each centre." in out
    assert [each["kind"] for each in json.loads(cli("plugins", "shove", "--json")[1])] == ["attack"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import a_missing_library", "No module named 'a_missing_library'"),
        ("raise SystemExit('no licence')", "no licence"),
        ("def oops(:", "SyntaxError"),
        ("class Mine: pass", "is not a hedgerow.contracts.Model"),
        ("from hedgerow.contracts import Model\nclass Mine(Model): pass", "must define fit"),
    ],
)
def test_a_broken_plugin_is_named_with_its_cause_and_the_rest_still_work(
    toys, install, source, cause
):
    install("broken", source, models={"aaa": "Mine"})
    broken, sound = hedgerow.plugins("aaa", "nearest")
    assert "'aaa' from broken" in broken.error
    assert cause in broken.error
    assert sound.error is None
    assert not hedgerow.run(dataset="blobs", models="nearest", seeds=1, jobs=0).failed


def test_a_clash_names_both_owners(install):
    install("first", MODEL, models={"mine": "Mine"})
    install("second", MODEL, models={"mine": "Mine", "other": "Mine"})
    clash, other = hedgerow.plugins("mine", "other")
    assert "claimed by both first and second" in clash.error
    assert other.error is None


def test_a_mistyped_name_gets_a_suggestion():
    with pytest.raises(InputError, match=r"no model 'fiknet'\. Did you mean 'ficnet'"):
        registry.MODELS.load("fiknet")


def test_a_plugins_code_is_hashed_without_importing_it(install):
    install("shy", "raise RuntimeError('imported')", models={"shy": "Mine"})
    before = registry.MODELS.code("shy").source
    assert registry.MODELS.code("shy").source == before
    install("shy", "raise RuntimeError('edited')", models={"shy": "Mine"})
    assert registry.MODELS.code("shy").source != before


def test_code_edited_after_its_import_matches_no_stored_job(install):
    install("live", MODEL, models={"live": "Mine"})
    sources = [registry.MODELS.code("live").source]
    registry.MODELS.load("live")
    for _ in range(2):
        install("live", MODEL + "# edited", models={"live": "Mine"})
        sources.append(registry.MODELS.code("live").source)
    assert len(set(sources)) == 3


def test_a_module_that_a_plugin_imports_from_beside_it_is_part_of_its_source(install, tmp_path):
    install("split", "import numpy\nfrom layers import Mine", models={"split": "Mine"})
    sources = set()
    for depth in (1, 2):
        (tmp_path / "site" / "layers.py").write_text(f"DEPTH = {depth}")
        registry.refresh()
        sources.add(registry.MODELS.code("split").source)
    assert len(sources) == 2
