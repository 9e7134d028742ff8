"""From a panel to a backtested forecast in its bundle, and to the verdict on it."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from ..advice.levers.support import keep_support_sample
from ..bundle.bundle import FORECAST, Bundle
from ..bundle.forecast import ServedForecast
from ..bundle.manifest import Manifest
from ..expectations.contract.retrain import learn_plan_contract
from ..features.panel import PanelRows
from ..features.training_rows import holdout_sample
from ..gate import forecast as gate
from ..gate.forecast_duel import OtherVersion
from ..gate.holds import find_hold
from ..models.forecasting.backtest import Backtested, backtested, plan_misleads
from ..models.forecasting.evaluation import algorithms_for, evaluate, loss_for, record_of
from ..registry.catalog import read_catalog
from ..registry.stored import open_version
from ..spec.home import Home
from ..spec.results import Evaluation, Verdict
from ..spec.table import Alert
from ..sql.engine import spill
from .features import Features
from .ingest import rolled_back
from .series import Series, without_plan
from .step import step


@dataclass(frozen=True)
class ForecastChallenger:
    features: Features
    rows: PanelRows
    bundle: Bundle
    evaluation: Evaluation
    tested: Backtested
    holdout: pa.Table  # a sample of its newest typed rows
    alerts: list[Alert]


def train_forecast(series: Series, folder: Path) -> ForecastChallenger:
    unplanned = backtest_without_plan(series) if series.rows.panel.inputs else None
    tested = backtest(series)
    config = series.features.labelled.config
    if unplanned and plan_misleads(tested, unplanned, loss_for(config), bool(config.levers)):
        return build_forecast(without_plan(series), unplanned, None, folder)
    return build_forecast(series, tested, unplanned, folder)


@step("Backtesting and fitting the forecast")
def backtest(series: Series) -> Backtested:
    return _backtested(series, series.rows)


@step("Backtesting without the planned columns")
def backtest_without_plan(series: Series) -> Backtested:
    return _backtested(series, replace(series.rows, panel=series.rows.panel.with_inputs([])))


@step("Measuring the backtests, and packing the forecast")
def build_forecast(
    series: Series, tested: Backtested, unplanned: Backtested | None, folder: Path
) -> ForecastChallenger:
    features, labelled, recipe = series.features, series.features.labelled, series.features.recipe
    config, loss = labelled.config, loss_for(labelled.config)
    evaluation = evaluate(tested, unplanned, loss, recipe.segment_labels)
    manifest = Manifest(
        config=config.model_dump(mode="json"),
        dataset=labelled.dataset,
        recipe=recipe,
        split=labelled.split,
        excluded=labelled.excluded,
        algorithm=evaluation.algorithm,
        record=record_of(tested, loss),
        swing=gate.swing_of(tested),
    )
    folder = Path(tempfile.mkdtemp(dir=folder), "bundle")
    folder.mkdir()
    served = ServedForecast(recipe, tested.served, unplanned.served if unplanned else None)
    bundle = Bundle(folder, manifest, models={FORECAST: served})
    manifest.contract = learn_plan_contract(labelled, recipe, features.screening, folder)
    keep_support_sample(labelled.rows, bundle)
    bundle.save(labelled.rows)
    unnamed = [n for n in recipe.series.planned if not config.planned and n not in config.levers]
    alerts = gate.quality_alerts(evaluation, unnamed)
    sample = holdout_sample(labelled.rows, recipe)
    return ForecastChallenger(features, series.rows, bundle, evaluation, tested, sample, alerts)


@step("Comparing with the champion")
def judge_forecast(
    challenger: ForecastChallenger, champion: Bundle | None, accept_data: bool
) -> Verdict:
    rival = _rival(challenger, champion) if champion else None
    return gate.decide(challenger.evaluation, rival, accept_data)


def _backtested(series: Series, rows: PanelRows) -> Backtested:
    labelled, ahead = series.features.labelled, series.features.recipe.series.ahead
    spill(labelled.rows.db)
    config = labelled.config
    return backtested(rows.panel, ahead, algorithms_for(config), loss_for(config), config.seed)


def _rival(challenger: ForecastChallenger, champion: Bundle) -> gate.Rival:
    labelled, ours = challenger.features.labelled, challenger.bundle
    other, theirs = OtherVersion(champion, labelled, challenger.rows), champion.manifest
    is_alike = gate.same_series(ours, champion) and bool(other.coded)
    served, loss = challenger.tested.served, loss_for(labelled.config)
    duel = borne_out = None
    if (is_alike or not champion.recipe.forecast) and _recipes_differ(ours, champion):
        duel = other.duel(challenger.tested.later, served.algorithm, loss)
    surprise = gate.surprise(ours, champion, other.panel.planned) if is_alike else None
    if surprise and surprise.may_be_real:
        borne_out = _borne_out(challenger, champion)
    hold = find_hold(labelled, champion, rolled_back(champion.name))
    if hold and hold.later and other.is_beaten(served, loss, hold.later):
        hold = None
    return gate.Rival(
        version=champion.version or 0,
        duel=duel,
        is_comparable=is_alike or bool(duel),
        same_data=theirs.dataset.fingerprint == labelled.dataset.fingerprint,
        surprise=surprise,
        borne_out=borne_out,
        hold=hold.reason if hold else None,
    )


def _recipes_differ(ours: Bundle, theirs: Bundle) -> bool:
    def recipe(bundle: Bundle) -> tuple:
        planned = bundle.recipe.forecast and bundle.recipe.forecast.planned
        return bundle.manifest.config.for_training().recipe_digest(), planned

    return recipe(ours) != recipe(theirs)


def _borne_out(challenger: ForecastChallenger, champion: Bundle) -> int | None:
    """The newest version, if it was refused, and the periods since are as it forecast them."""
    ours, newest = challenger.bundle, read_catalog(Home(), champion.name).versions[-1]
    if not newest.is_ours or newest.tags.get("verdict") != "refused":
        return None
    refused = open_version(Home(), champion.name, newest)
    other = OtherVersion(refused, challenger.features.labelled, challenger.rows)
    if not (gate.same_series(ours, refused) and other.coded and gate.periods_on(ours, refused) > 0):
        return None
    return None if gate.surprise(ours, refused, other.panel.planned) else newest.number
