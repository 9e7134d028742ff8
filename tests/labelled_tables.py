"""A frame or a file taken through the real reader and the real split."""

from stratafit.data.ingest import ingest
from stratafit.data.seen import Seen
from stratafit.data.split import split_rows
from stratafit.spec.config_file import load_config
from stratafit.sql.engine import connect


def labelled(path, stored=None, seen=None, **settings):
    config = load_config({"data": path, "target": "y", **settings})
    return split_rows(ingest(connect(path.parent), config), stored, seen)


def seen_by(champion, folder):
    champion.rows.select("_sf_print").to_parquet(str(file := folder / "seen.parquet"))
    return Seen(file)
