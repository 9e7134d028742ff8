import re

import pytest
from doc_commands import ROOT, run_block, shell_blocks

pytestmark = pytest.mark.exhaustive


def without_figures(text):
    return re.sub(r"[\d.,]*\d", "0", " ".join(text.split()))


@pytest.mark.parametrize("guide", ["call-list", "forecast", "nightly"])
def test_a_guide_runs_and_prints_what_it_shows(guide, prefect_api, tmp_path):
    page = f"docs/guides/{guide}.md"
    printed = without_figures("".join(run_block(one, tmp_path) for one in shell_blocks(page)))
    shown = re.findall(r"(?ms)^```text\n(.*?)^```$", (ROOT / page).read_text("utf-8"))
    assert len(shown) == 2
    for line in "".join(shown).splitlines():
        assert without_figures(line) in printed
