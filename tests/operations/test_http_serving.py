import httpx
import pandas as pd
from background import answers, running, until
from postgres_server import free_port
from shop_orders import orders

from stratafit.flows.scoring import score
from stratafit.spec.config import Job

ROWS = [
    {"region": "west", "channel": "web", "price": 2.5, "visits": 3},
    {"region": None, "channel": "fax", "price": 7, "visits": 1.7},
    {"region": "north", "channel": None, "price": None, "visits": None},
]


def test_mlflow_serves_the_numbers_that_score_gives(train, home, tmp_path):
    name = train(orders(), target="sales", segment_by="region", algorithm="glm")["name"]
    pd.DataFrame(ROWS).to_csv(tmp_path / "rows.csv", index=False)
    score(name, Job(data=tmp_path / "rows.csv", output=tmp_path / "scored.parquet"))
    expected = pd.read_parquet(tmp_path / "scored.parquet").iloc[:, 4:].to_dict("records")
    port = free_port()
    command = ["mlflow", "models", "serve", "-m", f"models:/{name}@champion", "-p", port]

    def post(rows, **more):
        body = {"dataframe_records": rows, **more}
        return httpx.post(f"http://127.0.0.1:{port}/invocations", json=body, timeout=60)

    env = {"MLFLOW_TRACKING_URI": home.embedded_uri}
    with running([*command, "--env-manager", "local"], tmp_path / "log", env) as server:
        until(lambda: answers(f"http://127.0.0.1:{port}/ping"), server)
        assert post(ROWS).json() == {"predictions": expected}
        assert [post([row]).json()["predictions"][0] for row in ROWS] == expected
        assert post(ROWS, params={"explain": True}).json()["predictions"][0]["reason_1"]
        lacking = post([{"region": "west"}])
        assert lacking.status_code == 400 and "price" in lacking.text
