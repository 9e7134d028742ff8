"""What `improve` tries on a forecast: doing without planned columns."""

from ...features.recipe import SeriesRecipe
from ...models.forecasting.backtest import Backtested, backtested, stretch_starts
from ...models.forecasting.evaluation import algorithms_for, compared, loss_for
from ...models.forecasting.panel import Panel
from ...spec.config import Config
from ...spec.results import ImproveResult, Remedy
from .remedies import SMALLEST_GAIN

MOST_TRIED = 12


def try_drops(panel: Panel, recipe: SeriesRecipe, config: Config) -> ImproveResult:
    """On the periods before those that give a version's figures."""
    past, loss = panel.until(stretch_starts(panel, recipe.ahead)[1]), loss_for(config)
    ahead = min(recipe.ahead, past.periods // 2)

    def without(names: list[str]) -> Backtested:
        some = past.with_inputs(recipe.inputs_of(set(recipe.planned) - set(names)))
        return backtested(some, ahead, algorithms_for(config), loss, config.seed)

    free = [name for name in recipe.planned if name not in {*config.planned, *config.levers}]
    drops = [*[free] * (len(free) > 1), *([name] for name in free)][:MOST_TRIED]
    start, tried = without([]), []
    for names in drops:
        errors = (one.later.errors(one.served.algorithm) for one in (start, without(names)))
        tried.append((compared(start.later, next(errors), next(errors), loss), names))
    tried.sort(key=lambda pair: pair[0].change)
    best = next((one for one, _ in tried if one.high < 0 and -one.change >= SMALLEST_GAIN), None)
    remedies = [
        Remedy(
            kind="drop",
            columns=names,
            description=f"Forecast without {', '.join(map(repr, names))}",
            settings={"ignore": names},
            loss=loss,
            gain=-found.change,
            low=-found.high,
            high=-found.low,
            recommended=found is best,
        )
        for found, names in tried
    ]
    return ImproveResult(
        name=config.name,
        algorithm=start.served.algorithm,
        validation_rows=len(start.later.actual),
        remedies=remedies,
        joint=best,
    )
