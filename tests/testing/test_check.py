from pathlib import Path

import pytest

import hedgerow
from hedgerow import registry
from hedgerow.testing import CheckFailed, checks


@pytest.fixture
def broken(toys, install):
    source = Path(__file__).with_name("broken.py").read_text()
    kinds = {"models": {"m": "Model"}, "datasets": {"d": "Dataset"}, "attacks": {"a": "Attack"}}
    install("broken", source, recovery={"r": "Policy"}, **kinds)


@pytest.mark.parametrize(
    ("plugin", "check", "cause"),
    [
        ("m", "loads", "needs the option 'flaw'"),
        ("m:flaw=type", "fits", "fit gave a ndarray"),
        ("m:flaw=write", "fits", "read-only"),
        ("m:flaw=shape", "gives probabilities", "shape (90, 1)"),
        ("m:flaw=sum", "gives probabilities", "sum to 1"),
        ("m:flaw=missing", "survives missing and huge values", "NaN"),
        ("m:flaw=batch", "answers each row on its own", "rest of its batch"),
        ("m:flaw=seed", "repeats with the same seed", "two fits"),
        ("m:flaw=order", "learns an easy task", "MCC is -"),
        ("m:flaw=save", "saves and loads", "other answers"),
        ("m:flaw=pickle", "saves and loads", "extra.bin is a pickle"),
        ("m:flaw=gradient", "gradients match its scores", "do not match"),
        ("d:flaw=column", "gives the table that its schema describes", "no column 'x1'"),
        ("d:flaw=text", "gives the table that its schema describes", "no row has a value in x1"),
        ("d:flaw=benign", "names a benign class", "none of fine, flood, scan"),
        ("d:flaw=seed", "gives the same rows again", "second load"),
        ("a:flaw=budget", "keeps to its budget", "past 1"),
        ("a:flaw=seed", "repeats with the same seed", "differ"),
        ("r:flaw=action", "gives valid actions", "'reboot'"),
        ("r:flaw=seed", "repeats with the same seed", "other sums"),
    ],
)
@pytest.mark.usefixtures("broken")
def test_a_broken_plugin_fails_first_for_its_own_cause(plugin, check, cause):
    first = next(each for each in hedgerow.check(plugin) if each.status == "failed")
    assert first.check == check
    assert cause in first.detail


@pytest.mark.usefixtures("broken")
def test_the_command_and_pytest_both_say_how_to_fix_it(cli):
    assert cli("check", "m:flaw=none")[0] == 0
    status, out, _ = cli("check", "m:flaw=sum")
    assert (status, out.count("failed"), "Prediction.highest" in out) == (1, 1, True)
    with pytest.raises(CheckFailed, match="must return a Detector"):
        checks("m:flaw=type")[1]()


@pytest.mark.parametrize("name", registry.ATTACKS.names() + registry.POLICIES.names())
def test_every_built_in_attack_and_policy_passes(name):
    assert [str(each) for each in hedgerow.check(name) if each.status == "failed"] == []


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("farm_sim", None),
        ("rt_iot2022", "rt_iot2022"),
        ("cicids2017", "cicids2017/kaggle_cleaned"),
        ("cic_ddos2019", "cic_ddos2019/original"),
        ("ton_iot", "ton_iot/current/Train_Test_IoT_Weather.csv"),
        ("table:label=Attack Type,benign=Normal Traffic", "cicids2017/kaggle_cleaned"),
    ],
)
def test_every_built_in_dataset_passes(name, data, shared):
    assert {each.status for each in hedgerow.check(name, data and shared(data))} == {"passed"}
