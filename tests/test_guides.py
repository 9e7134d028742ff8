import pytest
from doc_commands import blocks, not_printed, run_block, shell_blocks

pytestmark = pytest.mark.exhaustive


@pytest.mark.parametrize("guide", ["call-list", "forecast", "nightly"])
def test_a_guide_runs_and_prints_what_it_shows(guide, prefect_api, tmp_path):
    page = f"docs/guides/{guide}.md"
    printed = "".join(run_block(one, tmp_path) for one in shell_blocks(page))
    shown = blocks(page, "text")
    assert len(shown) == 2
    assert not_printed("".join(shown), printed) == []
