"""Writes small files, and reads them through the real reader."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from stratafit.data.batch import open_batch
from stratafit.data.ingest import ingest
from stratafit.spec.config import Config, Source
from stratafit.spec.table import Dataset
from stratafit.sql.engine import connect, ident
from stratafit.sql.table import Table


@dataclass
class Read:
    typed: Table
    raw: Table
    dataset: Dataset

    @property
    def db(self):
        return self.typed.db

    def __getitem__(self, column):
        return values(self.typed, column)

    @property
    def kinds(self):
        return {name: format.kind for name, format in self.dataset.formats.items()}

    @property
    def messages(self):
        return " ".join(alert.message for alert in self.dataset.alerts)


class Reader:
    def __init__(self, folder):
        self.folder = folder

    def connect(self):
        return connect(Path(tempfile.mkdtemp(dir=self.folder, prefix=".")))

    def write(self, content, name="table.csv"):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def source(self, data, stored=None, **settings):
        db = self.connect()
        config = Config(**{"data": data, "target": "y", "name": "m", **settings})
        found = ingest(db, config, stored and stored.dataset)
        return Read(found.typed, found.raw, found.dataset)

    def text(self, content, **settings):
        return self.source(self.write(content), **settings)

    def column(self, cells, name="x", delimiter=",", **settings):
        """A file of these cells, beside a target."""
        rows = (f'"{cell}"{delimiter}{i % 2}\n' for i, cell in enumerate(cells))
        return self.text(f"{name}{delimiter}y\n{''.join(rows)}", **settings)

    def columns(self, cells, **settings):
        """A file of these columns, beside a target."""
        frame = pd.DataFrame(cells)
        return self.text(frame.assign(y=frame.index % 2).to_csv(index=False), **settings)

    def target(self, cells, **settings):
        return self.text("x,y\n" + "".join(f'a,"{cell}"\n' for cell in cells), **settings)

    def batch(self, trained, rows):
        """Text, a path or a frame, as the model of `trained` reads it."""
        if isinstance(rows, str):
            rows = self.write(rows, "batch.csv")
        db, dataset = self.connect(), trained.dataset
        source = Source(data=rows) if isinstance(rows, Path) else rows
        batch = open_batch(db, source, dataset.formats, dataset.target)
        return Read(batch.typed, batch.raw, dataset)


def values(table, column):
    return [value for (value,) in table.select(ident(column)).fetchall()]
