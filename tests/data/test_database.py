import json
import sqlite3
from contextlib import closing
from datetime import datetime

import pyarrow as pa
import pytest
import sqlalchemy as sa
from postgres_server import free_port, postgres  # noqa: F401
from read_tables import values

from stratafit.bundle.manifest import StoredConfig
from stratafit.bundle.scoring import beside_input
from stratafit.data.batch import open_batch
from stratafit.data.output import for_destination, write_rows
from stratafit.data.sources import database
from stratafit.data.sources.engines import transaction
from stratafit.data.sources.locations import expand
from stratafit.spec.config import Config, Job, Source
from stratafit.spec.config_file import load_config
from stratafit.spec.errors import InputError, UnavailableError


@pytest.fixture
def server(postgres):  # noqa: F811
    return postgres


def test_a_table_is_read_in_batches_with_its_types(read, server, monkeypatch):
    monkeypatch.setattr(database, "BATCH_CELLS", 14)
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


@pytest.mark.parametrize(
    "url",
    [
        "//me:hunter2@127.0.0.1/d",
        "//127.0.0.1/d?password=hunter2",
        "//127.0.0.1/d?a=1&access_token=hunter2",
        "//127.0.0.1/d?sslpassword=hunter2",
        "///?odbc_connect=DRIVER%3D%7Bx%7D%3BUID%3Dme%3B+PWD%3Dhunter2%3B",
        "///?odbc_connect=PWD={hunter2};UID=me",
    ],
)
def test_a_written_secret_is_refused_unshown(url):
    url = f"postgresql:{url}"
    with pytest.raises(InputError, match="environment variable") as refusal:
        load_config(data=url, target="y", name="m")
    assert "hunter2" not in str(refusal.value)
    with pytest.raises(InputError, match="environment variable"):
        Job(output=url)
    assert Job(output=(named := url.replace("hunter2", "${SECRET}"))).output == named


def test_a_secret_in_a_variable_reaches_the_driver_whole(monkeypatch):
    monkeypatch.setenv("SECRET", "a&b+c")
    url = sa.make_url(expand("mssql+pyodbc:///?odbc_connect=UID%3Dme%3BPWD%3D%7B${SECRET}%7D"))
    assert url.query["odbc_connect"] == "UID=me;PWD={a&b+c}"


def test_a_version_that_was_stored_with_a_secret_can_be_replaced():
    source = {"data": "trino://127.0.0.1/d?access_token=hunter2"}
    stored = Config(data="a.sql", target="y").model_dump() | {"sources": {"a": source}}
    assert StoredConfig(**stored).for_training().sources["a"].data == "trino://127.0.0.1/d"


@pytest.mark.parametrize(
    ("scheme", "advice"),
    [("mysql", "install mysqlclient"), ("snowflake", "snowflake-sqlalchemy"), ("no", "for 'no'")],
)
def test_a_missing_driver_is_named(read, scheme, advice):
    with pytest.raises(InputError, match=advice):
        read.source(f"{scheme}://127.0.0.1:{free_port()}/d", table="t")


def test_an_infinite_date_is_blank_and_counted(read, server):
    query = """select i % 2 as y, d::date as day, d::timestamp as at, d::timestamptz as zoned
        from unnest(array['2024-01-02', 'infinity', '-infinity']) with ordinality as _(d, i)"""
    found = read.source(server.url, query=query)
    assert found["day"] == found["at"] == [datetime(2024, 1, 2), None, None]
    assert found["zoned"][1:] == [None, None]
    assert "'day' is 'infinity' in 2 rows" in found.messages


def test_decimals_keep_their_digits_from_table_to_table(read, server, monkeypatch):
    monkeypatch.setattr(database, "BATCH_CELLS", 2)
    prices = [None, "19.90", "12345678901234567.89"]
    query = "select unnest(array[null, 19.9, 12345678901234567.89])::numeric(20, 2) as price"
    batch = open_batch(read.connect(), Source(data=server.url, query=query), {})
    assert values(batch.raw, "price")[1] == 19.9  # as stored models have read it
    sqlite = f"sqlite:///{read.folder}/out.sqlite"
    for url in (server.url, sqlite):
        rows = beside_input(batch, pa.table({"prediction": [1, 2, 3]}).to_batches())
        write_rows(rows, url, None, "prices")
    assert server.execute("select price::text from prices") == [(price,) for price in prices]
    with closing(sqlite3.connect(read.folder / "out.sqlite")) as db:
        assert [price for (price,) in db.execute("select price from prices")] == prices


def test_an_infinite_date_of_a_file_is_written_as_a_blank(read, server):
    db, file = read.connect(), read.folder / "days.parquet"
    db.execute(f"copy (select unnest(['2024-01-02', 'infinity'])::date as day) to '{file}'")
    batch = open_batch(db, Source(data=file), {})
    write_rows(beside_input(batch, pa.table({"p": [1, 2]}).to_batches()), server.url, None, "days")
    assert server.execute("select day::text from days") == [("2024-01-02",), (None,)]


def append(url, table, **added):
    columns = pa.record_batch({"model_version": [1], **{k: [v] for k, v in added.items()}})
    write_rows(pa.table(for_destination(columns, url)).to_reader(), url, None, table)


@pytest.fixture(params=["postgresql", "sqlite"])
def any_database(request, tmp_path):
    """Its URL, and a function that gives the rows of a statement."""
    is_file = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/db" if is_file else request.getfixturevalue("server").url

    def run(statement):
        with transaction(url) as connection, connection.begin():
            result = connection.exec_driver_sql(statement)
            return [row._asdict() for row in result] if result.returns_rows else None

    return url, run


def test_a_table_keeps_its_shape_when_the_terms_change(any_database):
    url, run = any_database
    append(url, "explained", baseline=1.0, contribution_a=0.5)
    (before,) = run("select * from explained")
    append(url, "explained", baseline=1.0, prediction_spread=2.0, **{"contribution_é %": 3.0})
    rows = run("select * from explained")
    assert list(rows[1]) == list(before)
    assert [json.loads(row["contributions"]) for row in rows] == [{"a": 0.5}, {"é %": 3.0}]


def test_a_table_with_a_column_for_each_term_keeps_working(any_database):
    url, run = any_database
    columns = "model_version int, baseline float, contribution_a float, scored_at timestamp"
    run(f"create table released ({columns})")
    append(url, "released", baseline=1.0, contribution_a=0.5)
    assert len(run("select * from released")[0]) == 4
    append(url, "released", baseline=1.0, contribution_a=1.5, contribution_b=2.0, **{"p_5%": 1})
    first, second = run("select * from released")
    assert (first["contribution_a"], second["contribution_a"], second["p_5%"]) == (0.5, 1.5, 1)
    assert json.loads(second["contributions"]) == {"a": 1.5, "b": 2.0}


def test_a_table_of_something_else_is_not_altered(any_database):
    url, run = any_database
    run("create table customers (name text)")
    with pytest.raises(InputError, match="no table of scores"):
        append(url, "customers", prediction=1.0)


def test_long_names_stay_apart(server):
    long = {f"{'é' * 40}{end}": value for value, end in enumerate("ab")} | {"x" * 70: 2}
    for _ in range(2):
        append(server.url, "long", **long)
    assert [row[1:4] for row in server.execute("select * from long")] == [(0, 1, 2)] * 2
    assert server.execute(f"select {'x' * 70} from long") == [(2,), (2,)]


def test_sqlite_columns_may_mix_types(read):
    url = f"sqlite:///{read.folder}/sales.sqlite"
    with pytest.raises(InputError, match="no database file"):
        read.source(url, table="t")
    with closing(sqlite3.connect(read.folder / "sales.sqlite")) as db:
        db.executescript("create table t (x, y); insert into t values (1.5, 1), ('n/a', 0)")
    assert read.source(url, table="t")["x"] == [1.5, None]
