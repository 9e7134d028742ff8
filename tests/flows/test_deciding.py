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
from stratafit.cli.decision_summary import show_recommended, show_simulation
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
    def run(table, frame, flags=(), value=VALUE, cost=COST, budget=None, **more):
        job = Job(data=saved(frame, tmp_path / "rows.parquet"), output=tmp_path / "out.parquet")
        done = recommend(trained(train, table), job, flags, value, cost, budget, **more)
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
    assert "discount=60 for 2,000 of the rows" in done.warnings[0]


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
    assert (unchanged == (written.why_no_action != "")).all()
    whys = written.why_no_action[unchanged].str.partition(":")[0]
    assert whys.value_counts().to_dict() == done.no_action
    assert whys[0] == "Blank" and {"Over budget", "Does not pay"} <= set(whys)


def test_an_assumed_campaign_goes_to_the_best_rows_within_the_budget(recommended, tmp_path, capsys):
    page = tmp_path / "plan.html"
    given = {"value": "probability_yes * amount", "cost": '20 * "<b>"', "budget": 1010}
    done, written = recommended(
        "offers", offers(400, seed=1), assume=["<b>=+30%"], report=page, **given
    )
    chance = written.probability_yes
    gains = ((1.3 * chance).clip(upper=1) - chance) * written.amount - 20
    best = gains.nlargest(50)
    assert (written["recommended_<b>"] == written.index.isin(best.index)).all()
    assert written.action_rank[best.index].tolist() == list(range(1, 51))
    np.testing.assert_allclose(written.expected_gain[best.index], best)
    profits = np.append(0, gains.sort_values(ascending=False).cumsum())
    for point in done.curve:
        assert (point.profit, point.spent) == pytest.approx((profits[point.rows], 20 * point.rows))
    assert (done.peak.rows, done.curve[-1].rows) == ((gains > 0).sum(), 400)
    assert done.no_action["Over budget"] == done.peak.rows - 50
    show_recommended(done)
    printed, html = capsys.readouterr().out, page.read_text("utf-8")
    for text in (printed, html):
        assert "Assumed, not measured" in text and "the chance that closed is yes by 1.3" in text
        assert f"{profits.max():,.0f}" in text
    assert "<b>" not in html


@pytest.mark.exhaustive
def test_an_assumption_moves_a_number_or_one_class(recommended):
    _, written = recommended(
        "sales", sales(30, seed=1), value="prediction", cost="ad", assume=["ad=+5%"], ranked=True
    )
    np.testing.assert_allclose(written.expected_gain, 0.05 * written.prediction - 1)
    assert written.expected_gain.is_monotonic_decreasing and len(written) == 30
    _, written = recommended(
        "plans", plans(30, seed=1), [], '"probability_-team"', None, assume=["ad=-50%:Basic"]
    )
    freed, share = written.probability_Basic / 2, written["probability_-team"]
    np.testing.assert_allclose(written.expected_gain, freed * share / (1 - 2 * freed))


def test_moves_are_counted_from_and_to_and_only_the_allowed_are_made(recommended):
    frame = offers(300, seed=1)
    free, written = recommended("offers", frame, ["discount"], cost=None)
    moved = written[written.expected_gain > 0]
    counts = moved.groupby(["discount", "recommended_discount"]).size().to_dict()
    assert {(int(m.before), int(m.after)): m.rows for m in free.moves} == counts
    assert any(before > after for before, after in counts)
    allow = ["discount > old.discount", "region != 'old.region'"]
    done, written = recommended("offers", frame, ["discount"], cost=None, allow=allow)
    assert done.rows_changed == sum(n for (before, after), n in counts.items() if after > before)
    assert (written.recommended_discount >= frame.discount).all()
    assert written.why_no_action[frame.discount == 20].str.startswith("Not allowed").all()


def test_a_lever_without_an_effect_is_not_bought_but_may_be_saved(recommended, scored):
    frame = plans(200, seed=1).assign(zone="007")
    claims = [scored("plans", frame.assign(zone=zone)).probability_Basic for zone in ("007", "042")]
    assert (claims[1] > claims[0]).any()
    done, written = recommended("plans", frame, ["zone=042"], "probability_Basic", None)
    assert done.no_action == {"Within noise": 200}
    assert written.why_no_action[0] == "Within noise: the effect of zone=042 may be chance"
    done, _ = recommended("plans", frame, ["zone=042"], "probability_Basic", "(zone = '007')::int")
    assert done.rows_changed == 200


@pytest.mark.exhaustive
def test_every_algorithm_buys_a_real_lever_and_hardly_an_idle_one(train, tmp_path):
    frame, rng = offers(5000, seed=3), np.random.default_rng(0)
    frame["gift"], frame["dial"] = rng.choice(["no", "yes"], 5000), rng.uniform(0, 9, 5000).round(1)
    frame["goes_with_fit"] = frame.fit + rng.normal(size=5000) > 0
    levers, bought = ["discount", "gift", "dial", "goes_with_fit"], []
    job = Job(data=saved(frame, tmp_path / "rows.parquet"), output=tmp_path / "out.parquet")
    for algorithm in ("glassbox", "glm", "forest", "boosting"):
        name = train(frame, target="won", algorithm=algorithm, levers=levers)["name"]
        real, *idle = (recommend(name, job, [one], "probability_yes") for one in levers)
        assert real.rows_changed > 1500
        bought += [done.rows_changed > 0 for done in idle]
    assert sum(bought) <= 1  # of twelve, each with a chance of up to 3%


@pytest.mark.exhaustive
def test_both_commands_read_other_events(train, cli, tmp_path):
    rng, start = np.random.default_rng(0), pd.Timestamp("2024-01-01")
    days = pd.to_timedelta(rng.integers(0, 400, 20_000), "D")
    calls = pd.DataFrame({"account": rng.integers(0, 1500, 20_000), "at": start + days})
    frame = pd.DataFrame({"account": range(1500), "day": start + days[:1500] // 2})
    frame = frame.assign(day=frame.day.dt.floor("D") + pd.Timedelta(days=150), gift=[0, 1] * 750)
    pairs = frame.merge(calls)
    recent = (pairs.day - pairs["at"]).dt.days.between(1, 30).groupby(pairs.account).sum()
    frame["spend"] = 5 * recent + 3 * frame.gift + rng.normal(20, 1, 1500)
    events = {"data": saved(calls, tmp_path / "calls.csv"), "on": ["account"], "time": "at"}
    name = train(frame, target="spend", time="day", algorithm="glm", events={"calls": events})[
        "name"
    ]
    rows, output = saved(frame, tmp_path / "rows.csv"), tmp_path / "out.csv"
    others = saved(calls.assign(account=calls.account // 2), tmp_path / "others.csv")
    given = [name, rows, "--events", f"calls={others}"]
    cli("score", *given, "-o", output)
    expected = pd.read_csv(output).prediction
    assert expected[750:].mean() < frame.spend[750:].mean() - 3
    found = cli("simulate", *given, "--set", "gift=1", "--json").json
    assert found["before"] == pytest.approx(expected.mean())
    cli("recommend", *given, "-o", output, "--assume", "ad=+10%", "--value", "prediction")
    np.testing.assert_allclose(pd.read_csv(output).expected_gain, expected / 10)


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
        ({"allow": ["old.discont < 5"]}, "Did you mean 'discount'"),
        ({"allow": ["discount"]}, "true or false"),
        ({"assume": ["mail=30%"]}, "a signed effect"),
        ({"assume": ["mail=-30"]}, "Write mail=-30%"),
        ({"assume": ["Call=+5%"]}, "is a column"),
        ({"assume": ["mail=+5%:yez"]}, "Did you mean 'yes'"),
        ({"assume": ["mail=+5%"], "cost": "4"}, "same with and without an action"),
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
        ("discount=-10%", "use --change discount=-10%"),
        ("fit=-10%", "use --change fit=-10%"),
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
