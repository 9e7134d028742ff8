"""Whether there is anything new to train on, and whether the challenger should go live."""

from dataclasses import replace
from functools import partial

from ..bundle.bundle import Bundle
from ..data.ingest import Ingested
from ..gate.champion import ChampionOnNewData
from ..gate.forecast import over_forecast
from ..gate.holds import find_hold
from ..gate.verdict import Evidence, decide, wins_clearly
from ..models.selection.level import follows_level
from ..registry.catalog import UNRELEASED, read_catalog
from ..registry.stored import read_result
from ..spec.home import Home
from ..spec.results import TrainResult, Verdict
from .ingest import rolled_back
from .step import step
from .train import Challenger


@step("Checking for changes")
def unchanged_result(ingested: Ingested, accept_data: bool) -> TrainResult | None:
    """The newest version's result, where this run would only make that version again."""
    home, config = Home(), ingested.config
    catalog = read_catalog(home, config.name)
    if not catalog.versions:
        return None
    newest = catalog.versions[-1]
    same = {"fingerprint": ingested.dataset.fingerprint, "recipe": config.recipe_digest()}
    is_same = same.items() <= newest.tags.items() and newest.tags["verdict"] != UNRELEASED
    result = read_result(home, config.name, newest.number) if is_same else None
    if not result or result.run_id != newest.run_id or (accept_data and not result.verdict.promote):
        return None
    live = f"Version {catalog.champion} stays live" if catalog.champion else "No version is live"
    reason = (
        f"Skipped: the data and the configuration are unchanged since version {newest.number}. "
        f"{live}. --force trains anyway."
    )
    report = str(home.report(config.name, newest.number))
    changes = {"skipped": True, "promoted": False, "reason": reason, "report": report}
    return result.model_copy(update=changes)


@step("Comparing with the champion")
def judge(challenger: Challenger, champion: Bundle | None, accept_data: bool) -> Verdict:
    baseline, review = challenger.baseline, challenger.features.review
    labels = challenger.bundle.recipe.segment_labels
    evidence = Evidence(baseline, challenger.evaluation, labels, None)
    if not champion:
        return decide(evidence)
    if champion.recipe.forecast:
        return over_forecast(decide(evidence), champion, accept_data)
    labelled, loss = challenger.features.labelled, baseline.contrast.loss
    duel = partial(ChampionOnNewData(champion, labelled).duel, loss, challenger.rows)
    hold = None if accept_data else find_hold(labelled, champion, rolled_back(champion.name))
    if hold and hold.later and not review.objection and wins_clearly(duel(hold.later).contrast):
        hold = None
    trend = challenger.bundle.holdout_model.trend
    return decide(
        replace(
            evidence,
            champion=duel(),
            accept_data=accept_data,
            hold=hold.reason if hold else None,
            change=review.change,
            has_moved=review.has_moved or bool(review.change) or follows_level(trend),
            record_counts=bool(review.best) and not review.is_champion_at_fault,
        )
    )
