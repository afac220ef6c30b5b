"""Every command, on a small and a large input, timed from the start of a new process.

The tests of one size share a folder and its cache, in the order in which a user would work.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from hedgerow.results import store
from tests.benchmarks.inputs import CICIDS_SAMPLE, farm_packets, write_flows, write_packets
from tests.benchmarks.processes import command, importing, python

_BASE = ("typer", "pydantic.main", "numpy")
IMPORTS = {
    "NumPy": _BASE,
    "polars": (*_BASE, "polars"),
    "Matplotlib": (*_BASE, "matplotlib.figure"),
    "Flax": (*_BASE, "flax.nnx"),
    "scikit-learn": (*_BASE, "sklearn.ensemble"),
    "ONNX Runtime": (*_BASE, "onnxruntime"),
}
FUNCTIONS = {"leaderboard": "rank", "export": "export_bundles", "flows": "extract"}
# Without dissection, which is its quickest way to the statistics that Hedgerow gives.
NFSTREAM = """
import sys, nfstream
options = dict(n_dissections=0, statistical_analysis=True, decode_tunnels=False)
print(nfstream.NFStreamer(source=sys.argv[1], **options).to_csv("theirs.csv"))
"""


@dataclass(frozen=True)
class Size:
    title: str
    data: tuple[str, ...]
    seeds: int
    rows: int
    packets: int
    folder: Path

    def pick(self, small, large):
        return large if self.data else small


@pytest.fixture(scope="module", params=["small", "large"])
def size(request, shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "small":
        yield Size("simulated farm", (), 3, 10_000, 10_000, folder)
    else:
        data = "--dataset=cicids2017", f"--data={shared('cicids2017/corrected')}"
        yield Size("CICIDS2017 sample", (*data, "--task=multiclass"), 250, 10**6, 2 * 10**6, folder)
    shutil.rmtree(folder)


@pytest.fixture
def measure(size, row):
    """Runs a command and adds its row. `check` words what its output shows."""

    def run(name, *arguments, given, needs, check, limit=None, **more):
        function = FUNCTIONS.get(name, name)
        done = command(function, name, *arguments, folder=size.folder)
        floor = (f"importing {needs}", importing(*IMPORTS[needs]))
        floor = (f"{floor[0]}, {limit[0]}", floor[1] + limit[1]) if limit else floor
        check = f"{check(done)}. `{function}()` {done.function_seconds:.2f} s"
        row(f"`hedgerow {name}`", given, done.seconds, floor, check=check, **more)

    return run


def reading(*paths):
    code = """if True:
        import sys, time
        start, buffer = time.perf_counter(), bytearray(2**20)
        for name in sys.argv[1:]:
            with open(name, "rb", 0) as file:
                while file.readinto(buffer): pass
        print(time.perf_counter() - start)"""
    return "reading the bytes", python("-c", code, *paths).json


def count(noun):
    return lambda done: f"{len(done.json):,} {noun}"


@pytest.fixture(scope="module")
def results(size):
    """The files of the run's results. For the large size, each is copied to many more seeds."""
    found = store.load_all([size.folder / "results"])
    for result in (each for each in found if each.seed == 0):
        for seed in range(size.seeds):
            copy = result.model_copy(update={"seed": seed, "key": f"{seed:03}{result.key[3:]}"})
            store.save(copy, size.folder / "board")
    return list((size.folder / "board").rglob("*.json"))


@pytest.fixture(scope="module")
def capture(size):
    return write_packets(farm_packets(size.packets), size.folder / "farm.pcap")


def test_plugins(size, measure):
    names, given, needs = size.pick((["naive_bayes"], "one", "NumPy"), ([], "all", "Flax"))
    measure("plugins", *names, "--json", given=given, needs=needs, check=count("listed"))


def test_run(size, measure):
    arguments = *size.data, *size.pick((), ["--seeds=1"]), "--json"
    for state, needs in (("cold", "Flax"), ("all done", "polars")):
        given = f"{size.title}, {state}"
        measure("run", *arguments, given=given, needs=needs, check=count("jobs"))


def test_audit(size, shared, measure):
    path = write_flows(shared(CICIDS_SAMPLE), size.folder / "flows.csv", size.rows)
    measure(
        *("audit", "--dataset=cicids2017", f"--data={path}", "--json"),
        given=f"{size.rows:,} rows, cold",
        needs="polars",
        limit=reading(path),
        check=lambda done: f"{done.json['rows']:,} rows",
    )


def test_compare(results, measure):
    measure(
        *("compare", "random_forest", "dnn", "--out=board", "--json"),
        given=f"{len(results):,} results",
        needs="NumPy",
        limit=reading(*results),
        check=count("verdict"),
    )


def test_explain(size, measure):
    arguments = "explain", *size.data, "--model=dnn", "--json"
    measure(*arguments, given=f"dnn, {size.title}", needs="Flax", check=count("explained"))


def test_leaderboard(results, measure):
    given = {"given": f"{len(results):,} results", "limit": reading(*results)}
    measure("leaderboard", "board", "--json", **given, needs="NumPy", check=count("rows"))


def test_publish(size, results, measure):
    def written(_):
        return f"{len(list((size.folder / 'leaderboards').rglob('*.*'))):,} files"

    given = {"given": f"{len(results):,} results", "limit": reading(*results)}
    measure("publish", "board", **given, needs="Matplotlib", check=written)


def test_verify(size, results, measure):
    again = ["results", "--model=random_forest"], "a forest, trained again", "scikit-learn"
    arguments, given, needs = size.pick(
        again, (["board", "--no-train"], f"{len(results):,} results, no training", "NumPy")
    )
    measure("verify", *arguments, "--json", given=given, needs=needs, check=count("passed"))


def test_new(size, measure):
    def written(_):
        return f"{len(list((size.folder / 'mine').rglob('*.*')))} files"

    kind = size.pick("attack", "model")
    measure("new", kind, "mine", given=f"one {kind}", needs="NumPy", check=written)


def test_check(size, measure):
    name, needs = size.pick(("naive_bayes", "scikit-learn"), ("dnn", "Flax"))
    measure("check", name, "--json", given=name, needs=needs, check=count("checks"))


def test_recover(size, measure):
    arguments, given = size.pick((["--policy=threshold"], "one policy"), ([], "every policy"))
    measure("recover", *arguments, "--json", given=given, needs="Flax", check=count("rows"))


def test_export(size, measure):
    model, needs = size.pick(("dnn", "Flax"), ("random_forest", "scikit-learn"))
    arguments = "export", *size.data, f"--model={model}", "--out=bundle", "--json"
    measure(*arguments, given=f"{model}, {size.title}", needs=needs, check=count("bundle"))


def test_latency(size, measure):
    measure(
        *("latency", "bundle", "--json"),
        given=f"{size.pick('dnn', 'random_forest')}, {size.title}",
        needs="ONNX Runtime",
        limit=("3 s of calls", 3),
        check=lambda done: f"p50 {done.json[0]['latency']['p50_us']:.1f} µs",
    )


def test_flows(size, capture, measure):
    theirs = python("-c", NFSTREAM, capture, folder=size.folder)
    measure(
        *("flows", capture, "--out=ours.csv", "--json"),
        given=f"{size.packets:,} packets",
        needs="polars",
        limit=reading(capture),
        peers={"NFStream": theirs.seconds},
        check=lambda done: f"{done.json['flows']:,} flows, theirs {theirs.json:,}",
    )


def test_detect(size, capture, measure):
    command("export_bundles", "export", "--model=random_forest", "--out=farm", folder=size.folder)
    measure(
        *("detect", "farm", capture, "--out=alerts.jsonl", "--json"),
        given=f"a forest, {size.packets:,} packets",
        needs="ONNX Runtime",
        limit=reading(capture),
        check=lambda done: f"{done.json['flows']:,} flows",
    )
