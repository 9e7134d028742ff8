import sqlite3
from contextlib import closing
from datetime import datetime

import pyarrow as pa
import pytest
from postgres_server import free_port, postgres  # noqa: F401

from stratafit.data.output import write_rows
from stratafit.data.sources import database
from stratafit.spec.config import Job, Source
from stratafit.spec.config_file import load_config
from stratafit.spec.errors import InputError, UnavailableError


@pytest.fixture
def server(postgres):  # noqa: F811
    return postgres


def test_a_table_is_read_in_batches_with_its_types(read, server, monkeypatch):
    monkeypatch.setattr(database, "_BATCH_CELLS", 14)
    server.execute(
        """create table "Deals" as select
            case when i < 3 then i else i + 0.234 end::numeric as amount,
            case when i > 2 and i < 5 then date '2024-04-03' end as day,
            timestamptz '2024-01-01 02:00+02' as moment, 12345678901234567890 + i as big,
            '50%' as share, md5(i::text)::uuid as key, i % 2 = 0 as y
        from generate_series(1, 6) as i"""
    )
    found = read.source(server.url, table="public.Deals")
    assert found["amount"] == [1, 2, 3.234, 4.234, 5.234, 6.234]
    assert found["day"][1:5] == [None, datetime(2024, 4, 3), datetime(2024, 4, 3), None]
    assert (found["moment"][0], found["big"][0]) == (datetime(2024, 1, 1), "12345678901234567891")
    assert (found["share"][0], found["_sf_outcome"][:2]) == (0.5, [0, 1])
    assert found["key"][0] == "c4ca4238-a0b9-2382-0dcc-509a6f75849b"
    query = """select y, ':a' as x from "Deals" where share like '5%' and amount < 3;"""
    assert read.source(server.url, query=query)["x"] == [":a", ":a"]


def test_a_wrong_table_or_query_is_not_worth_retrying(read, server):
    with pytest.raises(InputError, match="no table 'absent'"):
        read.source(server.url, table="absent")
    with pytest.raises(InputError, match='"absent" does not exist'):
        read.source(server.url, query="select absent")


def test_rows_are_appended_all_or_none(server):
    rows = pa.table({"a b": ["x", None], "p": [0.5, 1.0], "at": [datetime(2024, 1, 1)] * 2})

    def failing():
        yield from rows.to_batches()
        raise InputError("scoring failed")

    for _ in range(2):
        write_rows(rows.to_reader(), server.url, None, "scores")
    with pytest.raises(InputError, match="scoring failed"):
        write_rows(
            pa.RecordBatchReader.from_batches(rows.schema, failing()), server.url, None, "scores"
        )
    assert server.execute('select "a b", p from scores') == [("x", 0.5), (None, 1.0)] * 2
    with pytest.raises(InputError, match="is the input"):
        write_rows(rows.to_reader(), server.url, Source(data=server.url, table="scores"), "scores")


def test_an_unreachable_database_shows_no_password(read, monkeypatch):
    pytest.importorskip("psycopg", reason="the PostgreSQL driver is not installed")
    monkeypatch.setenv("SALES", f"postgresql://me:hunter2@127.0.0.1:{free_port()}/sales")
    with pytest.raises(UnavailableError, match="does not answer") as failure:
        read.source("${SALES}", table="deals")
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize("url", ["//me:hunter2@127.0.0.1/d", "//127.0.0.1/d?password=hunter2"])
def test_a_written_password_is_refused_unshown(url):
    with pytest.raises(InputError, match="environment variable") as refusal:
        load_config(data=f"postgresql:{url}", target="y", name="m")
    assert "hunter2" not in str(refusal.value)
    with pytest.raises(InputError, match="environment variable"):
        Job(output=f"postgresql:{url}")


def test_sqlite_columns_may_mix_types(read):
    url = f"sqlite:///{read.folder}/sales.sqlite"
    with pytest.raises(InputError, match="no database file"):
        read.source(url, table="t")
    with closing(sqlite3.connect(read.folder / "sales.sqlite")) as db:
        db.executescript("create table t (x, y); insert into t values (1.5, 1), ('n/a', 0)")
    assert read.source(url, table="t")["x"] == [1.5, None]
