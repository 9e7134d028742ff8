"""Tables whose effects multiply, each with its true mean."""

import numpy as np
import pandas as pd


def amounts(kind, rows, seed):
    """`kind` is the noise: poisson, gamma or tweedie. Counts and claims have an exposure."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "region": random.choice(["north", "south", "west"], rows),
            "plan": random.choice(["basic", "plus"], rows),
            "age": random.uniform(20, 80, rows).round(1),
            "years": random.uniform(0.2, 3, rows).round(2),
        }
    )
    factor = frame.region.map({"north": 1, "south": 3, "west": 0.4}) * np.exp(frame.age / 30 - 1.5)
    mean = (factor * np.where(frame.plan == "plus", 1.3, 1)).to_numpy()
    if kind == "gamma":
        return frame.assign(y=(200 * mean * random.gamma(3, 1 / 3, rows)).round(2)), 200 * mean
    mean = mean * frame.years.to_numpy()
    if kind == "poisson":
        return frame.assign(y=random.poisson(mean)), mean
    size = 50 * np.sqrt(mean)
    claims = random.gamma(random.poisson(np.sqrt(mean)), size)
    return frame.assign(y=claims.round(2)), 50 * mean


def branches(rows, seed):
    """Signed results of branches that differ ten-thousandfold, each with a driver of its own."""
    random = np.random.default_rng(seed)
    branch = random.choice(8, rows, p=[0.3, 0.25, 0.2, 0.05, 0.05, 0.05, 0.05, 0.05])
    x = random.normal(size=(rows, 3)).round(3)
    signal = np.where(branch == 7, 0, 2 * x[np.arange(rows), branch % 3])
    scale = np.array([1e4, 1e4, 3e3, 100, 10, 1, 1, 1])[branch]
    frame = pd.DataFrame(x, columns=list("abc")).assign(branch=[f"b{one}" for one in branch])
    return frame.assign(y=scale * (signal + random.normal(size=rows))), scale * signal
