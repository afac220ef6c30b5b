"""From a capture with a flood in it to an alert on a second capture."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import hedgerow
from hedgerow.device import devices
from hedgerow.device.manifest import Manifest
from hedgerow.flows import address_number
from hedgerow_datasets.farm_sim import FarmSim
from hedgerow_datasets.farm_sim.capture import write_capture

ATTACKER = "192.0.2.66"
RULES = f"""
[[rule]]
label = "TCP_Flood"
address = "{ATTACKER}"

[[rule]]
label = "Normal"
"""


def capture(path, seed, classes=("Normal", "TCP_Flood"), stretch=1):
    """An hour of the farm, with its floods all coming from one address."""
    packets = FarmSim(seed=seed, hours=1).packets().filter(pl.col("traffic").is_in(classes))
    flood, number = pl.col("traffic") == "TCP_Flood", pl.lit(address_number(ATTACKER), pl.UInt128)
    outward = pl.col("source_port") > pl.col("destination_port")
    packets = packets.with_columns(
        source=pl.when(flood & outward).then(number).otherwise("source"),
        destination=pl.when(flood & ~outward).then(number).otherwise("destination"),
        ip_bytes=pl.col("ip_bytes") + 700 * (stretch - 1),
    )
    with path.open("wb") as file:
        write_capture(packets, file)
    return path


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("farm")
    (folder / "rules.toml").write_text(RULES)
    for name, seed in (("first", 0), ("second", 1)):
        source, table = capture(folder / f"{name}.pcap", seed), folder / f"{name}.csv"
        hedgerow.extract(source, out=table, window=5, labels=folder / "rules.toml")
    training = {"dataset": "table", "data": folder / "first.csv", "task": "multiclass"}
    hedgerow.export_bundles(
        models="random_forest:trees=20",
        out=folder / "forest",
        results=folder / "results",
        **training,
    )
    return folder


def alerts(text):
    return pl.DataFrame([json.loads(line) for line in text.splitlines()])


def test_a_flood_is_detected_in_a_second_capture(farm, cli):
    status, out, err = cli("detect", farm / "forest", farm / "second.pcap")
    found, flows = alerts(out), pl.read_csv(farm / "second.csv").with_row_index("flow", 1)
    flood = flows.filter(label="TCP_Flood")
    assert (status, set(found["class"]), len(flood) > 100) == (0, {"TCP_Flood"}, True)
    assert flood["flow"].is_in(found["flow"].implode()).mean() > 0.9
    assert found["flow"].is_in(flood["flow"].implode()).mean() > 0.9
    assert found["confidence"].is_between(0.5, 1).all()
    same = flows.join(found, "flow")
    assert (same["ts"] == same["time"]).all()
    assert (same["id.orig_p"] == same["id.orig_p_right"]).all()
    sent = len(found.filter(pl.col("id.orig_h") == ATTACKER))
    assert next(line for line in err.splitlines() if line.lstrip().startswith(ATTACKER)).split()[
        2
    ] == str(sent)
    assert "far from" not in err


def test_a_pipe_and_a_table_give_the_captures_alerts(farm, cli, tmp_path):
    expected = cli("detect", farm / "forest", farm / "second.pcap")[1]
    table = pl.read_csv(farm / "second.csv", infer_schema=False)
    table[:, ::-1].rename(str.upper).write_csv(
        tmp_path / "excel.csv", separator=";", include_bom=True
    )
    assert cli("detect", farm / "forest", tmp_path / "excel.csv")[1] == expected
    command = [Path(sys.executable).with_name("hedgerow"), "detect", farm / "forest", "-"]
    piped = subprocess.check_output(command, input=(farm / "second.pcap").read_bytes())
    by_flow = ["time", "id.orig_h", "id.orig_p", "id.resp_p"]
    assert (
        alerts(piped).drop("flow").sort(by_flow).equals(alerts(expected).drop("flow").sort(by_flow))
    )


def test_alerts_are_added_to_a_file_and_never_to_the_input(farm, cli, tmp_path):
    arguments = ["detect", farm / "forest", farm / "second.csv", "--json", "--out"]
    summaries = [json.loads(cli(*arguments, tmp_path / "alerts.jsonl")[1]) for _ in range(2)]
    assert (
        len(alerts((tmp_path / "alerts.jsonl").read_text()))
        == 2 * summaries[0]["alerts"]["TCP_Flood"]
    )
    before = (farm / "second.csv").read_bytes()
    assert (cli(*arguments, farm / "second.csv")[0], (farm / "second.csv").read_bytes()) == (
        2,
        before,
    )


def test_other_traffic_is_called_far_from_the_training_rows(farm, tmp_path):
    def far(source):
        return hedgerow.detect(farm / "forest", source, out=tmp_path / "out").far_from_training

    assert not far(capture(tmp_path / "calm.pcap", 2, classes=["Normal"]))
    assert far(capture(tmp_path / "large.pcap", 2, stretch=3))
    # Within the training range, but only the farm's busiest flows.
    busy = pl.read_csv(farm / "first.csv").filter(label="Normal").top_k(100, by="orig_pkts")
    busy.write_csv(tmp_path / "busy.csv")
    assert far(tmp_path / "busy.csv")


def test_input_without_the_features_and_a_scaled_bundle_are_refused(farm, cli, tmp_path):
    pl.read_csv(farm / "second.csv").drop("fwd_iat.avg").write_csv(tmp_path / "less.csv")
    status, out, err = cli("detect", farm / "forest", tmp_path / "less.csv")
    assert (status, out, "lacks the bundle's features fwd_iat.avg." in err) == (2, "", True)

    scaled = shutil.copytree(farm / "forest", tmp_path / "scaled")
    manifest = Manifest.read(scaled).model_copy(update={"scaled": True})
    (scaled / "manifest.json").write_text(manifest.text())
    assert "already scaled" in cli("detect", scaled, farm / "second.pcap")[2]


def test_a_bundle_of_zeeks_own_columns_scores_a_conn_log(shared, tmp_path):
    log = shared("zeek/iot23/CTU-IoT-Malware-Capture-34-1/conn.log.labeled")
    training = {"dataset": "iot23", "data": log, "models": "decision_tree"}
    hedgerow.export_bundles(out=tmp_path / "tree", results=tmp_path / "results", **training)
    summary = hedgerow.detect(tmp_path / "tree", log, out=tmp_path / "alerts.jsonl")
    assert summary.alerts["attack"] == pytest.approx(log.read_text().count("Malicious"), rel=0.02)


def test_a_spoofed_flood_keeps_the_tally_small_and_its_target_exact(monkeypatch):
    monkeypatch.setattr(devices, "MOST_KEPT", 100)
    tally = devices.Tally()
    for batch in np.arange(5000).reshape(50, 100):
        flows = pl.DataFrame({"id.orig_h": batch.astype(str), "id.resp_h": ["pump"] * 100})
        tally.add(flows, pl.Series(["flood"] * 99 + [None]))
    found = tally.devices(10_000)
    assert len(found) <= 300
    assert tuple(dict(found[0]).values()) == ("pump", 5000, 0, 4950, "flood")
