from datetime import datetime

import duckdb
import pytest

from stratafit.spec.errors import InputError


def test_a_folder_and_a_glob_stack_their_files_by_name(read):
    read.write("x,y\n1.5,1\n", "parts/a.csv")
    read.write("Title\nY;X;z\n0;2.5;k\n", "parts/b.csv")
    read.write("not data", "parts/README.md")
    read.write("x,y\n9,9\n", "parts/.hidden.csv")
    for data in ("parts", "parts/*.csv"):
        found = read.source(read.folder / data)
        assert (found["x"], found["z"], found["_sf_row"]) == ([1.5, 2.5], [None, "k"], [0, 1])
        assert "'z' is not in 1 file" in found.messages
    with pytest.raises(InputError, match="no data file"):
        read.source(read.folder / "parts/*.tsv")


def test_partition_folders_give_a_column(read):
    rows = "select unnest(['a/b', 'c']) as k, unnest([1, 0]) as y"
    duckdb.execute(f"copy ({rows}) to '{read.folder}/parts' (format parquet, partition_by k)")
    found = read.source(read.folder / "parts")
    assert found["k"] == read.batch(found, read.folder / "parts")["k"] == ["a/b", "c"]


def test_a_path_is_taken_as_it_is(read, monkeypatch):
    read.write("x,y\nwrong,1\n", "x=9/g1.csv")
    read.write("x,y\nright,1\n", "x=9/g[1].csv")
    monkeypatch.setenv("EXPORTS", str(read.folder))
    assert read.source("${EXPORTS}/x=9/g[1].csv")["x"] == ["right"]
    with pytest.raises(InputError, match="NOT_SET is not set"):
        read.source("${NOT_SET}/a.csv")


def test_json_lines(read):
    lines = '{"n": 1.234, "a/b": "007", "y": true}\n\n{"y": false, "n": 2, "d": "25/03/2024"}\n'
    found = read.source(read.write(lines, "rows.jsonl"))
    assert list(found.kinds) == ["n", "a/b", "y", "d"]
    assert (found["n"], found["a/b"], found["_sf_outcome"]) == ([1.234, 2], ["007", None], [1, 0])
    assert found["d"] == [None, datetime(2024, 3, 25)]
    for broken in (lines + "{broken", "1\n2\n"):
        with pytest.raises(InputError, match="not JSON Lines"):
            read.source(read.write(broken, "rows.jsonl"))


def test_a_duckdb_file(read):
    path = read.folder / "sales.db"
    with duckdb.connect(path) as db:
        db.execute("create table deals as select 1.5 as x, 1 as y; create table other (z int)")
    assert read.source(path, table="deals")["x"] == [1.5]
    assert read.source(path, query="select x * 2 as x, y from deals;")["x"] == [3]
    with pytest.raises(InputError, match=r"needs a `table`.*'deals'"):
        read.source(path)
    with pytest.raises(InputError, match="one SELECT"):
        read.source(path, query="drop table deals")


def test_a_sql_file_joins_typed_sources(read):
    orders = read.write("shop;amount;day\n2;1.200,50 €;03/04/2024\n1;5,00 €;03/05/2024\n", "o.csv")
    sources = {
        "orders": {"data": orders, "columns": {"day": {"date_format": "%d/%m/%Y"}}},
        "raw": {"data": read.write("shop,city\n1,Bern\n2,Lyon\n", "s.csv")},
    }
    query = """-- é; a comment
        with sold as (from orders join raw using (shop))
        select city, month(day) as m, amount * 2 as y from sold order by y desc; -- done"""
    found = read.source(read.write(query, "join.sql"), sources=sources, task="regression")
    assert (found["city"], found["m"], found["y"]) == (["Lyon", "Bern"], [4, 5], [2401, 10])
    with pytest.raises(InputError, match=r"does not work.*absent"):
        read.source(read.write("select absent from orders", "join.sql"), sources=sources)
    with pytest.raises(InputError, match=r"\[sources\.orders\.columns"):
        read.source(read.folder / "join.sql", sources={"orders": {"data": orders}})
