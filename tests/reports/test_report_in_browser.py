"""The report in Chromium: alone, and inside the real MLflow UI."""

import base64
import gzip
import json
import re
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from chromium import chromium
from explained_models import (
    END,
    IMAGE,
    LINK,
    MEETINGS,
    SCRIPT,
    claims,
    grades,
    markup,
    members,
    returns,
    sales,
)
from mlflow import MlflowClient
from playwright.sync_api import expect
from series_tables import ELASTICITY, weekly

from stratafit.flows.scoring import score
from stratafit.runtime.servers import mlflow_pages
from stratafit.spec.config import Job
from stratafit.spec.results import Remedy
from stratafit.spec.table import Alert

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")

PATIENCE = 120_000  # ms, for a busy machine
expect.set_options(timeout=PATIENCE / 4)

# Picks every option of every list, and returns the lists whose card did not change.
WORK_THE_LISTS = """() => [...document.querySelectorAll("select")].filter((select) => {
    const seen = new Set(), count = Math.min(select.length, 4), first = select.selectedIndex;
    for (const index of count > 1 ? [...Array(count).keys(), first] : []) {
        select.selectedIndex = index;
        select.dispatchEvent(new Event("change"));
        seen.add(select.closest(".card").textContent);
    }
    return count > 1 && seen.size < 2;
}).map((select) => select.id)"""

# Moves a lever for each example of each segment in turn, and reads the panel.
WORK_THE_LEVERS = """() => {
    const seen = [], text = (id) => byId(id).textContent;
    const texts = (nodes) => [...nodes].map((node) => node.textContent);
    const levers = [...byId("levers").querySelectorAll("select")];
    const pick = (select, index) => {
        select.selectedIndex = index % select.length;
        select.dispatchEvent(new Event("change"));
    };
    for (let group = 0; group < byId("what-if-group").length; group++) {
        pick(byId("what-if-group"), group);
        for (let row = 1; row < byId("what-if-row").length; row++) {
            pick(byId("what-if-row"), row);
            pick(levers[seen.length % levers.length], Math.floor(seen.length * 1.618));
            const moved = levers.filter((one) => one.selectedIndex);
            seen.push({
                cells: Object.fromEntries([
                    ...[...byId("what-if-cells").rows].map((line) => texts(line.cells)),
                    ...moved.map((one) => [one.previousSibling.data, one.value]),
                ]),
                prediction: text("what-if-prediction"),
                detail: text("what-if-detail"),
                reasons: texts(byId("what-if-reasons").children),
            });
        }
    }
    return seen;
}"""

# Lays the page out for printing, and returns what leaves its card or does not fit on A4.
ON_PAPER = """() => {
    dispatchEvent(new Event("beforeprint"));
    const faults = [...document.querySelectorAll("main :is(table, .main-svg)")].filter((node) => {
        const { right, width, height } = node.getBoundingClientRect();
        const card = node.closest(".card").getBoundingClientRect();
        return right > card.right || width > 703 || (node.matches("svg") && height > 900);
    });
    dispatchEvent(new Event("afterprint"));
    return faults.map((node) => node.closest("[id]").id);
}"""

# The figures beside bars that a label covers, or that leave their chart.
COVERED_FIGURES = """() => [...document.querySelectorAll(".bartext")].filter((figure) => {
    const box = (node) => node.getBoundingClientRect(), chart = figure.closest(".js-plotly-plot");
    const start = Math.max(...[...chart.querySelectorAll(".ytick")].map((one) => box(one).right));
    return box(figure).width && (box(figure).left < start || box(figure).right > box(chart).right);
}).map((figure) => figure.textContent)"""


@pytest.fixture(scope="module")
def models(train):
    """Trained first: a flow cannot start inside Playwright's event loop."""
    return {
        trained.__name__: trained(train)
        for trained in (sales, markup, grades, returns, claims, members)
    }


@pytest.fixture(scope="module")
def forecast(train):
    rows = weekly(60, 2, 2).drop(columns="truth").replace({"store 0": IMAGE, "item 1": END})
    return train(rows.rename(columns={"price": LINK}), target="units", time="week")


@pytest.fixture(scope="module")
def browser(models, forecast):
    with chromium() as browser:
        yield browser


def new_page(browser, **device):
    page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}} | device)
    page.set_default_timeout(PATIENCE)
    return page


@pytest.fixture
def page(browser):
    with new_page(browser) as page:
        yield page


@pytest.fixture(scope="module")
def pages():
    """Those that are open, and what went wrong in them. Opening one takes seconds."""
    return {}, []


@pytest.fixture
def opened(browser, pages):
    """Opens a report. The test fails on any console line, dialog or further request."""
    known, faults = pages

    def open_report(path, **device):
        if (key := (str(path), str(device))) not in known:
            page = known[key] = new_page(browser, **device)
            page.on("console", lambda line: faults.append(line.text))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
            page.on("request", lambda sent: sent.is_navigation_request() or faults.append(sent.url))
            page.goto(Path(path).as_uri())
            page.wait_for_selector("body[data-ready]")
        return known[key]

    faults.clear()
    yield open_report
    assert not faults


def work_the_navigation(frame):
    for button in frame.locator("nav button").all():
        button.click()
        expect(frame.locator(f"#{button.get_attribute('data-section')}")).to_be_in_viewport()
        expect(frame.locator(f"#{button.get_attribute('data-section')}")).to_be_focused()
        expect(button).to_have_attribute("aria-current", "true")


@pytest.mark.parametrize(
    ("name", "charts"),
    [
        ("sales", "fit residuals errors term interaction segment-gaps segment-drivers"),
        ("claims", "fit residuals errors term segment-drivers"),
        (
            "markup",
            "confusion roc precision calibration gains term interaction segment-gaps trade-off",
        ),
        ("grades", "confusion roc precision calibration gains"),
        ("returns", "timeline confusion roc"),
    ],
)
def test_every_chart_is_drawn_and_every_list_works(models, opened, name, charts):
    page = opened(models[name].result.report)
    for chart in f"{charts} distribution folds ranking importance dependence waterfall".split():
        assert page.locator(f"#{chart} :is(.trace, .hm)").count(), chart
    assert page.locator("#doubts tbody tr").count()
    assert page.evaluate(WORK_THE_LISTS) == []


def test_terms_that_multiply_read_as_factors(models, opened):
    page = opened(models["claims"].result.report)
    page.locator("#term-name").select_option(label="area")
    texts = page.locator("#term .bartext").all_text_contents()
    low, high = sorted(float(text.removeprefix("\N{MULTIPLICATION SIGN} ")) for text in texts)
    assert low < 1 < high
    assert high / low == pytest.approx(3, rel=0.15)


def test_the_slider_and_the_tables_work_on_a_narrow_page(models, opened):
    result = models["markup"].result
    page = opened(result.report, viewport={"width": 420, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    work_the_navigation(page)

    expect(page.locator("#threshold-recall")).to_have_text(f"{result.metrics['recall']:.1%}")
    expect(page.locator("#confusion")).to_contain_text(str(result.confusion[1][1]))
    page.locator("#threshold").fill("0")
    expect(page.locator("#threshold-recall")).to_have_text("100.0%")
    expect(page.locator("#confusion")).to_contain_text(str(sum(result.confusion[1])))

    heading = page.locator("#leaderboard").get_by_role("button", name="AUC")
    heading.click()
    expect(page.locator("#leaderboard tbody tr").first).to_contain_text("Guessing")
    heading.click()
    expect(page.locator("#leaderboard tbody tr").last).to_contain_text("Guessing")
    expect(page.locator("#leaderboard .footnotes")).to_contain_text("Undefined: ")
    expect(page.locator("#duel")).to_contain_text("The champion, version 1")

    page.locator("#segment-table-search").fill("</scr")
    expect(page.locator("#segment-table tbody td:first-child")).to_have_text([END])


def figure_of(text):
    value = float(text.replace(",", "").replace("\N{MINUS SIGN}", "-").rstrip("%."))
    return value / 100 if text.endswith("%") else value


@pytest.mark.parametrize(
    "name",
    [
        "markup",
        "returns",
        *(pytest.param(n, marks=pytest.mark.exhaustive) for n in ("sales", "claims", "grades")),
    ],
)
def test_the_what_if_panel_equals_score(models, opened, tmp_path, name):
    result = models[name].result
    seen = opened(result.report).evaluate(WORK_THE_LEVERS)
    rows = pd.DataFrame([one["cells"] for one in seen]).replace("(blank)", None)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    job = Job(data=tmp_path / "rows.csv", output=tmp_path / "scored.parquet", explain=True)
    score(result.name, job, version=result.version)
    assert len(seen) >= 20
    for shown, own in zip(seen, pd.read_parquet(job.output).to_dict("records"), strict=True):
        assert shown["reasons"] == [text for n in "123" if (text := own[f"reason_{n}"])]
        if result.classes:
            label = result.classes[1] if result.task == "binary" else own["prediction"]
            assert shown["prediction"] == f"{own[f'probability_{label}']:.1%}"
            assert shown["detail"].startswith(f"Predicted: {own['prediction']}.")
        else:
            texts = [shown["prediction"], *shown["detail"].split()[2::2]]
            expected = [own[f"prediction{end}"] for end in ("", "_low", "_high")]
            assert [*map(figure_of, texts)] == pytest.approx(expected, rel=0.005)


def test_a_weighted_model_with_costs_labels_and_private_columns(models, opened):
    result = models["members"].result
    page = opened(result.report)
    with duckdb.connect(result.warehouse, read_only=True) as db:
        holdout = db.sql("from predictions").df()
    left, chance = holdout.actual == "1", holdout.probability_1
    weight = (1 + 2 * left) / (1 + 2 * left).mean()

    def profit(value, cost):
        return (weight * (value * left - cost))[chance >= cost / value].sum()

    gain = profit(100, 40) - max((weight * (100 * left - 40)).sum(), 0)
    expect(page.locator("#what-to-do")).to_contain_text(f"that did {gain:,.0f} better")
    page.fill("#profit-value", "500")
    page.fill("#profit-cost", "350")
    expect(page.locator("#profit-cut-off")).to_have_text("70%")
    expect(page.locator("#profit-best")).to_have_text(f"{profit(500, 350):,.0f}")
    page.fill("#profit-cost", "600")
    expect(page.locator("#profit-cut-off")).to_have_text("None pays")

    counts = pd.crosstab(left, chance >= 0.4).to_numpy().ravel()
    drawn = page.locator("#confusion .heatmap-label").all_text_contents()
    assert sorted(map(int, drawn)) == sorted(counts)
    guess = result.verdict.against_baseline.champion
    assert guess == pytest.approx(result.baseline.metrics["log_loss"], rel=1e-3)

    assert "fee" not in page.inner_text("#what-drives").replace("Monthly fee", "")
    labels = page.locator("#importance .ytick").all_text_contents()
    assert "◆ Monthly fee" in labels
    assert all(any(f"{days} days" in label for label in labels) for days in (30, 90))
    assert set(MEETINGS) < set(page.locator("#what-if-cells td").all_text_contents())
    packed = page.text_content("#packed-data")
    data = json.loads(gzip.decompress(base64.b64decode(packed)))
    assert set(data["examples"]["withheld"]) == {"agent", "note"}
    assert "unnamed" not in json.dumps(data["examples"])
    assert "secret" not in json.dumps(data) + page.inner_text("main")
    expect(page.locator("#what-drives")).to_contain_text("note: in rows that mention “")


def test_on_a_phone_and_on_paper(models, opened):
    phone = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
    page = opened(models["sales"].result.report, **phone)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate(COVERED_FIGURES) == []

    first, table = page.locator("#leaderboard td").first, page.locator("#leaderboard .scroll")
    before = first.bounding_box()["x"]
    assert table.evaluate("(box) => (box.scrollBy(300, 0), box.scrollLeft)")
    assert first.bounding_box()["x"] == before

    page.locator("#fit").evaluate("(chart) => chart.scrollIntoView({block: 'center'})")
    start, touch = page.evaluate("scrollY"), page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 5]):
        points = [{"x": 220, "y": 400 - 30 * step}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function(f"() => scrollY > {start + 50}")
    assert page.evaluate(ON_PAPER) == []


def test_each_remedy_says_what_became_of_it(models, opened, tmp_path):
    def remedy(gain, **outcome):
        figures = {"loss": "mae", "gain": gain, "low": gain - 0.02, "high": gain + 0.02}
        return Remedy(kind="drop", columns=[], description="Try", settings={}, **figures, **outcome)

    remedies = [
        remedy(0.09, recommended=True, applied=True, shift=2.5),
        remedy(0.05, recommended=False, note="Helps alone."),
        remedy(0.01, recommended=False),
        remedy(-0.3, recommended=False),
    ]
    models["grades"].write(tmp_path / "r.html", remedies)
    expect(opened(tmp_path / "r.html").locator("#remedies tbody tr")).to_have_text(
        [
            "Try +9.0% +7.0% to +11.0% +2.500 Applied",
            "Try Helps alone. +5.0% +3.0% to +7.0% Not recommended",
            "Try +1.0% \N{MINUS SIGN}1.0% to +3.0% No clear gain",
            "Try -30.0% -32.0% to -28.0% Harmful".replace("-", "\N{MINUS SIGN}"),
        ]
    )


def test_markup_in_names_and_values_stays_text(models, opened, tmp_path):
    figures = {"loss": "log_loss", "gain": 0.04, "low": 0.01, "high": 0.07, "recommended": True}
    remedy = Remedy(kind="bucket", columns=[END], description=IMAGE, settings={}, **figures)
    alert = Alert(kind="missing", columns=[END], message=END + IMAGE)
    models["markup"].write(tmp_path / "r.html", [remedy], alerts=[alert], excluded={LINK: IMAGE})
    page = opened(tmp_path / "r.html")

    expect(page.locator("#remedies tbody tr")).to_have_text(
        f"{IMAGE} +4.0% +1.0% to +7.0% Recommended"
    )
    expect(page.locator("#alerts")).to_contain_text(END + IMAGE)
    assert {SCRIPT, END} <= set(page.locator("#importance .ytick").all_text_contents())
    assert LINK in page.locator("#segment-gaps .ytick").all_text_contents()
    assert SCRIPT in page.locator("#segment-drivers .xtick").all_text_contents()
    page.evaluate("Plotly.Fx.hover('confusion', {xval: 1, yval: 0})")
    expect(page.locator("#confusion .hovertext")).to_contain_text(
        f"actually {END}, predicted {IMAGE}"
    )
    page.evaluate(WORK_THE_LISTS)
    assert page.locator("main :is(script, img, a)").count() == 0


def test_a_forecasts_totals_are_the_sums_of_their_parts(forecast, opened):
    page = opened(forecast["report"])
    drawn, totals = "document.getElementById('timeline').data.at(-1).y", {}
    for grouping in page.locator("#grouping option").all_text_contents():
        page.select_option("#grouping", label=grouping)
        lines = [page.evaluate(drawn)]
        for index in range(1, page.locator("#line option").count()):
            page.select_option("#line", index=index)
            lines.append(page.evaluate(drawn))
        totals[grouping] = [sum(week) for week in zip(*lines, strict=True)]
    assert list(totals) == ["Total", "By store", "By item", "Each series"]
    assert all(one == pytest.approx(totals["Total"], rel=1e-4) for one in totals.values())
    told = re.search(r"10% more lowers units by about (\d+)%", page.inner_text("#what-drives"))
    assert int(told[1]) == pytest.approx(100 * (1 - 1.1**ELASTICITY), abs=4)
    assert page.evaluate(ON_PAPER) == []
    expect(page.locator("#series-table")).to_contain_text(f"{IMAGE} / item 0")
    assert page.locator("main :is(script, img, a)").count() == 0


@pytest.fixture
def mlflow_ui(home):
    with mlflow_pages(home, 0) as address:  # what `stratafit ui` starts, on any free port
        yield address()


@pytest.mark.exhaustive
def test_it_works_inside_the_mlflow_ui(models, page, home, mlflow_ui):
    result, faults = models["markup"].result, []
    experiment = MlflowClient(home.tracking_uri).get_run(result.run_id).info.experiment_id
    # MLflow's own page is not ours to judge, but it must not leave the machine either.
    page.route(
        lambda url: url.startswith("http") and not url.startswith(mlflow_ui), lambda r: r.abort()
    )
    page.on("request", lambda sent: sent.frame.parent_frame and faults.append(sent.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "console",
        lambda line: line.location["url"].startswith(mlflow_ui) or faults.append(line.text),
    )
    page.goto(f"{mlflow_ui}/#/experiments/{experiment}/runs/{result.run_id}/artifacts/report.html")

    frame = page.frame_locator("iframe[sandbox='allow-scripts']")
    frame.locator("body[data-ready]").wait_for()
    work_the_navigation(frame)
    frame.locator("#threshold").fill("0")
    expect(frame.locator("#threshold-recall")).to_have_text("100.0%")
    assert frame.locator("body").evaluate(WORK_THE_LISTS) == []
    assert [fault for fault in faults if not str(fault).startswith(f"blob:{mlflow_ui}")] == []
