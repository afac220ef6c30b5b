import hashlib
import os
import subprocess
import sys
from dataclasses import replace

import polars as pl
import pytest
from pydantic import ValidationError
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import matthews_corrcoef
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hedgerow.contracts import InputError
from hedgerow.flows import FARM_FLOW_FEATURES, PACKETS, assign_flows, flow_features
from hedgerow_datasets.farm_sim import FarmSim, conversations

FLOODS = {"BotNet_DDOS", "HTTP_Flood", "ICMP_Flood", "MQTT_Flood", "TCP_Flood", "UDP_Flood"}
CLASSES = FLOODS | {"Normal", "Arp_Spoofing", "Port_Scanning"}
# A record of today's rows. It changes only when the simulation is changed on purpose.
PINNED = "1dc27320ef500815"


@pytest.fixture(scope="module")
def table():
    return FarmSim().load(None)


@pytest.fixture(scope="module")
def packets():
    return FarmSim().packets()


@pytest.fixture(scope="module")
def distinct(table):
    """The earliest flow for each feature vector, and how far through its class it comes."""
    return (
        table.frame.collect()
        .with_columns(pl.col(FARM_FLOW_FEATURES).cast(pl.Float32))
        .unique(FARM_FLOW_FEATURES, keep="first", maintain_order=True)
        .with_columns(place=(pl.col("ts").rank() / pl.len()).over("traffic"))
    )


def digest(frame):
    """Covers every bit of every value, and nothing of how a library prints it."""
    rows = frame.with_columns(pl.col("ts").dt.epoch("us")).rows()
    return hashlib.sha256(repr(rows).encode()).hexdigest()[:16]


def test_the_default_rows_are_pinned(table):
    assert digest(table.frame.collect()) == PINNED


def test_other_threads_give_the_same_rows_and_load_no_training_library(tmp_path):
    code = (
        "import sys; from hedgerow_datasets.farm_sim import FarmSim;"
        "FarmSim().load(None).frame.collect().write_ipc(sys.argv[1]);"
        "assert not {'jax', 'sklearn'} & set(sys.modules)"
    )
    environment = os.environ | {"POLARS_MAX_THREADS": str(pl.thread_pool_size() + 3)}
    subprocess.run([sys.executable, "-c", code, tmp_path / "rows"], env=environment, check=True)
    assert digest(pl.read_ipc(tmp_path / "rows")) == PINNED


def test_the_seed_changes_the_traffic_and_hours_its_length(packets):
    first, second = (FarmSim(seed=seed, hours=1).packets() for seed in (1, 2))
    assert not first.equals(second)
    for hours, frame in ((1, first), (4, packets)):
        assert (frame["time"].max() - frame["time"].min()) / 3.6e9 == pytest.approx(hours, abs=0.05)


def test_the_schema_offers_farm_flows_features_and_nothing_that_leaks(table):
    schema, frame = table.schema, table.frame.collect()
    assert FarmSim.simulated
    assert (schema.features, schema.feature_set) == (FARM_FLOW_FEATURES, "flowmeter")
    assert set(schema.excluded) == {"id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p"}
    assert {schema.time, *schema.excluded} <= set(frame.columns)
    assert set(frame[schema.label]) == CLASSES
    assert schema.benign == ("Normal",)
    assert set(schema.families) == FLOODS


def test_every_feature_is_finite_and_varies(distinct):
    for name in FARM_FLOW_FEATURES:
        assert distinct[name].is_finite().all(ignore_nulls=False), name
        assert distinct[name].n_unique() > 1, name


def test_every_class_has_enough_distinct_flows_and_some_flows_repeat(table, distinct):
    assert 8_000 <= len(distinct) <= 10_000
    assert distinct["traffic"].value_counts()["count"].min() >= 150
    assert len(table.frame.collect()) > len(distinct) + 100


def test_every_class_recurs_throughout(distinct):
    half_hours = distinct.group_by("traffic").agg(pl.col("ts").dt.truncate("30m").n_unique())
    assert half_hours["ts"].min() >= 8


def test_no_flow_mixes_classes(packets):
    flows = assign_flows(packets, window=5).group_by("flow")
    assert flows.agg(pl.col("traffic").n_unique())["traffic"].max() == 1


def test_the_packets_could_be_written_to_a_capture(packets):
    assert packets.columns == [*PACKETS, "traffic"]
    assert packets["time"].is_sorted()
    header, tcp = pl.col("header_bytes"), pl.col("protocol") == "tcp"
    sound = packets.filter(
        pl.col("ip_bytes") == 20 + header + pl.col("payload_bytes"),
        pl.col("ip_bytes") <= 1500,
        pl.when(tcp).then(header.is_in(range(20, 61, 4))).otherwise(header == 8),
        tcp == (pl.col("flags") > 0),
    )
    assert len(sound.drop_nulls()) == len(packets)


def test_sequence_numbers_leave_no_gap_unless_the_capture_misses_a_packet(monkeypatch):
    lossless = [replace(behaviour, unseen=(0, 0)) for behaviour in conversations.BEHAVIOURS]
    monkeypatch.setattr(conversations, "BEHAVIOURS", lossless)
    flows = flow_features(assign_flows(FarmSim(hours=1).packets(), window=None))
    assert flows["missed_bytes"].max() == 0


@pytest.mark.parametrize(
    "label", [pl.col("traffic") != "Normal", pl.col("traffic")], ids=["2", "9"]
)
def test_classes_overlap_and_a_forest_beats_a_linear_model(distinct, label):
    train, test = distinct.filter(pl.col("place") <= 0.7), distinct.filter(pl.col("place") > 0.8)
    (x, y), (test_x, test_y) = (
        (rows.select(FARM_FLOW_FEATURES).to_numpy(), rows.select(label).to_series().to_numpy())
        for rows in (train, test)
    )
    forest, linear = (
        matthews_corrcoef(test_y, model.fit(x, y).predict(test_x))
        for model in (
            RandomForestClassifier(30, random_state=0),
            make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky")),
        )
    )
    assert 0.85 < forest < 0.95
    assert linear < forest - 0.05


def test_a_data_path_is_refused_with_a_pointer_to_the_dataset_option(tmp_path):
    with pytest.raises(InputError, match="--dataset") as refusal:
        FarmSim().load(tmp_path)
    assert str(tmp_path) in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("options", [{"hours": 0}, {"hours": 49}, {"seed": -1}, {"seed": 2**32}])
def test_options_past_their_limits_are_refused(options):
    with pytest.raises(ValidationError):
        FarmSim(**options)
