from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from stratafit.gate.baseline import Baseline
from stratafit.gate.verdict import Champion, Evidence, decide
from stratafit.models.metrics.paired import Contrast, Paired, record_of
from stratafit.models.parts import Parts
from stratafit.models.rows import Rows
from stratafit.spec.results import Evaluation, Figures, LeaderboardRow, Record

SIZE = 2000
RANDOM = np.random.default_rng(0)
ERRORS, OTHER = RANDOM.normal(size=(2, SIZE))
ROWS = Rows(np.zeros((SIZE, 1)), segment=np.arange(SIZE, dtype=np.int32) % 40)
RECORD = Record(loss="rmse", rows=SIZE, mean=1, deviation=1.4, baseline=9)


def paired(before, after, rows=ROWS):
    return Paired("rmse", before**2, after**2, rows)


def contrast(*errors):
    return Contrast.of(Parts.whole(paired(*errors)))


def evidence(champion_errors=ERRORS, errors=ERRORS, guess=3 * OTHER, same_data=False):
    evaluation = Evaluation(
        algorithm="glm",
        metric="r2",
        baseline=Figures(),
        training=Figures(),
        folds=[],
        leaderboard=[LeaderboardRow(algorithm="baseline"), LeaderboardRow(algorithm="glm")],
    )
    champion = Champion(1, RECORD, contrast(champion_errors, errors), same_data)
    labels = [f"store {number}" for number in range(40)]
    baseline = Baseline(contrast(guess, errors), "the average", record_of(paired(guess, errors)))
    return Evidence(baseline, evaluation, labels, champion)


def test_the_interval_agrees_with_a_paired_bootstrap():
    duel = paired(ERRORS, ERRORS + 0.4 * OTHER)
    reference = stats.bootstrap(
        (duel.before, duel.after),
        lambda before, after, axis: np.sqrt(after.mean(axis) / before.mean(axis)) - 1,
        paired=True,
        n_resamples=2000,
        rng=0,
    ).confidence_interval
    found = duel.compare()
    assert (found.low, found.high) == pytest.approx(tuple(reference), abs=0.002)


def test_copies_of_a_row_do_not_narrow_the_interval():
    copies = Rows(np.zeros((4 * SIZE, 1)), key=np.tile(np.arange(SIZE, dtype=np.uint64), 4))
    once = paired(ERRORS, OTHER).compare()
    repeated = paired(np.tile(ERRORS, 4), np.tile(OTHER, 4), copies).compare()
    assert repeated.high == pytest.approx(once.high)


@pytest.mark.parametrize(
    ("case", "promote", "words"),
    [
        (evidence(), True, "as good as version 1"),
        (evidence(same_data=True), False, "not clearly better"),
        (evidence(errors=0.98 * ERRORS, same_data=True), True, "better than version 1"),
        (evidence(errors=1.01 * ERRORS), False, "worse than version 1"),
        (evidence(guess=OTHER * ERRORS.std() / OTHER.std()), False, "no better than the baseline"),
        (evidence(guess=1.0005 * ERRORS), False, "no better than the baseline"),
        (replace(evidence(), hold="It is held."), False, "It is held."),
        (evidence(errors=ERRORS * np.where(ROWS.segment == 7, 2, 0.9)), False, "'store 7'"),
        (
            replace(evidence(), champion=Champion(1, RECORD, None, False)),
            False,
            "cannot be compared",
        ),
        (replace(evidence(), champion=None), True, "no champion"),
    ],
)
def test_verdicts(case, promote, words):
    verdict = decide(case)
    assert verdict.promote is promote
    assert words in verdict.reason


@pytest.mark.parametrize(("factor", "promote"), [(1.004, True), (1.01, False)])
def test_an_unchanged_recipe_is_allowed_the_luck_of_a_fit(factor, promote):
    champion = Champion(1, RECORD, contrast(ERRORS, factor * ERRORS), False, same_recipe=True)
    assert decide(replace(evidence(), champion=champion)).promote is promote


def test_a_holdout_of_one_class_proves_no_skill():
    case = evidence()
    case.evaluation.confusion = [[SIZE, 0], [0, 0]]
    assert not decide(case).promote


def test_over_five_percent_worse_is_refused_even_within_noise():
    noisy = OTHER[:60] * 1.07 * np.sqrt((ERRORS[:60] ** 2).mean() / (OTHER[:60] ** 2).mean())
    duel = contrast(ERRORS[:60], noisy, ROWS.take(slice(60)))
    verdict = decide(replace(evidence(), champion=Champion(1, RECORD, duel, same_data=False)))
    assert verdict.against_champion.low < 0
    assert not verdict.promote


@pytest.mark.parametrize(("factor", "promote"), [(1.03, True), (1.08, False)])
def test_where_the_level_moves_the_champion_must_win_by_more(factor, promote):
    champion = Champion(1, RECORD, contrast(ERRORS, factor * ERRORS), False, same_recipe=True)
    case = replace(evidence(), champion=champion)
    assert not decide(case).promote
    assert decide(replace(case, has_moved=True)).promote is promote


def test_a_rewritten_history_is_held_to_the_record():
    case = evidence(1.2 * ERRORS, 1.2 * ERRORS, guess=3 * ERRORS)
    assert decide(case).promote
    case = replace(case, champion=replace(case.champion, rewritten=True))
    assert "worse than its record" in decide(case).reason
    assert decide(replace(case, accept_data=True)).promote


def test_segments_that_lose_to_the_baseline_are_counted_and_refuse_nothing():
    verdict = decide(evidence(guess=ERRORS * np.where(ROWS.segment < 10, 0.9, 3)))
    assert (verdict.promote, verdict.segments_behind, verdict.segments_judged) == (True, 10, 40)
