"""The loader that travels with each logged model, beside a zip of the code that scores.

An installed Stratafit is used where there is one: it opens every earlier format, and two copies of
a package must not mix.
"""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

LOADER, ARCHIVE = "stratafit.registry.pyfunc", "stratafit.zip"


def _load_pyfunc(data_path: str) -> Any:
    try:
        import_module("stratafit.registry")
    except ModuleNotFoundError:
        sys.modules.pop("stratafit", None)  # any folder of that name passes for the package
        sys.path.append(str(Path(__file__).with_name(ARCHIVE)))
    return import_module(LOADER)._load_pyfunc(data_path)
