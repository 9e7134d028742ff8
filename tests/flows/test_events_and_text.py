"""A model of related events and of notes, through every interface."""

import re
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from crm_tables import DAY, START, activities, deals, meetings_before, settings, true_odds
from doc_commands import run_block, shell_blocks
from sklearn.metrics import roc_auc_score

from stratafit.bundle.export import export_sql
from stratafit.flows import score
from stratafit.flows.checking import check
from stratafit.flows.comparing import candidate_config, compare
from stratafit.flows.improving import improve
from stratafit.flows.monitoring import monitor
from stratafit.registry.pyfunc import ServedModel
from stratafit.registry.stored import load_bundle
from stratafit.spec.config import Job
from stratafit.spec.config_file import load_config
from stratafit.spec.errors import InputError, ValidationError

EVENTS = activities(count=15_000, days=500)
PAST, LATER = deals(EVENTS), deals(EVENTS, 400, days=(400, 500), seed=2)
MEETINGS = "meeting activities in the last 30 days"


def until(day):
    return EVENTS[EVENTS["happened"] < START + day * DAY]


@pytest.fixture(scope="module")
def model(train, tmp_path_factory):
    """The feed has gone on since the training."""
    folder = tmp_path_factory.mktemp("crm")
    result = train(PAST, **settings(until(400), folder))
    settings(EVENTS, folder)
    return result


@pytest.fixture(scope="module")
def scored(model):
    return score(model["name"], LATER, explain=True)


def checked(rows, events, folder, name="unknown", **more):
    rows.to_parquet(folder / "deals.parquet", index=False)
    options = settings(events, folder) | more
    return check(load_config(data=folder / "deals.parquet", name=name, **options))


def test_the_model_finds_the_meetings_and_the_phrase(model, scored):
    assert model["promoted"]
    with duckdb.connect(model["warehouse"], read_only=True) as db:
        features = db.sql("from features order by _sf_row").df()
    assert features[MEETINGS].tolist() == meetings_before(PAST, EVENTS).tolist()
    assert roc_auc_score(LATER["won"], scored["probability_yes"]) > model["metrics"]["auc"] - 0.05
    best = roc_auc_score(LATER["won"], true_odds(LATER, EVENTS))
    assert roc_auc_score(LATER["won"], scored["probability_yes"]) > best - 0.02
    assert scored.columns[: LATER.shape[1] + 1].tolist() == [*LATER, "prediction"]
    reasons = scored.filter(like="reason_").agg(" ".join, axis=1)
    assert reasons.str.contains(MEETINGS).mean() > 0.5
    frozen = LATER["notes"].str.contains("freeze")
    assert reasons[frozen].str.contains('notes mention "budget freeze"').mean() > 0.9
    lacking = reasons.str.contains('notes do not mention "budget freeze"')
    assert lacking[~frozen].mean() > 0.5 and not lacking[frozen].any()
    assert "budget freeze" in Path(model["report"]).read_text()


def test_no_rare_word_is_stored(model, home):
    bundle, people = load_bundle(home, model["name"], 1), PAST["notes"].str[-7:]
    stored = Path(model["report"]).read_text()
    for file in bundle.folder.parent.parent.rglob("*.*"):
        if file.suffix == ".parquet":
            stored += pd.read_parquet(file).select_dtypes("str").to_csv()
        elif file.suffix == ".json":
            stored += file.read_text()
    assert "freeze" in stored
    assert set(people).isdisjoint(re.findall(r"[a-z]+", stored))


def test_the_export_and_predict_agree_with_score_and_say_what_they_need(model, scored, home):
    bundle, rows = load_bundle(home, model["name"], 1), LATER[:40]
    with duckdb.connect() as db:
        db.register("input", rows)
        db.register("activities", EVENTS.astype(str))
        exported = db.sql(query := export_sql(bundle)).df()
    assert 'named "activities"' in query.splitlines()[1]
    own = [EVENTS[EVENTS["account"] == key].to_dict("records") for key in rows["account"]]
    served = ServedModel(bundle)
    for other in (exported, served.predict(rows.assign(activities=own))):
        np.testing.assert_allclose(other["probability_yes"], scored["probability_yes"][:40])
    with pytest.raises(Exception, match=r"reads the events 'activities'.*'happened'"):
        served.predict(rows)
    with pytest.raises(Exception, match="unreadable happened: soon"):
        served.predict(rows[:1].assign(activities=[[own[0][0] | {"happened": "soon"}]]))


def test_rows_without_a_time_are_scored_as_of_now(model, tmp_path):
    now = pd.Timestamp.now("UTC").tz_localize(None).floor("min")
    moved = EVENTS.assign(happened=(EVENTS["happened"] + (now - START - 500 * DAY)).dt.floor("D"))
    pd.concat([EVENTS, moved]).to_csv(tmp_path / "now.csv", index=False)
    options = {"events": {"activities": tmp_path / "now.csv"}, "explain": True}
    rows = LATER[:50].drop(columns="opened")
    undated = score(model["name"], rows, **options)
    dated = score(model["name"], rows.assign(opened=now), **options)
    effect = f"contribution_{MEETINGS}"
    assert undated[effect].nunique() > 2
    np.testing.assert_allclose(undated[effect], dated[effect])


def test_a_feed_that_has_stopped_is_not_read_as_no_activity(model, tmp_path):
    until(450).to_parquet(stopped := tmp_path / "stopped.parquet")
    LATER.to_parquet(rows := tmp_path / "rows.parquet")
    events, grown = {"activities": stopped}, pd.concat([PAST, LATER])
    for command in (
        lambda: score(model["name"], LATER, events=events),
        lambda: checked(grown, until(450), tmp_path, model["name"]),
        lambda: checked(grown, until(450), tmp_path),
    ):
        with pytest.raises(
            ValidationError, match="'activities' seem to have stopped after 2025-03-25"
        ):
            command()
    alerts = monitor(model["name"], Job(data=rows, events=events)).alerts
    assert any(one.kind == "drift" and "have stopped" in one.message for one in alerts)
    renamed = EVENTS["type"].mask(EVENTS["happened"] > START + 420 * DAY, "visit")
    EVENTS.assign(type=renamed).to_parquet(tmp_path / "renamed.parquet")
    with pytest.raises(ValidationError, match="none whose type is 'meeting'"):
        score(model["name"], LATER, events={"activities": tmp_path / "renamed.parquet"})
    anyway = score(model["name"], LATER, events=events, accept_data=True)
    warned = anyway["warning"].str.contains("no events in activities")
    assert (warned == (LATER["opened"] >= START + 453 * DAY)).all()


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        (EVENTS.rename(columns={"happened": "at"}), "In the events 'activities'.*'happened'"),
        (EVENTS.assign(happened=3.5), "'happened' must be a date"),
        (EVENTS.assign(account=EVENTS["account"] + 1000), "No training row has an earlier event"),
    ],
)
def test_events_that_cannot_be_joined_name_the_cause(events, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        checked(PAST, events, tmp_path)


@pytest.mark.exhaustive
def test_events_and_notes_written_after_the_outcome_are_leaks(tmp_path):
    won = PAST[PAST["won"] == "yes"]
    signed = won[["account"]].assign(happened=won["opened"] - DAY / 24, type="signing", minutes=1)
    ending = np.where(PAST["won"] == "yes", " and it is signed", " but we lost it")
    rows = PAST.assign(account=range(len(PAST)), wrap_up=PAST["notes"] + ending)
    signed["account"] = rows["account"][signed.index]
    found = checked(rows, pd.concat([EVENTS, signed]), tmp_path)
    assert found.excluded["wrap_up"].startswith("leakage")
    assert "notes" not in found.excluded
    leaks = {name for one in found.alerts if one.kind == "leakage" for name in one.columns}
    assert any("signing" in name for name in leaks)
    assert max(area for name, area in found.strengths.items() if name != "wrap_up") < 0.8


def test_keys_in_another_case_are_named_and_can_be_merged(tmp_path):
    rows = PAST.drop(columns="notes").assign(account="a" + PAST["account"].astype(str))
    events = EVENTS.assign(account="A" + EVENTS["account"].astype(str))
    with pytest.raises(InputError, match="only in another letter case"):
        checked(rows, events, tmp_path)
    merged = checked(rows, events, tmp_path, columns={"account": {"merge_case": True}})
    assert MEETINGS in merged.strengths


@pytest.mark.exhaustive
def test_a_life_of_retrains(train, home, tmp_path):
    options = settings(until(400), tmp_path)
    first = train(PAST, **options)
    options["name"] = name = first["name"]
    assert train(PAST, **options)["skipped"]
    settings(until(400)[1:], tmp_path)
    assert train(PAST, **options)["fingerprint"] != first["fingerprint"]
    settings(EVENTS, tmp_path)
    grown = train(pd.concat([PAST, LATER]), **options)
    assert grown["promoted"] and grown["verdict"]["against_champion"]["rows"] > 300
    assert compare(name, "1", "3").comparison.rows > 300

    (tmp_path / "activities.parquet").unlink()
    again = train(**candidate_config(name, "3", "glm").model_dump())
    assert again["fingerprint"] == grown["fingerprint"]
    settings(EVENTS, tmp_path)
    assert len(score(name, LATER, version=again["version"])) == len(LATER)
    PAST.to_parquet(tmp_path / "deals.parquet")
    assert improve(load_config(data=tmp_path / "deals.parquet", **options)).validation_rows


@pytest.mark.exhaustive
def test_the_example_in_the_manual(prefect_api, tmp_path):
    example, tables = shell_blocks("docs/events-and-text.md")
    run_block(tables + example, tmp_path)
    scored = (tmp_path / "scored.csv").read_text()
    assert MEETINGS in scored and 'notes mention ""budget freeze""' in scored
