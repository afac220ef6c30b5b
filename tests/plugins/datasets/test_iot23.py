import pytest

from hedgerow.contracts import InputError
from hedgerow_datasets.iot23 import Iot23
from tests.flows.test_zeek import ROWS, tsv


def test_the_samples_have_the_classes_that_their_lines_spell(shared):
    table = Iot23().load(shared("zeek/iot23"))
    assert dict(table.frame.collect()["label"].value_counts().rows()) == {
        "Benign": 3960,
        "C&C": 6720,
        "C&C-FileDownload": 11,
        "DDoS": 14_395,
        "PartOfAHorizontalPortScan": 122,
    }
    assert table.caveats == ("A sample: 4 of IoT-23's 23 scenarios.",)
    assert not {"ts", "uid", "id.orig_h", "id.resp_p"} & set(table.schema.features)


def test_only_labelled_logs_are_read_and_a_copy_counts_once(tmp_path):
    labelled = tsv([row | {"label": "Malicious", "det_label": "Okiru"} for row in ROWS])
    for name in ("conn.log.labeled", "conn.log.labeled (1)"):
        (tmp_path / name).write_text(labelled)
    (tmp_path / "conn.log").write_text(tsv(ROWS))
    assert Iot23().load(tmp_path).frame.collect()["label"].to_list() == ["Okiru"] * len(ROWS)


def test_data_without_labels_is_refused(tmp_path):
    (tmp_path / "conn.log").write_text(tsv(ROWS))
    for path, cause in (
        (None, "Download"),
        (tmp_path, "holds no"),
        (tmp_path / "conn.log", "no lab"),
    ):
        with pytest.raises(InputError, match=cause):
            Iot23().load(path)
