import re

import pandas as pd
import pytest
from doc_commands import ROOT, blocks, not_printed, run_block, shell_blocks
from made_tables import sales

from stratafit.spec.config import Config


@pytest.fixture(scope="module")
def walk(prefect_api, tmp_path_factory):
    """The README's commands, the folder in which they ran, and what they printed."""
    (commands,) = shell_blocks("README.md")
    folder = tmp_path_factory.mktemp("walk")
    return commands, folder, run_block(commands, folder)


def test_the_walk_through_runs(walk):
    _, folder, printed = walk
    assert not_printed(blocks("README.md", "text")[0], printed) == []
    assert len(pd.read_csv(folder / "scored.csv").dropna(subset="reason_1")) == 8000
    actions = pd.read_csv(folder / "actions.csv")
    # In the demo's table, a discount only moves small customers.
    discounts = actions.groupby("customer_size").recommended_discount.mean()
    assert discounts["Small"] > 5 > discounts["Enterprise"]


@pytest.mark.parametrize(
    "name",
    [
        *["configuration", "metrics", "report", "scoring", "decisions", "gate", "data", "commands"],
        *[
            pytest.param(name, marks=pytest.mark.exhaustive)
            for name in ["alerts", "features", "outcomes", "mlflow"]
        ],
    ],
)
def test_a_page_opens_with_a_command_and_what_it_prints(name, walk):
    commands, folder, printed = walk
    page = f"docs/{name}.md"
    if (opening := shell_blocks(page)[0]) not in commands:
        printed = run_block(opening, folder)
    assert not_printed(blocks(page, "text")[0], printed) == []


def test_the_forecasting_page_opens_as_its_guide_does():
    for language in ("sh", "text"):
        opening = blocks("docs/forecasting.md", language)[0]
        assert opening in blocks("docs/guides/forecast.md", language)


@pytest.mark.exhaustive
def test_the_python_example_runs(prefect_api, tmp_path):
    sales(300).to_csv(tmp_path / "sales.csv", index=False)
    (example,) = blocks("docs/commands.md", "python")
    (tmp_path / "example.py").write_text(example)
    assert "prediction" in run_block("python example.py", tmp_path)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}


def test_every_link_in_the_docs_leads_to_a_file_and_its_heading():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
        for path, anchor in links:
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)


def test_the_configuration_page_names_every_key():
    page = (ROOT / "docs/configuration.md").read_text("utf-8")
    assert [key for key in Config.model_fields if not re.search(rf"`\[?{key}\b", page)] == []
