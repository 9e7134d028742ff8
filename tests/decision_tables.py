"""Three generated tables with known effects, and their models, trained once for all modules."""

from functools import cache

import numpy as np
import pandas as pd

REGIONS = {"North": 0.08, "South": 0.03, "East": 0.0, "West": 0.06}  # the discount's pull
SHOPS = ["A/B", "Côte d'Ivoire", "=cmd", "plain"]
LABELS = {"won": "closed", "tenure": "years with us", "call": "phone call"}
PRICE = 'price (€) "net"'


def offers(rows, seed):
    """West never got a discount of 20, and nobody with a tenure over 8 in the North was called."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "region": rng.choice(list(REGIONS), rows),
            "tenure": rng.uniform(0, 10, rows).round(2),
            "fit": rng.normal(size=rows).round(2),
            "amount": rng.lognormal(5, 0.5, rows).round(2),
            "discount": rng.choice([0, 10, 20], rows),
            "call": rng.choice(["no", "yes"], rows),
        }
    )
    frame.loc[~offer_was_tried(frame.assign(call="no")), "discount"] = 10
    frame.loc[~offer_was_tried(frame), "call"] = "no"
    return frame.assign(won=np.where(rng.random(rows) < chance_to_win(frame), "yes", "no"))


def offer_was_tried(frame):
    never_called = (frame.region == "North") & (frame.tenure > 8) & (frame.call == "yes")
    return ~(never_called | (frame.region == "West") & (frame.discount == 20))


def chance_to_win(frame):
    called = (frame.call == "yes") * np.where(frame.tenure < 4, 1.4, -0.4)
    score = frame.fit + 0.1 * frame.tenure + called + frame.discount * frame.region.map(REGIONS) - 1
    return 1 / (1 + np.exp(-score))


def sales(rows, seed, start="2023-01-01"):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "day": pd.Timestamp(start) + pd.to_timedelta(rng.integers(0, 500, rows), "D"),
            "shop": rng.choice(SHOPS, rows),
            PRICE: rng.uniform(5, 15, rows).round(2),
            "size": rng.integers(1, 5, rows),
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(18, 80, rows)),
            "promo": rng.choice(["Yes", "No"], rows),
        }
    )
    return frame.assign(units=(expected_units(frame) + rng.normal(size=rows)).round(2))


def expected_units(frame):
    trend = (frame.day - pd.Timestamp("2023-01-01")).dt.days / 25
    by_shop = frame.shop.map(dict(zip(SHOPS, [0, 10, 20, 30], strict=True)))
    promoted = (frame.promo == "Yes") * np.where(frame.shop == "plain", 8, 2)
    return 100 + trend + by_shop + promoted - frame[PRICE] * frame["size"] + 3 * (frame.age > 50)


def plans(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "tier": rng.integers(1, 4, rows),
            "zone": rng.choice(["007", "042", "100"], rows),
            "usage": rng.normal(size=rows).round(3),
            "trial": rng.random(rows) < 0.5,
            "seen": pd.Timestamp("2024-01-01", tz="UTC")
            + pd.to_timedelta(rng.integers(0, 9000, rows), "h"),
        }
    )
    late = frame.seen.dt.hour > 11
    scores = np.array([frame.usage * (frame.tier - 2), 2.0 * frame.trial - 1, 1.5 * late - 1]).T
    chosen = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return frame.assign(plan=np.array(["Basic", "Pro's", "-team"])[chosen])


TABLES = {"offers": offers, "sales": sales, "plans": plans}
SETTINGS = {
    "offers": {
        "target": "won",
        "ignore": "amount",
        "levers": ["discount", "call"],
        "columns": {name: {"label": label} for name, label in LABELS.items()},
    },
    "sales": {
        "target": "units",
        "algorithm": "glassbox",
        "time": "day",
        "segment_by": "shop",
        "expressions": {"spend": '"price (€) ""net""" * size'},
        "history": {"usual": {"by": ["shop", "promo"], "last": 50}},
        "combinations": [["shop", "promo"]],
        "columns": {"age": {"buckets": {"edges": [30, 51]}}},
    },
    "plans": {
        "target": "plan",
        "algorithm": "glm",
        "segment_by": ["tier", "zone"],
        "history": {"share": {"by": "zone"}},
    },
}


@cache
def trained(train, table):
    """The model's name."""
    rows = 20_000 if table == "offers" else 3000
    return train(TABLES[table](rows, seed=0), **SETTINGS[table])["name"]


def saved(frame, path):
    if path.suffix == ".csv":
        frame.to_csv(path, index=False)
    else:
        frame.to_parquet(path, index=False)
    return str(path)
