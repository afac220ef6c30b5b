import json

import hedgerow
from hedgerow.cli import main


def test_audit_prints_a_verdict_or_its_json_fields(tmp_path, capsys):
    rows = "".join(f"10.0.0.{n % 2},{n % 101 / 7},{'ab'[n % 2]}\n" for n in range(202))
    (tmp_path / "a.csv").write_text("src,size,Attack\n" + rows)
    arguments = ["audit", "--dataset", "table:label=attack,benign=A", "--data", str(tmp_path)]
    assert main([*arguments, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["rows"], found["distinct_rows"]) == (202, 101)
    assert (found["features"], found["classes"]) == (["size"], {"a": 101, "b": 101})
    assert [each["column"] for each in found["shortcuts"]] == ["src"]
    assert main(arguments) == 0
    assert capsys.readouterr().out.strip().endswith(found["verdict"][-1])


def test_the_simulated_farm_is_audited_as_simulated():
    assert hedgerow.audit("farm_sim:hours=1").caveats == ("farm_sim is simulated.",)
