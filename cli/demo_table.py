"""A made-up table of sales opportunities, in which a triple, pooling and an own model each pay."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

SETTINGS: dict[str, Any] = {
    "target": "won",
    "segment_by": ["customer_size", "region", "deal"],
    "id": "opportunity",
    "levers": ["discount", "demo_given"],
}
ROWS, OPEN_ROWS = 8000, 400


def write_opportunities(path: Path, seed: int = 7) -> None:
    random = np.random.default_rng(seed)
    enterprise, europe, renewal, demo = random.random((4, ROWS)) < 0.5
    product, source, competitors = random.integers(0, 3, (3, ROWS))
    dearness, meetings = random.normal(0, 0.6, ROWS), random.poisson(3, ROWS)
    discount = random.choice([0, 5, 10, 15, 20], ROWS)

    odds = -1.7 + 0.8 * np.sqrt(meetings) - 0.5 * competitors - 0.7 * dearness
    odds += np.where(enterprise, 0.01 * discount + 1.2 * demo, 0.11 * discount + 0.2 * demo)
    # The triple: the source that suits a product changes with the competition.
    odds += 1.8 * (source == (product + competitors) % 3) - 0.6
    # Pooling: half of the segments care more about meetings, and the others about the price. No
    # column or pair of them says which, so the global model cannot tell.
    lean = np.where(enterprise ^ europe ^ renewal, -1, 1)
    odds += lean * (0.25 * (meetings - 3) + 0.7 * dearness)
    # An own model: new European enterprises buy by tender. The cheap bid wins, but after a demo
    # the dear one does.
    tender = np.where(demo, 2.5, -2.5) * dearness + 1 - competitors
    odds = np.where(enterprise & europe & ~renewal, tender, odds)
    won = np.where(random.logistic(size=ROWS) < odds, "yes", "no")

    columns = {
        "opportunity": [f"OPP-{number:05}" for number in range(1, ROWS + 1)],
        "opened": np.datetime64("2024-01-01") + np.sort(random.integers(0, 730, ROWS)),
        "customer_size": np.where(enterprise, "Enterprise", "Small"),
        "region": np.where(europe, "Europe", "Americas"),
        "deal": np.where(renewal, "Renewal", "New"),
        "product": np.take(["Core", "Analytics", "Security"], product),
        "source": np.take(["Inbound", "Outbound", "Partner"], source),
        "amount": np.exp(8.5 + 2 * enterprise + dearness).round(-1),
        "discount": discount,
        "demo_given": np.where(demo, "yes", "no"),
        "meetings": meetings,
        "competitors": competitors,
        "won": pa.array(won, mask=np.arange(ROWS) >= ROWS - OPEN_ROWS),
    }
    csv.write_csv(pa.table(columns), path)
