import subprocess
import sys

import duckdb
import pytest

from stratafit.data.sources.header import peek_header
from stratafit.spec.config import Config
from stratafit.spec.errors import InputError


def peek(path):
    return peek_header(Config(data=path, target="y"))


def test_names_are_those_of_the_reader(read):
    path = read.write("Title\n\n a ;a;Y\n1,5;2;1\n")
    assert peek(path) == list(read.source(path).kinds) == ["a", "a_2", "Y"]
    duckdb.sql('select 1 as " a", 2 as y').write_parquet(str(read.folder / "t.parquet"))
    assert peek(read.folder / "t.parquet") == ["a", "y"]
    assert peek(read.folder) is None


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"\n,,\n", "is empty"),
        ("t.csv", bytes(range(256)) * 9, "not a table"),
        ("t.csv", b"\0" * 99, "not a table"),
        ("t.parquet", b"a,y\n1,2\n3,4\n5,6\n", "not a whole Parquet file"),
        ("t.csv", b"y" + b",a" * 5000, "limit is 5,000"),
        ("t.csv", b"y,_sf_row\n1,2", "Rename it"),
    ],
    ids=range(7),
)
def test_a_file_that_is_no_table_gets_one_line(read, name, content, problem):
    with pytest.raises(InputError, match=problem) as refusal:
        peek(read.write(content, name))
    assert "\n" not in str(refusal.value)


def test_a_missing_file_and_a_misspelt_column(read):
    with pytest.raises(InputError, match="no file"):
        peek(read.folder / "absent.csv")
    with pytest.raises(InputError, match="Did you mean 'price'"):
        read.text("price,y\n1,2\n", ignore=["prize"])


def test_nothing_heavy_is_imported(read):
    path = read.write("Title\nx,y\n1,2\n")
    script = f"""
import sys, pathlib
from stratafit.data.sources.header import peek_header
from stratafit.spec.config import Config, Source
peek_header(Config(data={str(path)!r}, target="y"))
assert not {{"duckdb", "numpy", "pyarrow"}} & sys.modules.keys()
from stratafit.data.batch import open_batch
from stratafit.spec.table import ColumnFormat
from stratafit.sql.engine import connect
formats = {{"x": ColumnFormat(kind="number")}}
open_batch(connect(pathlib.Path()), Source(data={str(path)!r}), formats)
assert not {{"pandas", "sqlalchemy", "python_calamine"}} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=read.folder).returncode == 0
