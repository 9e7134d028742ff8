import itertools

import numpy as np
import pandas as pd
import pytest
from decision_tables import (
    PRICE,
    chance_to_win,
    expected_units,
    offer_was_tried,
    offers,
    plans,
    sales,
    saved,
    trained,
)

from stratafit.advice.levers import actions, appraisal
from stratafit.cli.decision_summary import show_simulation
from stratafit.flows.recommending import recommend
from stratafit.flows.scoring import score
from stratafit.flows.simulating import Simulation, simulate
from stratafit.spec.config import Job, Source
from stratafit.spec.errors import InputError

VALUE = "probability_yes * amount * (1 - discount / 100)"
COST = "if(call = 'yes', 4 + amount / 25, 0)"


def cost(frame):
    return ((frame.call == "yes") * (4 + frame.amount / 25)).to_numpy()


def net(frame, chance):
    return np.asarray(chance * frame.amount * (1 - frame.discount / 100) - cost(frame))


def acted(written):
    return written.assign(discount=written.recommended_discount, call=written.recommended_call)


@pytest.fixture
def scored(train, tmp_path):
    def run(table, frame):
        job = Job(data=saved(frame, tmp_path / "plain.parquet"), output=tmp_path / "scored.parquet")
        score(trained(train, table), job, accept_data=True)
        return pd.read_parquet(job.output)

    return run


@pytest.fixture
def simulated(train, tmp_path):
    def run(table, frame, *settings):
        source = Source(data=saved(frame, tmp_path / "rows.csv"))
        return simulate(trained(train, table), source, settings)

    return run


@pytest.fixture
def recommended(train, tmp_path):
    def run(table, frame, flags=(), value=VALUE, cost=COST, budget=None):
        job = Job(data=saved(frame, tmp_path / "rows.parquet"), output=tmp_path / "out.parquet")
        done = recommend(trained(train, table), job, flags, value, cost, budget)
        return done, pd.read_parquet(job.output)

    return run


@pytest.mark.parametrize("budget", [None, 4000])
def test_recommendations_reach_95_percent_of_the_best_gain(recommended, budget):
    frame = offers(4000, seed=1).assign(discount=0, call="no")
    done, written = recommended("offers", frame, budget=budget)
    now, after = net(frame, chance_to_win(frame)), acted(written)
    options = itertools.product([0, 10, 20], ["no", "yes"])
    worlds = [frame.assign(discount=discount, call=call) for discount, call in options]
    gains = np.array([(net(w, chance_to_win(w)) - now) * offer_was_tried(w) for w in worlds])
    costs = np.array([cost(world) for world in worlds])
    # Each price on the budget gives an upper bound on the best plan.
    prices = np.linspace(0, 10, 200) if budget else [0]
    best = min((gains - p * costs).max(axis=0).sum() + p * (budget or 0) for p in prices)
    assert (net(after, chance_to_win(after)) - now).sum() >= 0.95 * best
    assert done.spent == pytest.approx(cost(after).sum())
    assert done.spent <= (budget or np.inf)


def test_no_setting_is_recommended_where_it_was_never_tried(recommended):
    frame = offers(2000, seed=1).assign(discount=0, call="no")
    flags = ["discount=10,20,60", "call=yes"]
    done, written = recommended("offers", frame, flags, "discount + (call = 'yes')::int", None)
    assert offer_was_tried(acted(written)).all()
    assert (written.recommended_discount == np.where(frame.region == "West", 10, 20)).all()
    assert (written.recommended_call == "yes").mean() > 0.93
    assert "discount=60 was ruled out for 2,000 of the rows" in " ".join(done.warnings)


def test_gain_and_cost_are_measured_from_the_current_setting(recommended, scored, monkeypatch):
    monkeypatch.setattr(appraisal, "CELLS_PER_BATCH", 5000)
    frame = offers(500, seed=2)
    frame.loc[0, "amount"] = np.nan
    done, written = recommended("offers", frame, budget=100)
    plain, after = scored("offers", frame), scored("offers", acted(written)[frame.columns])
    pd.testing.assert_frame_equal(written[plain.columns], plain)
    gains = net(after, after.probability_yes) - net(plain, plain.probability_yes)
    np.testing.assert_allclose(written.expected_gain[1:], gains[1:], atol=1e-9)
    np.testing.assert_allclose(written.expected_cost[1:], (cost(after) - cost(plain))[1:])
    assert 90 < written.expected_cost.clip(0).sum() <= 100
    assert (written.expected_cost < 0).any()
    unchanged = (after.call == frame.call) & (after.discount == frame.discount)
    assert unchanged[0]
    assert (unchanged == (written.expected_gain == 0)).all()
    assert "blank for 1 of the rows" in done.warnings[-1]


def test_the_command_writes_cells_as_they_came_and_no_formula_of_ours(train, cli, tmp_path):
    frame = sales(40, seed=1).assign(shop="A/B", fee="$1.50", expected_gain="007")
    data, output = saved(frame, tmp_path / "rows.csv"), tmp_path / "out.csv"
    flags = ["--lever", "SHOP==cmd", "--lever", "size", "--value", "prediction", "--cost", "fee"]
    done = cli("recommend", trained(train, "sales"), data, "-o", output, *flags)
    given, written = (pd.read_csv(file, dtype=str) for file in (data, output))
    assert written.iloc[:, : given.shape[1]].set_axis(given.columns, axis=1).equals(given)
    added = ["recommended_shop", "recommended_size", "expected_gain", "expected_cost"]
    assert list(written.columns[-4:]) == added
    assert written[added[:2]].drop_duplicates().to_numpy().tolist() == [["'=cmd", "1"]]
    assert (done.stdout + done.stderr).count("associations") == 1


def test_a_boolean_lever_stays_boolean(recommended):
    _, written = recommended(
        "plans", plans(50, seed=1), ["trial"], '"probability_Pro\'s"', "0.01 * trial::int"
    )
    assert written.recommended_trial.tolist() == [True] * 50


def test_no_rows_give_no_figures(recommended, simulated):
    done, written = recommended("offers", offers(5, seed=1).head(0), budget=10)
    assert (done.expected_gain, len(written)) == (0, 0)
    assert simulated("offers", offers(5, seed=1).head(0), "call=yes").change is None


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"value": "amout"}, "Did you mean 'amount'"),
        ({"value": "won = 'yes'"}, "is the target"),
        ({"value": "sum(amount)"}, "--value does not work"),
        ({"value": "region"}, "must give a number"),
        ({"cost": "(select 1)"}, "its own row alone"),
        ({"cost": None, "budget": 5}, "Say what an action costs"),
        ({"budget": float("nan")}, "0 or more"),
        ({"flags": ["call=yes", "CALL=no"]}, "named twice"),
        ({"flags": [f"discount={','.join(map(str, range(30)))}", "fit", "call"]}, "557 actions"),
    ],
)
def test_a_wrong_call_to_recommend_is_refused(recommended, given, message):
    with pytest.raises(InputError, match=message):
        recommended("offers", offers(5, seed=1), **given)


@pytest.mark.parametrize(
    ("setting", "change"),
    [
        (f"{PRICE}=€7.50", {PRICE: 7.5}),
        ("age=60", {"age": 60}),
        ("promo=Yes", {"promo": "Yes"}),
        ("shop=plain", {"shop": "plain"}),
    ],
)
def test_derived_features_and_routing_follow_the_lever(simulated, scored, setting, change):
    frame = sales(400, seed=1)
    found, changed = simulated("sales", frame, setting), frame.assign(**change)
    moved = scored("sales", changed).prediction - scored("sales", frame).prediction
    assert found.change == pytest.approx(moved.mean())
    truth = (expected_units(changed) - expected_units(frame)).mean()
    assert found.change == pytest.approx(truth, rel=0.1)
    by_shop = {segment.value: segment.change for segment in found.segments}
    assert by_shop == pytest.approx(moved.groupby(frame.shop).mean().to_dict())
    assert not found.warnings


def test_simulate_gives_each_class(train, cli, scored, tmp_path, capsys):
    frame, name = plans(200, seed=1), trained(train, "plans")
    flags = [name, saved(frame, tmp_path / "rows.csv"), "--set", "trial=true", "--set", "zone=7"]
    after = scored("plans", frame.assign(trial=True, zone="007")).filter(like="probability_")
    means = after.rename(columns=lambda column: column.removeprefix("probability_")).mean()
    printed = cli("simulate", *flags, "--json")
    assert printed.json["after"] == pytest.approx(means.to_dict())
    show_simulation(Simulation(**printed.json))
    assert "all rows: Pro's" in capsys.readouterr().out


def test_simulate_flags_rows_without_evidence(simulated):
    frame = offers(300, seed=1)
    found = simulated("offers", frame, "discount=20")
    assert found.rows_without_evidence == (frame.region == "West").sum()
    assert "No evidence for 300 of the 300" in simulated("offers", frame, "tenure=50").warnings[0]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("discont=10", "Did you mean 'discount'"),
        ("region=Nort", "Did you mean 'North'"),
        ("discount=much", "holds numbers"),
        ("discount", "Give 'discount' a value"),
        ("amount=5", "does not use 'amount'"),
        ("won=yes", "what the model predicts"),
    ],
)
def test_a_wrong_setting_is_refused(simulated, setting, message):
    with pytest.raises(InputError, match=message):
        simulated("offers", offers(5, seed=1), setting)


def test_actions_include_changing_only_some_levers():
    found = actions.actions_of({"a": [0.0], "b": ["x"]})
    assert found == [{}, {"b": "x"}, {"a": 0.0}, {"a": 0.0, "b": "x"}]


def test_a_total_is_scored_with_a_warning_but_neither_acted_on_nor_simulated(train, tmp_path):
    frame, name = offers(60, seed=1), trained(train, "offers")
    total = pd.DataFrame([{"call": "Total", "amount": frame.amount.sum()}])
    data = saved(pd.concat([frame, total]), tmp_path / "rows.csv")
    job = Job(data=data, output=tmp_path / "out.csv")
    assert recommend(name, job, ["discount"], "discount").rows == 61
    written = pd.read_csv(job.output)
    assert written.warning.iloc[-1].startswith("looks like a total")
    assert written.expected_gain.iloc[-1] == 0
    assert simulate(name, Source(data=data), ["call=yes"]).rows == 60
