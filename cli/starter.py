"""The commented TOML file that `init` writes."""

import tomlkit

from ..reports.findings import family_text
from ..spec.config import Config
from ..spec.results import CheckResult

# Each key's meaning, and an example for when it is not set.
_KEYS = {
    "data": (
        "A file, a folder, a glob or a database URL. A path starts at this file's folder.",
        "",
    ),
    "target": ("The outcome to predict.", ""),
    "name": ("The model's name in the registry.", ""),
    "task": ("regression, binary or multiclass.", ""),
    "family": (
        "Of a number: auto, normal, poisson, gamma or tweedie. The last three multiply effects.",
        '"auto"',
    ),
    "exposure": ("What a number is proportional to, such as the time at risk.", '"years"'),
    "positive": ("The class of interest.", ""),
    "outcomes": ("The target values that count; other rows are still open.", '["Won", "Lost"]'),
    "segment_by": ("Try a model for each value.", '["region"]'),
    "time": ("Orders the rows: the newest are the holdout.", '"date"'),
    "forecast": ("With `time`: whether the table is a set of series. auto, on or off.", '"auto"'),
    "series": ("The columns that tell one series from another.", '["store", "item"]'),
    "planned": ("The inputs of a forecast that are known ahead. Default: all.", '["price"]'),
    "ahead": ("How many periods a forecast is tested for and made for.", "8"),
    "absent": ("What a period without a row means: zero or unknown.", '"unknown"'),
    "horizon": ("How long after `time` an outcome is known (days, for dates).", "7"),
    "id": ("Rows that share it stay on one side of the split.", '"customer"'),
    "ignore": ("Left out. List whatever is not known before the outcome.", '["closed_on"]'),
    "keep": ("Used although suspect.", '["score"]'),
    "levers": ("What the business can change.", '["discount"]'),
    "combinations": ("Crossed columns, beside those that are found.", '[["a", "b", "c"]]'),
    "filters": ("SQL conditions on the rows that are fitted.", '["amount < 1000000"]'),
    "expectations": ("Your own Great Expectations suite.", '"suite.json"'),
    "algorithm": ("The candidates.", '["glassbox", "glm", "forest", "boosting", "blend"]'),
    "metric": ("Chooses the winner. Default: r2, deviance, f1 or f1_macro.", '"log_loss"'),
}
_SECTIONS = """
# [expressions]
# margin = "price - cost"

# [columns.age]
# buckets = { edges = [18, 35, 65] }

# [history.recent_average]  # of earlier outcomes; `last` needs `time`
# by = ["store"]
# last = 4

# [gate]
# require_approval = true

# [schedule]
# cron = "0 3 * * *"
# timezone = "UTC"
"""


def starter_config(config: Config, found: CheckResult) -> str:
    settings = config.model_dump(mode="json", exclude_defaults=True) | {"task": found.task}
    if found.task == "binary":
        settings["positive"] = found.classes[-1]
    lines = [f"# Train with: stratafit train --config {config.name}.toml", ""]
    for key, (meaning, example) in _KEYS.items():
        if key in settings:
            lines += [f"# {meaning}", tomlkit.dumps({key: settings.pop(key)})]
        elif example:
            lines += [f"# {meaning}", f"# {key} = {example}\n"]
    lines += [tomlkit.dumps(settings), "# The columns, as they were read:"]
    for name, kind in found.columns.items():
        note = f", left out: {found.excluded[name]}" if name in found.excluded else ""
        lines.append(_comment(f"  {name}: {kind}{note}"))
    if found.family:
        lines.append(_comment(f"Family: {family_text(found)}"))
    lines += [_comment(f"Alert, {alert.kind}: {alert.message}") for alert in found.alerts]
    return "\n".join(lines) + "\n" + _SECTIONS


def _comment(text: str) -> str:
    """A line break in a column's name must not end the comment."""
    return "# " + "".join(c if c.isprintable() else " " for c in text)
