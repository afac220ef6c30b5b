"""RT-IoT2022."""

from pathlib import Path

from hedgerow.contracts import Dataset, Schema, Table
from hedgerow.data.download import download
from hedgerow.data.read import find_files, read
from hedgerow.flows import FLOWMETER_FEATURES
from hedgerow_datasets.evasion import FlowmeterRules

_URL = "https://archive.ics.uci.edu/static/public/942/rt-iot2022.zip"
_CHECKSUM = "sha256:bcaa24d62abbb1215be576d5cf9c02dfcb0bb7c4c2f5a00e03055afaa1ed109e"
_ROWS = 123_117

FEATURES = tuple(name for name in FLOWMETER_FEATURES if name != "bwd_last_window_size")
_EXCLUDED = {
    "Unnamed: 0": "a row number",
    "id.orig_p": "a port",
    "id.resp_p": "a port",
    "proto": "not a flowmeter feature",
    "service": "not a flowmeter feature",
}
_BENIGN = ("MQTT_Publish", "Thing_Speak", "Wipro_bulb")
_FAMILIES = {
    "DDOS_Slowloris": "denial of service",
    "DOS_SYN_Hping": "denial of service",
    "NMAP_FIN_SCAN": "scan",
    "NMAP_OS_DETECTION": "scan",
    "NMAP_TCP_scan": "scan",
    "NMAP_UDP_SCAN": "scan",
    "NMAP_XMAS_TREE_SCAN": "scan",
}


class RtIot2022(Dataset):
    """Real IoT traffic under nine attacks, with 79 Zeek flowmeter features. Downloads itself."""

    source = "https://doi.org/10.24432/C5P338"
    citation = "Sharmila and Nagapadma, RT-IoT2022, UCI Machine Learning Repository."
    terms = "CC BY 4.0"

    def load(self, path: Path | None) -> Table:
        files = find_files(path or download(_URL, "rt-iot2022.zip", _CHECKSUM))
        found = read(files, label="Attack_type", numbers=FEATURES, optional=_EXCLUDED)
        schema = Schema(
            label=found.label,
            benign=_BENIGN,
            numeric=FEATURES,
            excluded=found.present(_EXCLUDED),
            families=_FAMILIES,
            feature_set="flowmeter",
            rules=FlowmeterRules(),
        )
        return Table(found.frame, schema, found.reading, found.sample_caveat(_ROWS))
