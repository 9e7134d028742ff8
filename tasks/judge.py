"""Whether there is anything new to train on, and whether the challenger should go live."""

from ..bundle.bundle import Bundle
from ..data.ingest import Ingested
from ..gate.champion import ChampionOnNewData
from ..gate.quality import refit_losses
from ..gate.verdict import Evidence, decide
from ..registry.catalog import read_catalog
from ..registry.packaging import UNRELEASED
from ..registry.stored import read_result
from ..spec.home import Home
from ..spec.results import TrainResult, Verdict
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
    bundle, baseline, rows, duel = challenger.bundle, challenger.baseline, challenger.rows, None
    if champion:
        on_new_data = ChampionOnNewData(champion, challenger.features.labelled)
        duel = on_new_data.duel(baseline.loss, rows, baseline.after)
    refit = refit_losses(baseline.loss, bundle.holdout_model, bundle.served, rows)
    labels = bundle.recipe.segment_labels
    return decide(Evidence(baseline, challenger.evaluation, refit, labels, duel, accept_data))
