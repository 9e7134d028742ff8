from pathlib import Path

import pytest

from stratafit.cli.demo_table import SETTINGS, write_opportunities
from stratafit.cli.summary import show_training
from stratafit.spec.results import TrainResult

pytestmark = pytest.mark.slow


@pytest.mark.slow
@pytest.mark.parametrize("seed", [7, 1, 2])
def test_a_triple_an_own_model_and_pooling_each_pay(train, tmp_path, capsys, seed):
    write_opportunities(tmp_path / "deals.csv", seed)
    result = TrainResult.model_validate(train(tmp_path / "deals.csv", **SETTINGS))
    triple = result.combination_gains[0]
    assert set(triple.columns) == {"product", "source", "competitors"}
    assert triple.low > 0.02
    tender = next(s for s in result.segments if s.value == "Enterprise / Europe / New")
    assert (tender.model, tender.gain > 0.08) == ("own", True)
    assert set(tender.clear_drivers[:2]) == {"amount", "demo_given"}
    pooled = max(segment.gain for segment in result.segments if segment.model == "pooled")
    assert pooled > 0.02

    show_training(result)
    for text in (capsys.readouterr().out, Path(result.report).read_text("utf-8")):
        assert f"{triple.gain:.1%} less loss on the holdout" in text
        assert f"{tender.gain:.1%} less loss in validation" in text
        assert f"The best gain is {pooled:.1%}" in text
