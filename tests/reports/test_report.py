import base64
import calendar
import gzip
import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from explained_models import (
    END,
    IMAGE,
    SCRIPT,
    claims,
    grades,
    markup,
    returns,
    returns_table,
    sales,
)
from hypothesis import given
from hypothesis import strategies as st
from mlflow import MlflowClient
from PIL import Image
from sklearn.metrics import roc_auc_score

from stratafit.advice.explain.examples import settings_of
from stratafit.cli.summary import show_training
from stratafit.features.recipe import Derived
from stratafit.models.additive import Additive, Axis, Term
from stratafit.reports.compare import comparison_charts
from stratafit.reports.names import Names
from stratafit.reports.next_steps import next_steps
from stratafit.reports.opening import headline
from stratafit.reports.quality import class_curves
from stratafit.reports.segment_drivers import segment_driver_charts
from stratafit.reports.terms import term_charts
from stratafit.reports.timeline import periods_of
from stratafit.reports.wording import METRICS, number
from stratafit.spec.results import Segment, Verdict


def packed_data(path):
    packed = re.search(r'id="packed-data">([^<]+)', Path(path).read_text("utf-8"))[1]
    return json.loads(gzip.decompress(base64.b64decode(packed)), parse_constant=pytest.fail)


@pytest.mark.parametrize("trained", [sales, markup, grades, claims])
def test_every_metric_has_a_meaning(train, trained):
    assert trained(train).result.metrics.keys() <= METRICS.keys()


@pytest.mark.parametrize(
    ("promoted", "passed", "champion", "words"),
    [
        (True, True, 7, "went live, in place of version 7."),
        (False, False, 7, "was held back. Version 7 stays live."),
        (False, False, None, "was held back. No version is live."),
        (False, True, 7, "may go live, but has not yet."),
    ],
)
def test_it_says_whether_the_version_is_live(train, tmp_path, promoted, passed, champion, words):
    verdict = Verdict(promote=passed, reason="", champion=champion)
    markup(train).write(tmp_path / "r.html", promoted=promoted, verdict=verdict)
    assert f"{words}</span>" in (tmp_path / "r.html").read_text("utf-8")


def first_screen(path):
    """The headline, and the answer to each question."""
    page = html.unescape(Path(path).read_text("utf-8"))
    answers = re.findall(r'(?s)<div id="([\w-]+)"><h2>.*?</h2>(.*?)</div>', page)
    texts = {name: re.sub("</?(li|ul|b)[^>]*>", "", text) for name, text in answers}
    return texts | {"headline": re.search("<h1>(.*)</h1>", page)[1]}


def test_the_first_screen_tells_the_true_directions_without_statistics(train):
    result = sales(train).result
    screen = first_screen(result.report)
    assert f"{-result.verdict.against_baseline.change:.0%} less error" in screen["headline"]
    assert "price: the higher it is, the lower the predicted sales" in screen["what-drives"]
    assert "where region is North" in screen["where-weak"]
    # Each unit of the offer, which averages 2, adds 3 in half of the rows.
    moves = re.findall(
        r"to ([\d.]+) (?:\(.*?\) )?(raises|lowers) \D+ ([\d.]+\d)", screen["what-to-do"]
    )
    assert len(moves) == 2 and "noise7" not in screen["what-to-do"]
    for offer, way, size in moves:
        change = float(size) * (1 if way == "raises" else -1)
        assert change == pytest.approx(1.5 * (float(offer) - 2), abs=0.5)
    assert not re.search("RMSE|R²|loss|deviance|interval|holdout", " ".join(screen.values()))


def test_grave_flaws_are_in_the_headline(train, tmp_path):
    model = claims(train)
    assert "but" not in first_screen(model.result.report)["headline"]
    metrics = model.result.metrics | {"bias": -0.2, "coverage": 0.7}
    model.write(tmp_path / "r.html", metrics=metrics)
    screen = first_screen(tmp_path / "r.html")
    assert screen["headline"].endswith("but it ran 20% too low and its ranges were too narrow.")
    assert "should hold 90% of the outcomes, and held 70%" in screen["where-weak"]


def test_a_model_without_skill_is_not_to_be_acted_on(train):
    result = claims(train).result
    skill = result.verdict.against_baseline.model_copy(update={"change": 0.02})
    result = result.model_copy(
        update={"verdict": Verdict(promote=False, reason="", against_baseline=skill)}
    )
    assert headline(result, []).endswith("no better than a sensible guess.")
    assert next_steps(result, [], ["Move a lever."], [], None)[0].startswith("Do not act")


def test_a_metric_that_only_guessing_has_cannot_be_ranked(train):
    result = claims(train).result.model_copy(deep=True)
    assert "rmsle" in [metric["name"] for metric in comparison_charts(result)["metrics"]]
    for line in result.leaderboard:
        if line.algorithm != "baseline":
            line.metrics["rmsle"] = None
    assert "rmsle" not in [metric["name"] for metric in comparison_charts(result)["metrics"]]


def test_a_group_gets_no_credit_for_a_column_in_which_it_is_like_the_rest(train):
    """The offer works online only, but both channels get the same offers."""
    data = packed_data(sales(train).result.report)
    channels = next(by["groups"] for by in data["groupings"] if by["name"] == "channel")
    for group in channels:
        steps = dict(group["steps"])
        assert abs(steps["offer"]) < 0.4 < 2 < abs(steps["channel"])


@pytest.mark.parametrize("trained", [sales, markup, grades])
def test_a_waterfalls_sentence_names_its_longest_bars(train, trained):
    for by in packed_data(trained(train).result.report)["groupings"]:
        for group in by["groups"]:
            steps = dict(group["steps"])
            told = re.findall("step (up|down) is “(.*?)”", group["summary"])
            assert told[0][0] == ("up" if group["actual"] > group["overall"] else "down")
            for way, name in told:
                assert name == (max if way == "up" else min)(steps, key=steps.get)


def test_maps_name_every_month_leave_impossible_cells_empty_and_count_what_is_left_out(train):
    bundle, random = claims(train).bundle, np.random.default_rng(0)
    cities = Derived(name="city", kind="category", levels=[f"c{n:02}" for n in range(70)])
    month = Derived(name="day (month)", column="day", kind="number", date_part="month")
    recipe = bundle.recipe.model_copy(update={"features": [cities, month]})
    x = np.column_stack([random.integers(0, 70, 20_000), random.integers(1, 13, 20_000)])
    x = x[(x[:, 0] != 69) | (x[:, 1] != 5)].astype(float)
    axes = (Axis(0, cap=70), Axis(1, edges=tuple(range(2, 13))))
    table = np.indices([axis.size for axis in axes])[0].astype(float) ** 2
    model = Additive(np.zeros(1), (Term(axes, table.reshape(-1, 1)),))
    chart = term_charts(model, recipe, bundle.target, x, Names(bundle))["joint"][0]
    down, across = chart["axes"]
    assert across["values"] == list(calendar.month_abbr)[1:]
    assert (down["values"], down["left_out"]) == (cities.levels[10:], 10)
    assert np.argwhere(np.isnan(chart["outputs"][0]["table"])).tolist() == [[59, 4]]


@pytest.mark.parametrize(("most", "count", "at_once"), [(1, 10, 1), (40, 37, 2), (64, 64, 3)])
def test_as_many_levers_move_together_as_there_is_room_for(most, count, at_once):
    settings = settings_of({name: [1, 2, 3] for name in "abc"}, most)
    assert (len(settings), len(settings[-1]), settings[0]) == (count, at_once, {})


def test_an_undefined_figure_shows_its_reason(train, tmp_path):
    model = sales(train)
    undefined = {"r2": "the outcome has one value only"}
    model.write(
        tmp_path / "r.html", metrics=model.result.metrics | {"r2": None}, undefined=undefined
    )
    assert "Undefined: the outcome has one value only" in (tmp_path / "r.html").read_text("utf-8")


def test_a_winner_of_trees_says_how_to_get_terms(train):
    assert "--algorithm glassbox" in Path(grades(train).result.report).read_text("utf-8")
    assert packed_data(grades(train).result.report)["terms"] is None


def test_the_linear_start_of_boosting_does_not_pass_for_the_model(train):
    report = returns(train).result.report
    page = Path(report).read_text("utf-8")
    assert ("no terms to draw" in page) == (packed_data(report)["terms"] is None)
    assert "The model has no pairs" not in page
    assert "<b>History features</b> (rate)" in page


def test_the_timeline_follows_the_holdout(train):
    result = returns(train).result
    newest = returns_table(1500, 0).nlargest(int(result.metrics["observations"]), "day")
    timeline, page = packed_data(result.report)["timeline"], Path(result.report).read_text("utf-8")
    assert f"holdout rows (day: {newest.day.min():%F} to {newest.day.max():%F}), kept" in page
    assert sum(timeline["rows"]) == len(newest)
    for label, share in zip(timeline["labels"], timeline["actual"], strict=True):
        inside = newest[newest.day.between(label[:10], label[-10:])]
        assert share == pytest.approx((inside.returned == "yes").mean())
    gaps = np.subtract(timeline["actual"], timeline["predicted"])
    assert (
        f"{100 * np.average(gaps, weights=timeline['rows']):.1f} percentage points too low" in page
    )
    assert packed_data(sales(train).result.report)["timeline"] is None


@given(st.lists(st.integers(-99, 99), min_size=1, max_size=300), st.sampled_from([1, 30]))
def test_periods_are_few_filled_and_in_order(moments, rows_each):
    time = np.array(moments, dtype=float)
    periods = periods_of(time, rows_each)
    assert periods.size <= 60
    assert periods.rows.all()
    assert periods.rows.sum() == len(time)
    for place in range(1, periods.size):
        assert time[periods.index < place].max() < time[periods.index == place].min()


def test_a_view_leaves_out_the_metrics_that_no_algorithm_has(train):
    views = packed_data(sales(train).result.report)["leaderboards"]
    for view in views:
        models = [row[1:] for row in view["table"]["rows"] if row[0]["text"] != "Guessing"]
        for cells in zip(*models, strict=True):
            assert any(cell["value"] is not None for cell in cells)
    labels = {column["label"] for column in views[0]["table"]["columns"]}
    assert labels & {"RMSE", "AIC", "Residual DF"} == {"RMSE"}


def test_a_segment_with_little_in_the_holdout_is_uncertain(train, tmp_path):
    def segment(negatives, positives):
        metrics = {"observations": negatives + positives, "auc": 0.7}
        confusion = [[negatives, 0], [0, positives]]
        return Segment(value="a", rows=500, model="global", metrics=metrics, confusion=confusion)

    segments = [segment(25, 5), segment(96, 4), segment(4, 96), segment(15, 14)]
    table = markup(train).write(tmp_path / "r.html", segments=segments)["segments"]["table"]
    labels = [column["label"] for column in table["columns"]]
    rows = [dict(zip(labels, row, strict=True)) for row in table["rows"]]
    assert {row["All rows"]["value"] for row in rows} == {500}
    assert [row["Holdout rows"]["value"] for row in rows] == [30, 100, 100, 29]
    assert [row["AUC"].get("uncertain") for row in rows] == [None, True, True, True]
    assert rows[1]["Holdout rows"]["note"] == "uncertain: under 5 positives"


def test_the_terms_are_the_true_ones(train):
    terms = packed_data(sales(train).result.report)["terms"]
    price, pair = terms["single"][0], terms["joint"][0]
    assert price["axes"][0]["column"] == "price"
    slope = np.polyfit(price["axes"][0]["values"], price["outputs"][0]["table"], 1)[0]
    assert slope == pytest.approx(-3, abs=0.15)
    assert [axis["column"] for axis in pair["axes"]] == ["channel", "offer"]
    by_channel = dict(zip(pair["axes"][0]["values"], pair["outputs"][0]["table"], strict=True))
    gap = np.subtract(by_channel["online"], by_channel["shop"])
    assert gap[-1] - gap[0] == pytest.approx(12, abs=2)


@pytest.mark.slow
def test_a_model_with_an_exposure_is_told_in_factors_and_rates(train, capsys):
    result = claims(train).result
    page, data = Path(result.report).read_text("utf-8"), packed_data(result.report)
    assert re.findall("<dt>(.*)</dt>", page)[:2] == ["Deviance", "Bias"]
    assert data["terms"]["unit"] == "Multiplies claims by"
    assert data["quality"]["banded"] and min(data["quality"]["actual"]) >= 0
    show_training(result)
    summary = capsys.readouterr().out
    for text in (page, summary):
        assert f"Poisson, so effects multiply. {result.family_reason}" in text
        assert "root Poisson deviance" in text
        assert "Bias: its predictions add up to" in text and "Coverage: its 90% intervals" in text
        assert "average rate for each unit of years" in text
    assert "age 100%" in summary


def test_a_driver_of_one_small_segment_gets_a_column_and_the_first_line():
    def segment(name, rows, drivers, note=""):
        found = {"drivers": drivers, "clear_drivers": [*drivers], "drivers_note": note}
        return Segment(value=name, rows=rows, model="global", **found)

    common = {f"x{index}": 0.05 for index in range(20)}
    segments = [segment(f"large {index}", 900, common) for index in range(30)]
    segments += [segment("small", 200, {"rain": 1}), segment("tiny", 9, {}, "too few")]
    view = segment_driver_charts(segments)["segment_drivers"]
    assert view["rows"][0]["shares"][view["columns"].index("rain")] == 1
    assert view["left_out"] == {"too few": ["tiny"]}


def test_a_combination_is_drawn_over_its_three_parts(train):
    model = markup(train)
    recipe, rows = model.bundle.recipe, model.bundle.encode(model.db, model.typed(model.frame))
    index, triple = next((i, f) for i, f in enumerate(recipe.features) if len(f.parts) == 3)
    axis = Axis(index, cap=len(triple.levels))
    codes = Term((axis,), np.arange(axis.size, dtype=float)[:, None])
    terms, names = Additive(np.zeros(1), (codes,)), Names(model.bundle)
    charts = term_charts(terms, recipe, model.bundle.target, rows.x, names)
    axes, table = charts["joint"][0]["axes"], charts["joint"][0]["outputs"][0]["table"]
    assert [axis["column"] for axis in axes] == [SCRIPT, END, IMAGE]
    assert np.isfinite(table).mean() > 0.9
    for place in map(tuple, np.argwhere(np.isfinite(table))):
        labels = [axis["values"][at] for axis, at in zip(axes, place, strict=True)]
        assert triple.levels[int(table[place])] == " \N{MULTIPLICATION SIGN} ".join(labels)


@pytest.mark.parametrize("trained", [sales, markup, grades])
def test_each_waterfall_leads_from_the_average_to_the_group(train, trained):
    groups = [
        g for by in packed_data(trained(train).result.report)["groupings"] for g in by["groups"]
    ]
    assert groups
    for group in groups:
        reached = group["overall"] + sum(value for _, value in group["steps"])
        assert reached == pytest.approx(group["actual"], abs=1e-6)


@pytest.mark.parametrize("rate", [0.01, 0.5])
def test_the_curves_agree_with_scikit_learn(rate):
    random = np.random.default_rng(0)
    chance = random.beta(1, 1 / rate - 1, 20_000)
    happened = random.random(len(chance)) < chance
    curves = class_curves(chance, happened)
    area = -np.trapezoid(curves["roc"]["y"], curves["roc"]["x"])
    assert area == pytest.approx(roc_auc_score(happened, chance), abs=0.003)
    np.testing.assert_allclose(curves["calibration"]["x"], curves["calibration"]["y"], atol=0.03)
    assert curves["precision"]["y"][0] == pytest.approx(happened.mean())


@given(st.floats(allow_nan=False, min_value=-1e300, max_value=1e300))
def test_a_written_number_reads_back(value):
    text = number(value).replace(",", "").replace("\N{MINUS SIGN}", "-")
    assert float(text) == pytest.approx(value, rel=0.006, abs=1e-320)


@pytest.mark.parametrize(
    ("trained", "own"),
    [(sales, {"predicted_against_actual", "residuals"}), (markup, {"confusion", "roc"})],
)
def test_the_run_holds_the_images(train, home, tmp_path, trained, own):
    client = MlflowClient(home.tracking_uri)
    folder = Path(client.download_artifacts(trained(train).result.run_id, "charts", str(tmp_path)))
    assert {path.stem for path in folder.iterdir()} == {"algorithms", "importance"} | own
    for path in folder.iterdir():
        pixels = np.asarray(Image.open(path).convert("RGB"), dtype=int)
        assert (pixels[..., 2] > pixels[..., 0] + 50).sum() > 200, "nothing blue was drawn"


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_thousand_segments_stay_under_five_megabytes(train):
    random, rows = np.random.default_rng(0), 40_000
    store, price = np.arange(rows) % 1000, random.random(rows)
    sold = random.normal(size=1000)[store] + price + random.normal(size=rows) / 2
    frame = pd.DataFrame({"store": [f"Store {s}" for s in store], "price": price, "sold": sold})
    report = Path(train(frame, target="sold", segment_by="store", algorithm="glm")["report"])
    data = packed_data(report)
    assert len(data["segments"]["table"]["rows"]) == 1000
    assert len(data["groupings"][0]["groups"]) > 800
    assert report.stat().st_size < 5_000_000
