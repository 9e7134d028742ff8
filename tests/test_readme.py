import re

import pandas as pd
import pytest
from doc_commands import ROOT, run_block, shell_blocks
from made_tables import sales

from stratafit.spec.config import Config


def test_the_walk_through_runs(prefect_api, tmp_path):
    (block,) = shell_blocks("README.md")
    assert "deals: champion 1" in run_block(block, tmp_path)
    assert len(pd.read_csv(tmp_path / "scored.csv").dropna(subset="reason_1")) == 8000
    actions = pd.read_csv(tmp_path / "actions.csv")
    # In the demo's table, a discount only moves small customers.
    discounts = actions.groupby("customer_size").recommended_discount.mean()
    assert discounts["Small"] > 5 > discounts["Enterprise"]


@pytest.mark.exhaustive
def test_the_python_example_runs(prefect_api, tmp_path):
    sales(300).to_csv(tmp_path / "sales.csv", index=False)
    (example,) = re.findall(r"(?ms)^```python\n(.*?)^```$", (ROOT / "docs/commands.md").read_text())
    (tmp_path / "example.py").write_text(example)
    assert "prediction" in run_block("python example.py", tmp_path)


def test_every_link_in_the_docs_leads_to_a_file():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), (page.name, link)


def test_the_configuration_page_names_every_key():
    page = (ROOT / "docs/configuration.md").read_text("utf-8")
    assert [key for key in Config.model_fields if not re.search(rf"`\[?{key}\b", page)] == []
