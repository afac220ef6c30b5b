import pytest

from hedgerow.contracts import InputError
from hedgerow.data.sample import draw
from hedgerow_datasets.ton_iot import TonIot

DOOR = """\ufeffdate,time,door_state,sphone_signal,label,type
1-Apr-19,  7:00:05 ,open  ,true  ,0,normal
25-Apr-19,13:00:00,open,1,1,ddos
"""
GPS = "date,time,latitude,longitude,label,type\n2-Apr-19,00:00:00,1.5,2.5,0,normal\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "door.csv").write_text(DOOR, encoding="utf-8")
    (tmp_path / "gps.csv").write_text(GPS)
    return tmp_path


def test_formatting_does_not_tell_readings_apart_and_repeats_stay(folder):
    table = TonIot(device="garage_door").load(folder)
    sample = draw(table, merge=table.schema.repeats == "merge")
    assert sample.x.tolist() == [[1, 0], [1, 0]]
    assert sorted(sample.keys["time"]) == [1_554_102_005, 1_556_197_200]


def test_devices_are_combined_by_default(folder):
    table = TonIot().load(folder)
    assert table.frame.collect()[table.schema.features].rows() == [
        (1, None, None, "open", "garage_door"),
        (1, None, None, "open", "garage_door"),
        (None, 1.5, 2.5, None, "gps_tracker"),
    ]


def test_a_missing_device_is_refused_with_those_found(folder):
    with pytest.raises(InputError, match=r"no files for device=fridge.*device=gps_tracker"):
        TonIot(device="fridge").load(folder)


def test_the_processed_files_are_not_mixed_with_those_drawn_from_them(folder):
    (folder / "IoT_GPS_Tracker.csv").write_text(GPS + "3-Apr-19,00:00:00,1,2,0,normal\n")
    with pytest.raises(InputError, match="release=processed"):
        TonIot().load(folder)
