"""Makes shop.tar.xz: a project folder whose home the release that runs this script has filled.

The committed archive comes from commit df38aab. Do not make it again with later code: the point
is that it is old. With that commit installed, and /srv/shop free:

    python make.py shop.tar.xz

Left out are the database and pages of Prefect, the logs, the charts, and Plotly in the reports.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pandas as pd

SHOP = Path("/srv/shop")
CONFIGS = {
    "sales": """data = "sales.csv"
target = "units"
time = "week"
segment_by = ["store"]
algorithm = "glassbox"

[history."recent units"]
by = ["store", "product"]
last = 4
""",
    "churn": """data = "churn.csv"
target = "left"
id = "customer"
algorithm = "boosting"
""",
}


def sales(rng):
    weeks = pd.date_range("2024-01-01", periods=80, freq="7D")
    keys = {"week": weeks, "store": ["north", "south", "west"], "product": list("abcd")}
    table = pd.MultiIndex.from_product(keys.values(), names=keys).to_frame(index=False)
    table["price"] = rng.uniform(2, 9, len(table)).round(2)
    slope = np.where(table.store == "west", 6, 2)
    level = table["product"].map({"a": 70, "b": 80, "c": 90, "d": 100})
    return table.assign(units=(level - slope * table.price + rng.normal(0, 2, len(table))).round(1))


def churn(rng, rows=1000):
    table = pd.DataFrame(
        {
            "customer": [f"c{number}" for number in range(rows)],
            "plan": rng.choice(["basic", "plus", "pro"], rows),
            "months": rng.integers(1, 60, rows),
            "calls": rng.poisson(2, rows),
        }
    )
    risk = 3 * (table.months < 15) + 2 * (table.plan == "basic") * (table.calls > 1) - 2.5
    return table.assign(left=np.where(rng.logistic(size=rows) < risk, "yes", "no"))


def stratafit(*arguments):
    command = [Path(sys.executable).with_name("stratafit"), *arguments]
    subprocess.run(command, cwd=SHOP, env=os.environ | {"LOGNAME": "shop"}, check=True)


def neutral(member):
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


SHOP.mkdir()
for name, make in {"sales": sales, "churn": churn}.items():
    table = make(np.random.default_rng(0))
    (SHOP / f"{name}.toml").write_text(CONFIGS[name])
    table.to_csv(SHOP / f"{name}_grown.csv", index=False)
    table.tail(36).to_csv(SHOP / f"{name}_new.csv", index=False)
    for version, share in {1: 0.4, 2: 0.8}.items():
        table.head(int(share * len(table))).to_csv(SHOP / f"{name}.csv", index=False)
        stratafit("train", "--config", f"{name}.toml", "--fail-if-not-promoted")
        stratafit("score", name, f"{name}_new.csv", "--explain", "-o", f"{name}_v{version}.csv")

home = SHOP / ".stratafit"
charts = list(home.glob("artifacts/*/*/artifacts/charts"))
for folder in [home / "prefect", home / "logs", home / "cache", *charts]:
    shutil.rmtree(folder)
for page in home.rglob("*.html"):
    page.write_text(re.sub(r"[A-Za-z0-9+/=]{500000,}", "", page.read_text()))
checkout = json.loads(distribution("stratafit").read_text("direct_url.json"))["url"]
for file in [*home.rglob("requirements.txt"), *home.rglob("conda.yaml")]:
    file.write_text(file.read_text().replace(checkout, "file:///srv/stratafit"))
with tarfile.open(sys.argv[1], "w:xz") as archive:
    archive.add(SHOP, SHOP.name, filter=neutral)
