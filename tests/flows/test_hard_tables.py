"""Awkward tables, the whole way from the file to the scored rows, without a Prefect server."""

import itertools
import json
import re
from importlib.resources import files

import duckdb
import numpy as np
import pandas as pd
import pytest

from stratafit.bundle.export import export_sql
from stratafit.flows.checking import check
from stratafit.flows.retraining import retrain
from stratafit.flows.scoring import score
from stratafit.registry.stored import load_bundle
from stratafit.spec.config import Job
from stratafit.spec.config_file import load_config
from stratafit.spec.errors import InputError
from stratafit.spec.features import TIMES
from stratafit.spec.results import TrainResult

pytestmark = pytest.mark.slow

_numbers = itertools.count()


def table(rows=400):
    rng = np.random.default_rng(0)
    x, kind = rng.normal(size=rows).round(4), rng.choice(list("abc"), rows)
    y = 2 * x + 2 * (kind == "a") + rng.normal(size=rows)
    return pd.DataFrame({"x": x, "kind": kind, "y": y.round(4)})


@pytest.fixture
def saved(tmp_path):
    def save(frame):
        path = tmp_path / f"hard{next(_numbers)}.csv"
        frame.to_csv(path, index=False)
        return path

    return save


def trained(path, **options):
    settings = {"target": "y", "algorithm": "glm", "name": f"hard{next(_numbers)}", **options}
    result = retrain.fn(data=path, force=True, **settings)
    json.dumps(result, allow_nan=False)
    return TrainResult.model_validate(result)


def scored(result, path):
    output = path.with_name("scored.parquet")
    score(result.name, Job(data=path, output=output, explain=True), result.version)
    return pd.read_parquet(output)


def test_outcomes_of_inf_and_1e300_are_counted_and_not_trained_on(saved):
    frame = table()
    frame.loc[:3, "y"] = [1e300, -1e300, 1e300, np.inf]
    result = trained(saved(frame))
    assert result.rows_used == 396
    assert result.metrics["rmse"] < 1.2
    assert any("beyond ±1e+50 in 3 rows" in alert.message for alert in result.alerts)


def test_a_target_that_is_too_large_throughout_is_refused(saved):
    frame = table()
    with pytest.raises(InputError, match="larger unit"):
        check(load_config(data=saved(frame.assign(y=frame.y * 1e300)), target="y"))


@pytest.mark.exhaustive
def test_every_file_form_gives_the_same_model(tmp_path):
    frame = table(200).assign(flag=np.arange(200) % 3 == 0)
    frame.to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",")
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    errors = [trained(path).metrics["rmse"] for path in sorted(tmp_path.glob("a.*"))]
    assert errors == pytest.approx([errors[0]] * 3, rel=1e-9)


def test_open_deals_are_scored_without_what_only_closed_ones_have(saved):
    frame = table(600)
    is_open = frame.index >= 450
    deals = frame.assign(
        days_to_close=(frame.y + np.cos(frame.index)).mask(is_open),
        y=np.select([is_open, frame.y > 0.5], ["Open", "Won"], "Lost"),
    )
    path, outcomes = saved(deals), ["Won", "Lost"]
    result = trained(path, outcomes=outcomes)
    assert list(result.excluded) == ["days_to_close"]
    assert ("leakage", ["days_to_close"]) in [(a.kind, a.columns) for a in result.alerts]
    predicted = scored(result, saved(deals[is_open])).prediction.to_numpy()
    assert np.mean((predicted == "Won") == (frame.y[is_open] > 0.5)) > 0.75
    kept = check(load_config(data=path, target="y", outcomes=outcomes, keep="days_to_close"))
    assert not kept.excluded


def test_odd_names_stay_text_and_the_explanations_add_up(saved):
    names = {"x": "a\"b' {{ x }} {%", "kind": "日本.語[0]", "y": "$ y_ $ </script>"}
    frame = table().replace({"kind": {"a": "A/B", "b": "A_B"}}).rename(columns=names)
    path = saved(frame.assign(prediction="old"))
    result = trained(path, target=names["y"], segment_by=names["kind"])
    rows = scored(result, path)
    assert {segment.value for segment in result.segments} == {"A/B", "A_B", "c"}
    assert list(rows)[:5] == [*names.values(), "prediction_input", "prediction"]
    parts = rows.baseline + rows.filter(like="contribution_").sum(axis=1)
    np.testing.assert_allclose(parts, rows.prediction)


def test_a_column_named_like_a_pair_keeps_its_own_contribution(saved):
    pair = TIMES.join(["kind", "x"])
    frame = table().assign(**{pair: np.cos(np.arange(400))})
    frame["y"] += frame[pair] + 3 * frame.x * (frame.kind == "b")
    path = saved(frame)
    rows = scored(trained(path, algorithm="glassbox"), path)
    assert {f"contribution_{pair}", f"contribution_{pair}_2"} <= set(rows)
    parts = rows.baseline + rows.filter(like="contribution_").sum(axis=1)
    np.testing.assert_allclose(parts, rows.prediction)


def test_each_segments_trend_continues_also_in_sql(saved, home):
    day, kind = np.arange(900) // 3, np.tile(list("abc"), 300)
    slope = np.tile([0.3, 0.1, -0.2], 300)
    y = slope * day + np.random.default_rng(0).normal(size=900)
    frame = pd.DataFrame({"day": np.datetime64("2023-01-01") + day, "kind": kind, "y": y})
    options = {"time": "day", "segment_by": "kind", "algorithm": "glassbox", "forecast": "off"}
    result = trained(saved(frame[:600]), **options)
    future = frame[600:].assign(kind=lambda rows: rows.kind.mask(rows.index == 899, "unseen"))
    predicted = scored(result, saved(future)).prediction.to_numpy()
    assert np.abs(predicted - y[600:])[:-1].mean() < 1.2
    db = duckdb.connect().register("input", future)
    exported = db.sql(export_sql(load_bundle(home, result.name, result.version))).df()
    np.testing.assert_allclose(exported.prediction, predicted)


def test_a_retrain_from_another_file_form_keeps_the_classes(saved, tmp_path):
    frame = table(500).assign(y=lambda rows: rows.y > 0.5)
    first = trained(saved(frame[:400]))
    frame.to_parquet(tmp_path / "grown.parquet")
    second = trained(tmp_path / "grown.parquet", name=first.name)
    assert second.classes == first.classes == ["False", "True"]
    assert second.promoted


def test_a_driver_of_huge_numbers_can_be_scored(saved):
    frame = table()
    path = saved(frame.assign(x=frame.x * 1e300))
    assert np.isfinite(scored(trained(path), path).prediction).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [({"costs": {"false_positive": 1, "false_negative": 9}}, "binary"), ({"weight": "w"}, "1e30")],
)
def test_settings_that_cannot_work_are_refused(saved, options, words):
    with pytest.raises(InputError, match=words):
        trained(saved(table().assign(w=[1e300, *[1] * 399])), **options)


def test_a_count_is_never_predicted_below_zero(saved, home):
    frame = table(1500)
    frame["y"] = np.random.default_rng(1).poisson(np.maximum(3 * frame.y, 0))
    path = saved(frame)
    result = trained(path, family="normal")
    rows = scored(result, path)
    assert rows.prediction.min() == rows.prediction_low.min() == 0
    assert 0.87 < frame.y.between(rows.prediction_low, rows.prediction_high).mean() < 0.95
    assert result.metrics["rmsle"] < 1
    parts = rows.baseline + rows.filter(like="contribution_").sum(axis=1)
    np.testing.assert_allclose(parts, rows.prediction, atol=1e-12)
    db = duckdb.connect().register("input", frame)
    exported = db.sql(export_sql(load_bundle(home, result.name, result.version))).df()
    np.testing.assert_allclose(exported.prediction, rows.prediction, atol=1e-9)


@pytest.mark.parametrize(("decimals", "lowest"), [(2, -20), (0, 0)])
@pytest.mark.exhaustive
def test_a_trend_leads_a_margin_below_zero_but_not_a_count(saved, decimals, lowest):
    frame = table(600).assign(day=np.datetime64("2023-01-01") + np.arange(600))
    frame["y"] = (100 - 0.2 * frame.index + np.cos(frame.index)).round(decimals)
    result = trained(saved(frame[:400]), time="day", forecast="off")
    assert scored(result, saved(frame[400:])).prediction.min() == pytest.approx(lowest, abs=1)


def test_an_accent_saved_apart_from_its_letter_is_the_same_value(saved):
    frame = table().replace({"kind": {"a": "Côte"}})
    result = trained(saved(frame), segment_by="kind")
    apart = frame.replace({"kind": {"Côte": "Co\N{COMBINING CIRCUMFLEX ACCENT}te"}})
    np.testing.assert_array_equal(
        scored(result, saved(apart)).prediction, scored(result, saved(frame)).prediction
    )


@pytest.mark.exhaustive
def test_columns_named_like_anything_in_our_sql_change_nothing(saved):
    sql = " ".join(path.read_text() for path in files("stratafit.sql").glob("*/*.sql"))
    frame = table(600).assign(day=np.datetime64("2023-01-01") + np.arange(600))
    names = sorted(set(re.findall(r"\b(?:as|from|with|lambda) ([a-z]\w*)", sql)) - set(frame))
    frame = pd.concat([frame, pd.DataFrame("same", frame.index, names)], axis=1)

    def retrained(prefix):
        whole, kind = frame.add_prefix(prefix), f"{prefix}kind"
        options = {
            "target": f"{prefix}y",
            "time": f"{prefix}day",
            "segment_by": kind,
            "sensitive": kind,
            "history": {f"{prefix}past": {"by": kind}},
            "combinations": [[kind, f"{prefix}x"]],
        }
        first = trained(saved(whole[:500]), **options)
        second = trained(saved(whole), name=first.name, **options)
        return scored(second, saved(whole)).prediction

    np.testing.assert_allclose(retrained(""), retrained("a_"))


def test_a_long_list_of_values_keeps_a_large_files_rows_in_order(saved, tmp_path):
    frame = table()
    result = trained(saved(frame), columns={"x": {"missing": list("123456789")}})
    large = pd.concat([frame] * 1500).sample(frac=1, random_state=0)
    large.to_parquet(tmp_path / "large.parquet", row_group_size=20_000)
    rows = scored(result, tmp_path / "large.parquet")
    assert rows.groupby(["x", "kind"]).prediction.nunique().max() == 1
