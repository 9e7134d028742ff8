"""Models of tables with known effects, trained once for the tests of the drivers and the report."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from stratafit.advice.explain.drivers import study_drivers
from stratafit.bundle.bundle import Bundle
from stratafit.registry.stored import load_bundle
from stratafit.reports.report import write_report
from stratafit.spec.home import Home
from stratafit.spec.results import TrainResult
from stratafit.sql.engine import connect

SCRIPT, END, IMAGE = "<script>", "</script>", "<img src=x onerror=alert(1)>"
LINK = "<a href='x'>$a$</a>"
MEETINGS = [
    f"meetings of the account's whole team with its own adviser in the last {days} days, "
    "not counting those that either side called off on the same day"
    for days in (30, 90)
]


@dataclass
class Explained:
    result: TrainResult
    bundle: Bundle
    frame: pd.DataFrame  # rows that the model has not seen

    @cached_property
    def db(self):
        return connect(Home().folder("tests"))

    def typed(self, frame):
        outcome, classes = frame[self.result.target], self.result.classes
        outcome = outcome.map(classes.index) if classes else outcome
        inputs = frame[list(self.bundle.recipe.inputs)].assign(_sf_outcome=outcome.astype(float))
        return pa.Table.from_pandas(inputs, preserve_index=False)

    def predict(self, frame):
        return self.bundle.holdout_model.predict(
            self.bundle.encode(self.db, self.typed(frame), holdout=True)
        )

    @cached_property
    def drivers(self):
        return study_drivers(self.db, self.bundle, self.typed(self.frame))

    def write(self, path, remedies=(), **changes):
        result, holdout = self.result.model_copy(update=changes), self.typed(self.frame)
        return write_report(path, self.db, self.bundle, result, holdout, self.drivers, remedies)


def _explained(train, table, rows, **options):
    result = TrainResult.model_validate(train(table(rows, 0), **options))
    return Explained(result, load_bundle(Home(), result.name, result.version), table(rows // 2, 1))


def sales_table(rows, seed):
    """Price counts most. The offer works online only. The North pays more, and is noisier."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 42)).round(2)).add_prefix("noise")
    frame["region"] = random.choice(["North", "South", "West"], rows)
    frame["channel"] = random.choice(["online", "shop"], rows)
    north = frame.region == "North"
    frame["price"] = (random.uniform(0, 10, rows) + 3 * north).round(2)
    frame["offer"] = random.uniform(0, 4, rows).round(2)
    signal = 100 - 3 * frame.price + 3 * frame.offer * (frame.channel == "online")
    return frame.assign(sales=signal + random.normal(size=rows) * (0.5 + north))


@cache
def sales(train):
    levers = ["offer", "noise7"]
    options = {"target": "sales", "segment_by": "region", "algorithm": "glassbox"}
    return _explained(train, sales_table, 2400, levers=levers, **options)


def stores_table(rows, seed):
    """Price rules the large stores, rain the kiosks, whose sales are a thousand times smaller."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.random((rows, 3)), columns=["price", "rain", "noise"])
    kind = random.choice(["large", "kiosk"], rows, p=[0.85, 0.15]).astype(object)
    kind[:25] = "stall"
    effect = np.where(kind == "kiosk", 3 * frame.rain, 2 * frame.price + frame.rain / 2)
    sales = (5 - effect + random.normal(size=rows) / 10) * np.where(kind == "large", 1000, 1)
    return frame.assign(kind=kind, sales=sales)


def claims_table(rows, seed):
    """Claims are in proportion to the years insured, and three times as frequent in town."""
    random = np.random.default_rng(seed)
    years, age = random.uniform(0.1, 3, rows), random.uniform(20, 70, rows)
    area = random.choice(["town", "country"], rows)
    claims = random.poisson(years * np.where(area == "town", 3, 1) * np.exp((20 - age) / 25))
    return pd.DataFrame({"years": years, "age": age, "area": area, "claims": claims})


@cache
def claims(train):
    options = {"target": "claims", "exposure": "years", "algorithm": "glassbox"}
    return _explained(train, claims_table, 4000, segment_by="area", **options)


def markup_table(rows, seed):
    """Every name and value is markup. Three columns act together, and one is often blank."""
    random = np.random.default_rng(seed)
    number, day = random.normal(size=rows), random.integers(0, 700, rows)
    segment, level = random.choice([SCRIPT, END, LINK], rows), random.choice([IMAGE, "a & b"], rows)
    score = 1.5 * number * np.where(level == IMAGE, 1, -0.5) + (segment == END) + day / 350 - 1.5
    return pd.DataFrame(
        {
            SCRIPT: np.where(random.random(rows) < 0.1, np.nan, number),
            END: segment,
            IMAGE: level,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "<b>": np.where(score > random.logistic(size=rows), IMAGE, END),
        }
    )


@cache
def markup(train):
    """The second version of its name, so it has met a champion."""
    options = {"name": "markup", "target": "<b>", "positive": IMAGE, "segment_by": END}
    options |= {"algorithm": ["glassbox", "glm"], "levers": [IMAGE]}
    options |= {"combinations": [[SCRIPT, END, IMAGE]]}
    train(markup_table(1800, 0), **options)
    return _explained(train, markup_table, 2000, **options)


def members_table(rows, seed):
    """Leavers weigh three times as much. Each row has an id, a name and a note of its own."""
    random = np.random.default_rng(seed)
    plan, fee = random.choice(["monthly", "yearly"], rows), random.uniform(10, 50, rows).round(1)
    first, second = random.integers(0, 9, (2, rows))
    is_cross = random.random(rows) < 0.3
    score = 2 * (plan == "monthly") + fee / 10 - first / 3 + second / 4 + 3 * is_cross - 5.5
    left = score > random.logistic(size=rows)
    columns = {"plan": plan, "fee": fee, MEETINGS[0]: first, MEETINGS[1]: second}
    private = {
        "member": [f"secret-{row}" for row in range(rows)],
        "agent": [f"Agent unnamed{row % 70}" for row in range(rows)],
        "note": [
            f"Wrote to us on matter secret{row}, and asked for a {'refund' if cross else 'call'}"
            for row, cross in enumerate(is_cross)
        ],
    }
    return pd.DataFrame(columns | private | {"worth": 1 + 2 * left, "left": left.astype(int)})


@cache
def members(train):
    options = {"target": "left", "id": "member", "weight": "worth", "levers": ["plan", "fee"]}
    options |= {"columns": {"fee": {"label": "Monthly fee"}}, "algorithm": "glm"}
    options |= {"costs": {"false_positive": 40, "false_negative": 60}}
    return _explained(train, members_table, 1400, **options)


def grades_table(rows, seed):
    """The grade follows the marks per hour, which only an expression gives."""
    random = np.random.default_rng(seed)
    marks, hours = random.uniform(10, 50, rows), random.uniform(1, 5, rows)
    grade = np.digitize(marks / hours + random.normal(size=rows), [8, 14])
    columns = {"marks": marks, "hours": hours, "room": random.choice(["a", "b"], rows)}
    return pd.DataFrame(columns | {"grade": np.array(["low", "mid", SCRIPT])[grade]})


@cache
def grades(train):
    options = {"target": "grade", "algorithm": "forest", "expressions": {"pace": "marks / hours"}}
    return _explained(train, grades_table, 800, **options)


def returns_table(rows, seed):
    """Stores differ, and returns jump in the newest fifth of the days."""
    random = np.random.default_rng(seed)
    day, store = random.integers(0, 500, rows), random.integers(0, 20, rows)
    price = random.uniform(5, 20, rows).round(2)
    score = store / 8 - price / 4 + 1.5 * (day >= 400)
    return pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "store": [f"Store {number}" for number in store],
            "price": price,
            "returned": np.where(score > random.logistic(size=rows), "yes", "no"),
        }
    )


@cache
def returns(train):
    options = {"target": "returned", "time": "day", "algorithm": "boosting"}
    return _explained(train, returns_table, 1500, history={"rate": {"by": "store"}}, **options)
