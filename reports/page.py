"""Rendering the one HTML file, with the styles, the scripts and the data inside it."""

import base64
import gzip
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jinja2
from pydantic_core import to_json

from ..models import algorithms
from ..models.metrics.paired import LOSS_NAMES
from ..spec.home import replacing
from ..spec.results import TrainResult
from . import findings, wording
from .opening import standing
from .tables import metric_cell

FOLDER = Path(__file__).parent

templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(FOLDER / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(number=wording.number, percent=wording.percent, listed=wording.listed)
templates.globals.update(
    METRICS=wording.METRICS,
    ALGORITHMS=wording.ALGORITHMS,
    TRAITS=algorithms.ALGORITHMS,
    BLEND=algorithms.BLEND,
    metric_cell=metric_cell,
    standing=standing,
    findings=findings,
    LOSS_NAMES=LOSS_NAMES,
    static=lambda name: (FOLDER / "static" / name).read_text(encoding="utf-8"),
)


def render_page(charts: dict[str, Any], template: str = "report.html", **values: Any) -> str:
    """The templates read `values` and `charts`, and the scripts read `charts`."""
    data = to_json(charts, inf_nan_mode="null", fallback=lambda array: array.tolist())
    return templates.get_template(template).render(
        values, charts=charts, packed_data=_packed(data), packed_library=_packed_plotly()
    )


def restate(report: Path, result: TrainResult) -> None:
    """Rewrites the parts that say whether the version went live. No user's text can mark one."""
    parts = templates.get_template("standing.html").module
    page = report.read_text("utf-8")
    page = re.sub(r"(?s)<!--(\w+)-->.*?<!--/\1-->", lambda m: getattr(parts, m[1])(result), page)
    with replacing(report) as draft:
        draft.write_text(page, "utf-8")


def _packed(content: bytes) -> str:
    """Small, and without a character that could end the element that holds it."""
    return base64.b64encode(gzip.compress(content, compresslevel=4, mtime=0)).decode()


@cache
def _packed_plotly() -> str:
    """Plotly.js, from the Python package, which is slow to import and not needed."""
    spec = find_spec("plotly")
    assert spec and spec.origin, "plotly is a dependency"
    return _packed((Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes())
