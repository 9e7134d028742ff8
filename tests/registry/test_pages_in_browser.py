"""An analyst's way through the pages of `stratafit ui`, in Chromium."""

import json
import re
import shutil

import pytest
from background import OWN_SERVERS, running, until
from chromium import chromium
from playwright.sync_api import expect
from postgres_server import free_port

from stratafit.registry import aliases
from stratafit.registry.attempts import Attempt
from stratafit.registry.catalog import read_catalog
from stratafit.registry.store import tracking_client
from stratafit.registry.stored import load_bundle

pytestmark = [
    pytest.mark.exhaustive,
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed"),
]

MARKUP = "<b>a</b> *b* _c_ ![d](http://127.0.0.1/d.png) :smile:"
CHARTS = "[...document.images].filter((image) => image.naturalWidth == 700)"
expect.set_options(timeout=60_000)


@pytest.fixture
def page(shop, tmp_path):
    """At the link that `ui` prints, after a retrain was killed."""
    Attempt(name="shop", flow_run_id=None).saved()
    log = tmp_path / "ui.log"
    command = ["stratafit", "ui", "--mlflow-port", free_port(), "--prefect-port", free_port()]
    with running(command, log, OWN_SERVERS) as ui, chromium() as browser:
        link, address = until(lambda: re.findall(r"MLflow: +((\S+)/#\S+)\n", log.read_text()), ui)[
            0
        ]
        page = browser.new_page(base_url=address, viewport={"width": 1800, "height": 1000})
        page.set_default_timeout(60_000)
        page.route(lambda url: not url.startswith(address), lambda route: route.abort())
        until(lambda: has_concluded(shop), ui)
        page.goto(link)
        yield page
        assert "Traceback" not in log.read_text() and "may be behind" not in log.read_text()


def has_concluded(home):
    return not list(home.folder("attempts", "shop").glob("*.json"))


def save_as(page, button, name):
    page.get_by_role("button", name=f"{button} model").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("combobox").click()
    page.get_by_text("Create New Model", exact=True).click()
    dialog.get_by_placeholder("Input a model name").fill(name)
    with page.expect_response("**/model-versions/create") as created:
        dialog.get_by_role("button", name=button, exact=True).click()
    assert created.value.ok, created.value.text()


def test_the_pages_tell_the_truth_and_their_buttons_work(page, shop):
    first, second = read_catalog(shop, "shop").versions
    for name in ("v1 promoted", "v2 awaiting approval", "killed"):
        expect(page.get_by_role("link", name=name, exact=True)).to_be_visible()
    experiment = re.search(r"experiments/(\d+)/runs", page.url)[1]

    runs = json.dumps([first.run_id, second.run_id])
    page.goto(f'/#/compare-runs?runs={runs}&experiments=["{experiment}"]')
    page.get_by_text("importance.png").dispatch_event("click")  # it may be under its own panel
    page.wait_for_function(f"new Set({CHARTS}.map((image) => image.src)).size == 2")

    page.goto(f"/#/experiments/{experiment}/models/{second.model_id}")
    expect(page.get_by_text(f"shop (#{second.tags['fingerprint']})").first).to_be_visible()
    expect(page.locator("a[href*='models/shop/versions/2']").first).to_be_visible()
    save_as(page, "Register", "registered")
    page.goto("/#/models/registered/versions/1")
    save_as(page, "Promote", "copied")
    assert load_bundle(shop, "copied", 1).folder == load_bundle(shop, "shop", 2).folder

    client = tracking_client(shop)
    client.copy_model_version("models:/shop/1", "shop")
    for number in (2, 3):  # with no command in between
        client.set_registered_model_alias("shop", "champion", str(number))
        until(lambda number=number: read_catalog(shop, "shop").history[-1].version == number)
    assert [aliases.rollback(shop, "shop", MARKUP).version for _ in range(2)] == [2, 1]
    for path in ("models/shop/versions/2", f"experiments/{experiment}/runs/{second.run_id}"):
        page.goto(f"/#/{path}")
        expect(page.locator("p", has_text="Version 2: rolled back.")).to_contain_text(MARKUP)
