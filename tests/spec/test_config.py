import pytest

from stratafit.spec.config_file import load_config
from stratafit.spec.errors import InputError


def digest(**settings):
    return load_config({"data": "a.csv", "target": "y", **settings}).recipe_digest()


def test_the_recipe_is_what_shapes_the_model_and_not_where_the_data_is():
    assert digest() == digest(data="b.parquet", schedule={"cron": "0 3 * * *"})
    changes = [{}, {"columns": {"x": {"missing": [-1]}}}, {"seed": 1}, {"ignore": "x"}]
    assert len({digest(**change) for change in changes}) == len(changes)


def test_a_flag_wins_over_the_file_whose_paths_start_at_its_folder(tmp_path):
    (tmp_path / "m.toml").write_text('data = "a.csv"\ntarget = "y"\nsegment-by = "s"\nseed = 1')
    config = load_config(tmp_path / "m.toml", seed=0, ignore=[])
    assert (config.data, config.segment_by, config.seed) == (str(tmp_path / "a.csv"), ["s"], 0)


def test_other_data_for_a_file_keeps_its_models_name():
    assert load_config({"data": "sales.csv", "target": "y"}, data="cents.csv").name == "sales"


def test_a_misspelt_key_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'segment_by'"):
        digest(segmentby="s")


def test_a_flag_changes_only_the_keys_that_it_names():
    file = {"data": "a.csv", "target": "y", "segment_by": "x", "gate": {"require_approval": True}}
    config = load_config(file, segment_by=[], gate={"rolling_window": True}, seed=None)
    assert config.segment_by == [] and config.gate.require_approval and config.gate.rolling_window
