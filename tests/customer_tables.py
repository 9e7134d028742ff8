import numpy as np
import pandas as pd


def visits(customers, seed, leaning=10):
    """Six rows of each customer, who has a leaning that no column shows."""
    rng = np.random.default_rng(seed)
    who = pd.DataFrame(
        {
            "customer": [f"C{seed}-{number}" for number in range(customers)],
            "age": rng.integers(18, 80, customers),
            "income": rng.normal(50_000, 10_000, customers).round(),
            "score": rng.normal(size=customers).round(2),
            "leaning": rng.normal(0, leaning, customers),
        }
    )
    frame = who.loc[who.index.repeat(6)].reset_index(drop=True)
    frame["month"], frame["x"] = frame.index % 6, rng.normal(size=len(frame))
    noise = frame.pop("leaning") + rng.normal(0, 3, len(frame))
    return frame.assign(y=8 * frame["score"] + 4 * frame["x"] + noise)
