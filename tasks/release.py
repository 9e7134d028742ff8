"""From a challenger to a registered version, and perhaps to the champion."""

import numpy as np
import tomlkit

from ..bundle.warehouse import write_snapshot, write_warehouse
from ..gate.champion import ChampionOnNewData
from ..gate.quality import refit_losses
from ..gate.verdict import Evidence, decide
from ..registry import aliases, packaging, runs
from ..registry.catalog import read_catalog
from ..registry.store import reaching, tracking_client
from ..registry.stored import load_bundle
from ..spec.results import TrainResult, Verdict
from ..spec.table import Dataset
from .kept_remedies import remedies_in_use
from .step import Run, step
from .training import Challenger, Matrix

REPRODUCED_ROWS = 500


@step("Checking for changes", retry=True)
def unchanged_result(run: Run, dataset: Dataset) -> TrainResult | None:
    """The newest version's result, where this run would only make that version again."""
    catalog = read_catalog(run.home, run.config.name)
    if not catalog.versions:
        return None
    newest = catalog.versions[-1]
    stored = run.home.result(catalog.name, newest.number)  # written last, so the run finished
    same = (dataset.fingerprint, run.config.recipe_digest())
    if same != (newest.tags.get("fingerprint"), newest.tags.get("recipe")) or not stored.exists():
        return None
    result = TrainResult.model_validate_json(stored.read_bytes())
    if result.run_id != newest.run_id or (run.accept_data and not result.verdict.promote):
        return None
    live = f"Version {catalog.champion} stays live" if catalog.champion else "No version is live"
    reason = (
        f"Skipped: the data and the configuration are unchanged since version {newest.number}. "
        f"{live}. --force trains anyway."
    )
    report = str(run.home.report(catalog.name, newest.number))
    changes = {"skipped": True, "promoted": False, "reason": reason, "report": report}
    return result.model_copy(update=changes | {"seconds": run.seconds})


@step("Comparing with the champion")
def judge(run: Run, matrix: Matrix, challenger: Challenger) -> Verdict:
    bundle, baseline, champion = challenger.bundle, challenger.baseline, None
    if run.champion:
        incumbent = ChampionOnNewData(run.db, run.champion, run.config, bundle.manifest.dataset)
        champion = incumbent.duel(baseline.loss, matrix.rows, baseline.after)
    refit = refit_losses(baseline.loss, bundle.holdout_model, bundle.served, matrix.rows)
    labels = bundle.recipe.segment_labels
    return decide(
        Evidence(baseline, challenger.evaluation, refit, labels, champion, run.accept_data)
    )


@step("Registering the version", retry=True)
def register(run: Run, run_id: str, challenger: Challenger, verdict: Verdict) -> int:
    bundle, sample = challenger.bundle, challenger.holdout.slice(0, REPRODUCED_ROWS)
    fingerprint = bundle.manifest.dataset.fingerprint
    settings = run.config.model_dump(mode="json", exclude_defaults=True)
    run.artifact("config.toml").write_text(tomlkit.dumps(settings), "utf-8")
    predictions = bundle.served.predict(bundle.encode(run.db, sample))
    tags = {
        "algorithm": bundle.manifest.algorithm,
        "fingerprint": fingerprint,
        "recipe": run.config.recipe_digest(),
        "metric": challenger.evaluation.metric,
        "holdout": str(challenger.evaluation.metrics.get(challenger.evaluation.metric) or ""),
        "verdict": "passed" if verdict.promote else "refused",
        "max_age_days": str(run.config.gate.max_age_days),
        "reason": verdict.reason,
    }
    with run.home.lock("snapshots"), reaching(run.home):  # or `prune` could take it for unused
        write_snapshot(run.db, run.home.snapshot(fingerprint))
        bundle.version = packaging.register(run.home, run_id, bundle, sample, predictions, tags)
        stored = load_bundle(run.home, run.config.name, bundle.version)
    again = stored.served.predict(stored.encode(run.db, sample))
    if not np.allclose(again.scores, predictions.scores, rtol=1e-9, atol=1e-12):
        raise RuntimeError(
            f"Version {bundle.version} does not reproduce its predictions once stored."
        )
    return bundle.version


@step("Logging to MLflow")
def log_runs(run: Run, run_id: str, version: int, challenger: Challenger) -> None:
    runs.log_evaluation(run.home, run_id, version, challenger.evaluation)
    if remedies := remedies_in_use(run):
        runs.log(tracking_client(run.home), run_id, tags={"remedies": remedies})
    if table := runs.segment_table(challenger.evaluation):
        run.artifact("segments.json").write_text(table, "utf-8")


@step("Writing the tables")
def publish_tables(run: Run, matrix: Matrix, challenger: Challenger) -> None:
    write_warehouse(run.db, run.home.warehouse(run.config.name), challenger.bundle, matrix.rows)


@step("Acting on the verdict", retry=True)
def move_alias(run: Run, version: int, verdict: Verdict) -> tuple[bool, str]:
    """Whether the version went live, and why."""
    name = run.config.name
    if not verdict.promote:
        return False, verdict.reason
    if run.config.gate.require_approval:
        aliases.await_approval(run.home, name, version)
        return False, f"{verdict.reason} It awaits approval: `stratafit promote {name} {version}`."
    if aliases.promote_over(run.home, name, version, verdict.champion, verdict.reason):
        return True, verdict.reason
    return False, "Someone moved the champion alias during this run, so the comparison has lapsed."
