import json
import sys
import time

import pytest

from hedgerow.runner import energy

pytestmark = pytest.mark.usefixtures("toys")
RUN = ("run", "--dataset", "blobs", "--model", "nearest", "--seeds", 2, "--jobs", 0)


@pytest.fixture(autouse=True)
def _brief_and_offline(monkeypatch):
    """Any use of the network fails before it starts, whatever codecarbon's own settings ask for."""
    monkeypatch.setattr(energy, "SECONDS", 0.1)
    tried = []

    def refuse(*arguments, **options):
        tried.append(arguments)
        raise OSError("no network")

    for name in ("socket.socket.connect", "socket.getaddrinfo", "requests.Session.send"):
        monkeypatch.setattr(name, refuse)
    monkeypatch.setenv("CODECARBON_EMISSIONS_ENDPOINT", "http://127.0.0.1:9/")
    monkeypatch.setenv("CODECARBON_API_ENDPOINT", "http://127.0.0.1:9/")
    monkeypatch.setenv("CODECARBON_OUTPUT_METHODS", "api,csv")
    yield
    assert not tried


def test_energy_is_metered_once_for_each_model_and_kept(cli, tmp_path):
    status, out, _ = cli(*RUN, "--country", "fra", "--json")
    first, second = (each["energy"] for each in json.loads(out) if each["model"] == "nearest")
    assert (status, second, first["grid"]) == (0, None, "France")
    for part in (first["training"], first["thousand_predictions"]):
        # France's grid gives off some tens of grams for each kWh.
        assert 10 < part["co2_g"] / part["kwh"] < 100
    assert not list(tmp_path.glob("*.csv"))

    fits = (tmp_path / "fits.txt").read_text()
    assert first["method"] in cli(*RUN, "--country", "France")[1]
    assert (tmp_path / "fits.txt").read_text() == fits


def test_an_estimate_is_the_rated_power_for_the_share_of_the_cores_that_worked(monkeypatch):
    from codecarbon.core.util import count_cpus

    monkeypatch.setenv("CODECARBON_FORCE_CPU_POWER", "360")

    def work():
        end = time.process_time() + 0.3
        while time.process_time() < end:
            pass

    kwh, measured = energy.kwh_per_call(work)
    assert not measured
    assert kwh == pytest.approx(0.36 / count_cpus() * 0.3 / 3600, rel=0.25)


def test_an_unknown_country_and_a_missing_extra_are_refused_before_training(
    cli, tmp_path, monkeypatch
):
    status, _, err = cli(*RUN, "--country", "Frence")
    assert (status, "Did you mean 'france'?" in err) == (2, True)
    monkeypatch.setitem(sys.modules, "codecarbon", None)
    status, _, err = cli(*RUN, "--energy")
    assert (status, "'.[energy]'" in err) == (2, True)
    assert not (tmp_path / "fits.txt").exists()
