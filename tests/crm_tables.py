"""Deals with notes, and the calls and meetings of their accounts."""

import numpy as np
import pandas as pd

START, DAY = pd.Timestamp("2024-01-01"), pd.Timedelta(days=1)
FILLER = [
    "spoke about the quarter",
    "sent over a quote",
    "their team asked for a demo",
    "left word",
]
FILLER += ["legal has the contract", "wants a call next week", "our champion moved on"]


def activities(accounts=300, count=12_000, days=400, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "account": rng.integers(accounts, size=count),
            "happened": START + pd.to_timedelta(rng.integers(days * 1440, size=count), "min"),
            "type": rng.choice(["call", "meeting"], count),
            "minutes": rng.integers(5, 60, count) / 2,
        }
    )


def meetings_before(rows, events, days=30):
    """Worked out pair by pair."""
    pairs = rows.reset_index().merge(events[events["type"] == "meeting"], on="account")
    age = pairs["opened"] - pairs["happened"]
    recent = pairs[(age > 0 * DAY) & (age <= days * DAY)]
    return recent.groupby("index").size().reindex(rows.index, fill_value=0)


def deals(events, count=1500, days=(60, 400), seed=1):
    """Recent meetings help, and a budget freeze harms. Each note names a person once."""
    rng = np.random.default_rng(seed)
    minutes = np.sort(rng.integers(days[0] * 1440, days[1] * 1440, count))
    rows = pd.DataFrame(
        {
            "account": rng.integers(events["account"].max() + 1, size=count),
            "opened": START + pd.to_timedelta(minutes, "min"),
            "size": rng.normal(size=count).round(2),
        }
    )
    frozen = rng.random(count) < 0.25
    people = ["".join(rng.choice(list("bdfgklmnprstvz"), 7)) for _ in range(count)]
    rows["notes"] = [
        f"{first}, {'Budget freeze' if is_frozen else 'the budget is fine'}; {last} with {person}"
        for is_frozen, person, (first, last) in zip(
            frozen, people, rng.choice(FILLER, (count, 2)), strict=True
        )
    ]
    chance = 1 / (1 + np.exp(-true_odds(rows, events)))
    return rows.assign(won=np.where(rng.random(count) < chance, "yes", "no"))


def true_odds(rows, events):
    frozen = rows["notes"].str.contains("freeze")
    return 0.9 * (meetings_before(rows, events) - 1) - 2.5 * frozen + 0.5 * rows["size"]


def settings(events, folder, **more):
    events.to_parquet(folder / "activities.parquet", index=False)
    section = {"data": str(folder / "activities.parquet"), "on": "account", "time": "happened"}
    return {
        "target": "won",
        "time": "opened",
        "ignore": "account",
        "algorithm": "glassbox",
        "events": {"activities": section | more},
    }
