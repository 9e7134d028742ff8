import tomllib

import pytest

from stratafit.cli.starter import starter_config
from stratafit.spec.config_edit import amend_file, amended
from stratafit.spec.config_file import load_config
from stratafit.spec.results import CheckResult

ODD = 'net-"price".eur'
CHANGES = [
    {"filters": ['"y" between 0 and 9'], "metric": "mae"},
    {"segment_by": ["region"]},
    {"ignore": ["a", "b"]},
    {"combinations": [["c", "d"]]},
    {"columns": {"age": {"buckets": {"method": "recommended"}}, ODD: {"missing": ["-200"]}}},
    {"columns": {"age": {"missing": ["999"]}}},
    {"history": {"last y": {"by": ["store"], "last": 1}}},
]
HEAD = '# mine\ndata = "t.csv"\ntarget = "y"  # the outcome\n'
BODIES = [
    "",
    'segment-by = "plant"  # why\nignore = [\n  "a",  # leaks\n]\ncombinations = [["e", "f"]]',
    "[columns.Age]  # old\nbuckets = { edges = [1, 2] }\nmissing = -1\n[gate]\nmax-age-days = 3\n",
    '[columns.age.buckets]\nedges = [1]\n\n[history.h]\nby = "a"\n\n[columns.z]\ntype = "id"\n',
    "columns = { age = { buckets = { count = 3 } } }  # inline\nhistory = {}\n",
    'columns.age.buckets.edges = [1]\ncolumns.age.type = "number"\nseed = 3\n',
    '[expressions]\n# filters = "none"\nmetric = "a + b"\n',
]


@pytest.mark.parametrize("body", BODIES)
def test_the_file_says_what_was_measured_and_keeps_its_comments(tmp_path, body):
    path = tmp_path / "model.toml"
    path.write_text(HEAD + body)
    expected = load_config(path)
    for settings in CHANGES:
        expected = amended(expected, settings)
    amend_file(path, CHANGES)
    config, text = load_config(path), path.read_text()
    assert config == expected
    assert (config.segment_by[-1], config.ignore, config.metric) == ("region", ["a", "b"], "mae")
    age = config.columns.get("Age") or config.columns["age"]
    assert (age.buckets.method, age.buckets.edges, age.missing[-1]) == ("recommended", [], "999")
    assert config.columns[ODD].missing == ["-200"]
    assert all(
        line[line.index("#") :] in text for line in (HEAD + body).splitlines() if "#" in line
    )


def test_the_starter_file_gets_each_key_beside_its_example(tmp_path):
    found = CheckResult.model_construct(task="regression", columns={}, excluded={}, alerts=[])
    starter, path = (
        starter_config(load_config(data="t.csv", target="y"), found),
        tmp_path / "t.toml",
    )
    path.write_text(starter)
    amend_file(path, CHANGES)
    text = path.read_text()
    assert '# segment_by = ["region"]\nsegment_by = ["region"]\n' in text
    assert set(starter.splitlines()) <= set(text.splitlines())
    assert tomllib.loads(text.replace("# [schedule]", "[schedule]"))["schedule"] == {}


def test_a_link_its_permissions_and_its_line_ends_stay(tmp_path):
    real, link = tmp_path / "real.toml", tmp_path / "link.toml"
    real.write_bytes(HEAD.replace("\n", "\r\n").encode("utf-8-sig"))
    real.chmod(0o600)
    link.symlink_to(real)
    amend_file(link, CHANGES)
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600
    assert real.read_bytes().count(b"\n") == real.read_bytes().count(b"\r\n")
    assert load_config(real).metric == "mae"
