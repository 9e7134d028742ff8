"""The report in Chromium: alone, and inside the real MLflow UI."""

import shutil
from pathlib import Path

import pytest
from chromium import chromium
from explained_models import END, IMAGE, LINK, SCRIPT, claims, grades, markup, returns, sales
from mlflow import MlflowClient
from playwright.sync_api import expect
from series_tables import weekly

from stratafit.runtime.servers import mlflow_pages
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


@pytest.fixture(scope="module")
def models(train):
    """Trained first: a flow cannot start inside Playwright's event loop."""
    return {
        trained.__name__: trained(train) for trained in (sales, markup, grades, returns, claims)
    }


@pytest.fixture(scope="module")
def forecast(train):
    rows = weekly(60, 2, 2).drop(columns="truth").replace({"store 0": IMAGE, "item 1": END})
    return train(rows.rename(columns={"price": LINK}), target="units", time="week")


@pytest.fixture(scope="module")
def browser(models, forecast):
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.set_default_timeout(PATIENCE)
    yield page
    page.close()


@pytest.fixture
def opened(page):
    """Opens a report. The test fails on any console line, dialog or further request."""
    faults = []
    page.on("console", lambda line: faults.append(line.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda sent: sent.is_navigation_request() or faults.append(sent.url))

    def open_report(path):
        page.goto(Path(path).as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    assert not faults


def work_the_navigation(frame):
    for button in frame.locator("nav button").all():
        button.click()
        expect(frame.locator(f"#{button.get_attribute('data-section')}")).to_be_in_viewport()
        expect(button).to_have_attribute("aria-current", "true")


@pytest.mark.parametrize(
    ("name", "charts"),
    [
        ("sales", "fit residuals errors term interaction segment-sizes segment-drivers"),
        ("claims", "fit residuals errors term segment-drivers"),
        (
            "markup",
            "confusion roc precision calibration gains term interaction segment-sizes trade-off",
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


def test_the_slider_and_the_tables_work_on_a_narrow_page(models, page, opened):
    result = models["markup"].result
    page.set_viewport_size({"width": 420, "height": 700})
    opened(result.report)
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


def test_each_remedy_says_what_became_of_it(models, opened, tmp_path):
    def remedy(gain, **outcome):
        figures = {"loss": "mae", "gain": gain, "low": gain - 0.02, "high": gain + 0.02}
        return Remedy(kind="drop", columns=[], description="Try", settings={}, **figures, **outcome)

    remedies = [
        remedy(0.09, recommended=True, applied=True, shift=2.5),
        remedy(0.05, recommended=False, note="Helps alone."),
        remedy(0.01, recommended=False),
    ]
    models["grades"].write(tmp_path / "r.html", remedies)
    expect(opened(tmp_path / "r.html").locator("#remedies tbody tr")).to_have_text(
        [
            "Try +9.0% +7.0% to +11.0% +2.500 Applied",
            "Try Helps alone. +5.0% +3.0% to +7.0% Not recommended",
            "Try +1.0% \N{MINUS SIGN}1.0% to +3.0% No clear gain",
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
    assert LINK in page.locator("#segment-sizes .ytick").all_text_contents()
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
    expect(page.locator("#series-table")).to_contain_text(f"{IMAGE} / item 0")
    assert page.locator("main :is(script, img, a)").count() == 0


@pytest.fixture
def mlflow_ui(home):
    with mlflow_pages(home, 0) as address:  # what `stratafit ui` starts, on any free port
        yield address()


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
