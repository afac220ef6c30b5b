"""Made-up files in every layout that the manual names, so that its commands need no real data."""

import gzip
import shutil
import zipfile

import numpy as np
import polars as pl
import pytest

from hedgerow.flows import FARM_FLOW_FEATURES, assign_flows, flow_features
from hedgerow.runner import suite
from hedgerow_datasets import cicflowmeter, rt_iot2022
from hedgerow_datasets.farm_sim import FarmSim
from hedgerow_datasets.farm_sim.capture import write_capture

RULES = '[[rule]]\nlabel = "Ping"\nprotocol = "icmp"\n\n[[rule]]\nlabel = "Normal"\n'


def clouds(features, column, labels, seed=0):
    """A cloud of 150 rows for each label."""
    y = np.arange(150 * len(labels)) % len(labels)
    x = np.random.RandomState(seed).normal(10 + y[:, None], size=(len(y), len(features)))
    return pl.DataFrame(x, list(features)).with_columns(pl.Series(column, np.array(labels)[y]))


def write(frame, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.write_csv(path, **options)


def public_datasets(data):
    for seed, side in enumerate(
        ["Train_Binary", "Test_Binary", "Train_Multiclass", "Test_Multiclass"]
    ):
        rows = clouds(FARM_FLOW_FEATURES, "traffic", [4, 1, 2], seed)
        write(rows, data / f"farm_flow/Farm-Flow_{side}.csv")
    counts = ["fwd_pkts_tot", "bwd_pkts_tot", "fwd_data_pkts_tot", "bwd_data_pkts_tot"]
    raw = clouds([*FARM_FLOW_FEATURES[:-2], *counts], "traffic", ["Normal", "TCP_Flood"])
    write(raw, data / "farm_flow/Farm-Flows.csv")

    office = clouds(cicflowmeter.FEATURES, "Label", ["BENIGN", "DDoS"] * 4)
    write(office, data / "cicids2017/flows.csv")
    with zipfile.ZipFile(data / "MachineLearningCSV.zip", "w") as packed:
        packed.write(data / "cicids2017/flows.csv", "flows.csv")
    for seed, (day, attack) in enumerate([("01-12", "DrDoS_LDAP"), ("03-11", "LDAP")]):
        rows = clouds(cicflowmeter.FEATURES, "Label", ["BENIGN", attack], seed)
        write(rows, data / f"cic_ddos2019/{day}/flows.csv")

    ts = 1_554_000_000 + pl.int_range(pl.len())
    clock = pl.from_epoch(ts).dt.strftime
    times = {"ts": ts, "date": clock("%d-%b-%y"), "time": clock("%H:%M:%S")}
    weather = clouds(["temperature", "pressure", "humidity"], "type", ["normal", "ddos"])
    fridge = clouds(["fridge_temperature"], "type", ["normal", "ddos"])
    write(weather.with_columns(**times), data / "ton_iot/weather.csv")
    write(fridge.with_columns(**times, temp_condition=pl.lit("low")), data / "ton_iot/fridge.csv")


def own_files(folder):
    packets = FarmSim(hours=1).packets()
    flows = flow_features(assign_flows(packets, window=None), keep=["traffic"]).gather_every(3)
    label = pl.col("traffic").cast(str)
    kinds = label.replace("Normal", "Thing_Speak").alias("Attack_type")
    write(flows.select(*rt_iot2022.FEATURES, kinds), folder / "RT_IOT2022")
    with zipfile.ZipFile(folder / "RT_IOT2022.zip", "w") as packed:
        packed.write(folder / "RT_IOT2022", "RT_IOT2022")
    own = flows.select(*FARM_FLOW_FEATURES, Attack=label.replace("Normal", "Benign"))
    write(own, folder / "flows.csv")
    (folder / "flows.csv.gz").write_bytes(gzip.compress((folder / "flows.csv").read_bytes()))
    for seed, name in enumerate(["KDDTrain+.txt", "KDDTest+.txt"]):
        rows = clouds([f"x{i}" for i in range(41)], "label", ["normal", "neptune"], seed)
        write(rows.with_columns(difficulty=21), folder / name, include_header=False)
    (folder / "rules.toml").write_text(RULES)
    (folder / "captures").mkdir()
    days = ["captures/farm.pcap", "monday.pcap", "tuesday.pcap", "wednesday.pcap"]
    for name, part in zip(days, [packets, *packets.iter_slices(len(packets) // 3)], strict=False):
        with (folder / name).open("wb") as file:
            write_capture(part, file)


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    public_datasets(folder / "data")
    own_files(folder)
    shutil.copytree(folder / "data/ton_iot", folder / "ton_iot")
    return folder


@pytest.fixture
def home(files, tmp_path, monkeypatch):
    """A user's folder. The default suite is cut down, and nothing is downloaded."""
    folder = shutil.copytree(files, tmp_path / "home")
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setattr(rt_iot2022, "download", lambda *_: files / "RT_IOT2022")
    suites = shutil.copytree(suite.BUILT_IN, tmp_path / "suites")
    quick = (suites / "quick.toml").read_text().replace("seeds = 3", "seeds = 1\nmax_rows = 400")
    (suites / "quick.toml").write_text(quick)
    monkeypatch.setattr(suite, "BUILT_IN", suites)
    return folder
