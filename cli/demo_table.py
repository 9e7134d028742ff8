"""A made-up table of sales opportunities, with effects worth finding."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

SETTINGS: dict[str, Any] = {
    "target": "won",
    "segment_by": "customer_size",
    "id": "opportunity",
    "levers": ["discount", "demo_given"],
}
ROWS, OPEN_ROWS = 8000, 400


def write_opportunities(path: Path) -> None:
    random = np.random.default_rng(7)

    def pick(*levels: str) -> np.ndarray:
        return random.choice(levels, ROWS)

    size = pick("Small", "Small", "Mid-market", "Enterprise")
    region, product = pick("Americas", "Europe", "Asia"), pick("Core", "Analytics", "Security")
    source, demo = pick("Inbound", "Outbound", "Partner"), pick("yes", "no")
    amount = random.lognormal(9.5 + (size == "Enterprise") - (size == "Small"), 0.6).round(-1)
    discount = random.choice([0, 5, 10, 15, 20], ROWS)
    meetings, competitors = random.poisson(3, ROWS), random.integers(0, 4, ROWS)

    odds = -1.7 + 1.1 * np.sqrt(meetings) - 0.55 * competitors - 0.45 * (np.log(amount) - 9.5)
    odds += 0.6 * (source == "Inbound") + np.where(size == "Small", 0.11, 0.01) * discount
    odds += (demo == "yes") * np.where(size == "Enterprise", 1.8, 0.2)
    odds += 2.5 * ((region == "Europe") & (product == "Security") & (source == "Partner"))
    odds -= 2.5 * ((region == "Asia") & (product == "Core") & (source == "Outbound"))
    won = np.where(random.logistic(size=ROWS) < odds - 0.6, "yes", "no")

    columns = {
        "opportunity": [f"OPP-{number:05}" for number in range(1, ROWS + 1)],
        "opened": np.datetime64("2024-01-01") + np.sort(random.integers(0, 730, ROWS)),
        "customer_size": size,
        "region": region,
        "product": product,
        "source": source,
        "amount": amount,
        "discount": discount,
        "demo_given": demo,
        "meetings": meetings,
        "competitors": competitors,
        "won": pa.array(won, mask=np.arange(ROWS) >= ROWS - OPEN_ROWS),
    }
    csv.write_csv(pa.table(columns), path)
