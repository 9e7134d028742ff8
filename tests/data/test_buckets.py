"""Against moto's S3 server on 127.0.0.1, which `make test-all` installs."""

import gzip
import io
import os

import pandas as pd
import pyarrow as pa
import pytest
from postgres_server import free_port
from shop_orders import orders

from stratafit.data.output import check_destination, file_stamp, write_rows
from stratafit.spec.config import Config, Source
from stratafit.spec.errors import InputError, UnavailableError


@pytest.fixture(scope="module")
def s3():
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    import boto3

    server.start()
    settings = {
        "ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "ACCESS_KEY_ID": "dummy",
        "SECRET_ACCESS_KEY": "dummy",
        "REGION": "us-east-1",
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": os.devnull,
        "SHARED_CREDENTIALS_FILE": os.devnull,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(f"AWS_{name}", value)
        yield boto3.resource("s3").create_bucket(Bucket="shop")
    server.stop()


@pytest.mark.exhaustive
def test_a_key_a_prefix_and_a_glob_are_read_as_files_are(read, s3):
    s3.put_object(Key="in/shop=a b/1 [é].csv", Body=b"x,y\n1.5,1\n2.5,0\n")
    s3.put_object(Key="in/shop=c/2.csv.gz", Body=gzip.compress(b"y;x\n1;3,5\n"))
    s3.put_object(Key="in/_SUCCESS", Body=b"")
    assert read.source("s3://shop/in/shop=a b/1 [é].csv")["x"] == [1.5, 2.5]
    for data in ("in", "in/", "in/*/?*.csv*", "**/*.csv*"):
        found = read.source(f"s3://shop/{data}")
        assert (found["x"], found["shop"]) == ([1.5, 2.5, 3.5], ["a b", "a b", "c"])


@pytest.mark.exhaustive
def test_a_fault_names_the_url_and_shows_no_secret(read, s3, monkeypatch):
    s3.put_object(Key="empty.csv", Body=b"")
    for data, problem in [
        ("s3://shop/empty.csv", "s3://shop/empty.csv: empty.csv is empty"),
        ("s3://shop/absent.csv", "no data file at s3://shop/absent.csv"),
        ("s3://absent/a.csv", "s3://absent/a.csv"),
    ]:
        with pytest.raises(InputError, match=problem):
            read.source(data)
    with pytest.raises(InputError, match="refused"):
        write_rows(pa.table({"a": [1]}).to_reader(), "s3://absent/a.csv", None)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("SECRET", "hunter2")
    with pytest.raises(UnavailableError, match="does not answer") as failure:
        read.source("s3://me:${SECRET}@shop/a.csv")
    assert "hunter2" not in str(failure.value)


@pytest.mark.exhaustive
def test_a_failure_leaves_the_old_object(s3):
    rows, url = pa.table({"a": [1]}), "s3://shop/kept.csv"

    def failing():
        yield from rows.to_batches()
        raise InputError("scoring failed")

    assert not file_stamp(url)
    s3.put_object(Key="kept.csv", Body=b"old")
    with pytest.raises(InputError, match="scoring failed"):
        write_rows(pa.RecordBatchReader.from_batches(rows.schema, failing()), url, None)
    assert file_stamp(url) and s3.Object("kept.csv").get()["Body"].read() == b"old"


@pytest.mark.exhaustive
def test_the_commands_train_and_score_in_a_bucket(s3, cli, train):
    s3.put_object(Key="orders.parquet", Body=orders().to_parquet())
    name = train("s3://shop/orders.parquet", target="sales", algorithm="glm")["name"]
    cli("score", name, "s3://shop/orders.parquet", "-o", "s3://shop/out/new scores.csv")
    scored = pd.read_csv(io.BytesIO(s3.Object("out/new scores.csv").get()["Body"].read()))
    assert len(scored) == 600 and scored.prediction.corr(scored.sales) > 0.9


@pytest.mark.parametrize("data", ["in/a.csv", "in", "", "in/*.csv", "**/*.csv"])
def test_the_input_is_never_written_over(data):
    source = Source(data=f"s3://shop/{data}")
    with pytest.raises(InputError, match="part of the input"):
        check_destination("s3://shop/in/a.csv", source)
    check_destination("s3://other/in/a.csv", source)


def test_a_model_is_named_after_its_key():
    assert Config(data="s3://shop/in/orders.csv.gz", target="y").name == "orders"
