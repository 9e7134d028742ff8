"""Example rows, scored by the served model with the levers in each of their settings."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...bundle.bundle import Bundle
from ...bundle.explain import served_contributions
from ...bundle.reasons import reasons
from ...features.recipe import Derived
from ...models.predictor import Predictions
from ...models.rows import Floats, Indexes, Rows
from ..levers.actions import Action, applied, read_levers
from ..levers.support import Mask, Support
from .drivers import Drivers
from .labels import MOST_LEVELS, free_texts
from .moves import Move, average_moves
from .probe import Probe, expected

CELLS = 400_000  # rows explained, times the model's width
TREE_COST = 2  # beyond their width: trees are slower to explain than to predict with
FEWEST_PAST, MOST_PAST = 500, 5_000  # rows, among which like ones are looked for
FEWEST_OVERALL, MOST_OVERALL = 20, 40  # rows
FEWEST_ROWS, MOST_ROWS = 4, 12  # of one segment
WANTED_SEGMENTS = 50  # so many go before more levers at a time
STAND_INS = 2  # drivers that can be moved where no lever is named
TOLD_LEVERS = 2
WITHHELD = "(not shown)"


@dataclass(frozen=True)
class Examples:
    """What is scored has a line for each row in the first setting, then in the second, etc."""

    table: pa.Table  # the rows' inputs, the most important first, without the private ones
    overall: Indexes  # the rows that stand for all, from the lowest prediction to the highest
    segments: dict[int, Indexes]  # and for each segment
    levers: dict[str, list[Any]]
    settings: list[Action]  # the first changes nothing
    predictions: Predictions
    reasons: list[pa.Array]
    supported: Mask  # like rows have had the setting
    moves: dict[str, list[Move]]  # the average ones of the strongest clear levers


def score_examples(
    probe: Probe, holdout: pa.Table, rows: Rows, predictions: Predictions, drivers: Drivers
) -> Examples:
    """`rows` and `predictions` are those of `holdout`, and only serve to choose among them."""
    bundle = probe.bundle
    budget = CELLS // (probe.width * (TREE_COST if bundle.served.model.ensembles else 1))
    private = private_columns(bundle)
    columns = _movable(bundle, [one.column for one in drivers.dependences], private)
    levers = read_levers(probe.db, bundle, bundle.past, columns) if columns else {}
    segments = [] if rows.segment is None else np.unique(rows.segment[rows.segment >= 0]).tolist()
    wanted = FEWEST_OVERALL + FEWEST_ROWS * min(len(segments), WANTED_SEGMENTS)
    settings = settings_of(levers, budget // wanted)

    room = max(budget // len(settings), 3 * FEWEST_ROWS)
    spare = max(room - FEWEST_ROWS * len(segments), min(FEWEST_OVERALL, room // 2))
    count = min(MOST_OVERALL, spare)
    each = int(np.clip((room - count) // max(len(segments), 1), FEWEST_ROWS, MOST_ROWS))
    segments, order = segments[: (room - count) // each], _order(predictions)
    groups = [spread_over(order, np.arange(len(rows)), count)]
    groups += [spread_over(order, np.flatnonzero(rows.segment == s), each) for s in segments]
    chosen = np.unique(np.concatenate(groups))
    overall, *others = (chosen.searchsorted(group) for group in groups)

    table = holdout.take(chosen).select(list(bundle.recipe.inputs))
    moved = pa.concat_tables(applied(table, setting) for setting in settings).combine_chunks()
    coded = bundle.encode(probe.db, moved)
    parts = served_contributions(bundle, coded)
    searches = table.num_columns * sum(map(len, levers.values())) or 1
    support = Support(probe.db, bundle, int(np.clip(CELLS // searches, FEWEST_PAST, MOST_PAST)))
    named = levers.keys() & bundle.manifest.config.levers
    clear = [one.column for one in drivers.effects if one.is_clear and one.column in named]
    return Examples(
        table=table.select([column for column in drivers.importance if column not in private]),
        overall=overall,
        segments=dict(zip(segments, others, strict=True)),
        levers=levers,
        settings=settings,
        predictions=parts.predictions,
        reasons=reasons(*_withholding(bundle, coded, private), parts),
        supported=_supported(support, table, settings, moved, coded),
        moves={
            column: average_moves(probe, holdout, column, levers[column], support)
            for column in clear[:TOLD_LEVERS]
        },
    )


def private_columns(bundle: Bundle) -> set[str]:
    """Those whose cells may name a person: ids, free text, and labels too many to list."""
    manifest, recipe = bundle.manifest, bundle.recipe
    counts = {f.column: len(f.levels) for f in recipe.features if not f.parts}
    for name, format in recipe.inputs.items():
        if format.kind == "category":
            counts[name] = pc.count_distinct(bundle.past[name]).as_py()
    many = {name for name, count in counts.items() if count > MOST_LEVELS}
    named = {name for name in (manifest.config.id, manifest.split.entity) if name}
    return (many - recipe.segment_by.keys()) | named | free_texts(recipe)


def settings_of(levers: dict[str, list[Any]], most: int) -> list[Action]:
    """No lever moved, each one alone, then two at a time and so on, as far as all fit in `most`."""
    settings: list[Action] = [{}]
    for count in range(1, len(levers) + 1):
        more = (
            dict(zip(columns, values, strict=True))
            for columns in itertools.combinations(levers, count)
            for values in itertools.product(*map(levers.__getitem__, columns))
        )
        wider = [*settings, *itertools.islice(more, most if count > 1 else None)]
        if count > 1 and len(wider) > most:
            break
        settings = wider
    return settings


def spread_over(values: Floats, places: Indexes, count: int) -> Indexes:
    """One row from each of `count` equal bands, the nearest to its mean. So their mean is about
    that of all `places`, also where a few are very large."""
    bands = np.array_split(places[values[places].argsort(kind="stable")], min(count, len(places)))
    return np.array([band[np.abs(values[band] - values[band].mean()).argmin()] for band in bands])


def _order(predictions: Predictions) -> Floats:
    """Of several classes: by the predicted class, and then by its chance."""
    outputs = expected(predictions)
    return outputs[:, 0] if outputs.shape[1] == 1 else predictions.values + outputs.max(axis=1)


def _movable(bundle: Bundle, drivers: list[str], private: set[str]) -> list[str]:
    recipe, config = bundle.recipe, bundle.manifest.config
    usable = [
        column
        for column in config.levers or drivers
        if column in recipe.inputs and column not in private
        if bundle.past[column].null_count < len(bundle.past)
    ]
    if config.levers:
        return usable
    given = (recipe.time, recipe.exposure, *recipe.segment_by, *recipe.event_columns)
    return [c for c in usable if c not in given and recipe.inputs[c].kind != "date"][:STAND_INS]


def _withholding(bundle: Bundle, rows: Rows, private: set[str]) -> tuple[Bundle, Rows]:
    """For the reasons' words: each private column has one value, which tells nothing."""
    features, x = [*bundle.recipe.features], rows.x.copy(order="F")
    for index, feature in enumerate(features):
        if feature.column in private and not feature.score:  # a text gives only a common phrase
            names = {"name": feature.name, "column": feature.column}
            features[index], x[:, index] = Derived(kind="category", levels=[WITHHELD], **names), 0
    recipe = bundle.recipe.model_copy(update={"features": features})
    manifest = bundle.manifest.model_copy(update={"recipe": recipe})
    return replace(bundle, manifest=manifest), replace(rows, x=x)


def _supported(
    support: Support, table: pa.Table, settings: list[Action], moved: pa.Table, rows: Rows
) -> Mask:
    supported = np.ones(len(moved), bool)
    # All the settings that share a move are asked at once: a question costs more than its rows.
    for column, value in (setting.copy().popitem() for setting in settings if len(setting) == 1):
        has_move = [column in setting and setting[column] == value for setting in settings]
        at = np.flatnonzero(np.repeat(has_move, len(table)))
        before, after = table.take(at % len(table)), moved.take(at)
        supported[at] &= support.supports({column: value}, before, after, rows.take(at))
    return supported
