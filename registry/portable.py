"""What a logged model needs on a machine without Stratafit: our code, and pinned libraries.

The model must not require `stratafit` itself: on a public index, that name may be another's.
"""

import re
from importlib.metadata import requires, version
from importlib.resources import files
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from . import pyfunc, stratafit_model

_SCORING_FOLDERS = ("bundle", "data", "features", "models", "spec", "sql")
_NOT_FOR_SCORING = {
    "great-expectations",
    "httpx",
    "matplotlib",
    "plotly",
    "prefect",
    "python-slugify",
    "rich",
    "tomlkit",
    "typer",
}


def requirements() -> list[str]:
    needs = [need for need in requires("stratafit") or [] if "extra ==" not in need]
    names = {re.split(r"[^\w.-]", need)[0] for need in needs} - _NOT_FOR_SCORING
    # No index has a local build, such as 2.1+cpu.
    return [f"{name}=={version(name).partition('+')[0]}" for name in sorted(names)]


def code_paths(folder: Path) -> list[str]:
    """As one zip, because MLflow makes a request for each file."""
    with ZipFile(folder / stratafit_model.ARCHIVE, "w", ZIP_DEFLATED) as archive:
        for package in ("stratafit", "stratafit/registry"):
            archive.writestr(f"{package}/__init__.py", "")
        archive.writestr("stratafit/registry/pyfunc.py", Path(pyfunc.__file__).read_bytes())
        for name in _SCORING_FOLDERS:
            root = Path(str(files(f"stratafit.{name}")))
            for file in sorted([*root.rglob("*.py"), *root.rglob("*.sql")]):
                archive.writestr(f"stratafit/{name}/{file.relative_to(root)}", file.read_bytes())
    return [stratafit_model.__file__, str(folder / stratafit_model.ARCHIVE)]
