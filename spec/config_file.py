"""Reading a configuration from its TOML file and the flags that override it."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import pydantic

from .addresses import is_address
from .config import Config
from .errors import InputError

_PATHS = ("data", "output", "expectations", "snapshot")
Section = TypeVar("Section", bound=pydantic.BaseModel)


def load_config(file: str | Path | Mapping[str, Any] | None = None, **flags: Any) -> Config:
    """A flag wins over the file. Relative paths in the file start at the file's folder."""
    settings = dict(file) if isinstance(file, Mapping) else _read(Path(file)) if file else {}
    settings = {key.replace("-", "_"): value for key, value in settings.items()}
    if (
        flags.get("data")
        and settings.get("data")
        and not (settings.get("name") or flags.get("name"))
    ):
        # Other data for the file's model must still meet that model's champion.
        settings["name"] = validated(Config, {"target": "-", **settings}).name
    return validated(Config, _merged(settings, flags))


def _merged(settings: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Key by key, so that a section keeps what is not named. None is not given."""
    merged = dict(settings)
    for key, value in given.items():
        if isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
            merged[key] = _merged(merged[key], value)
        elif value is not None:
            merged[key] = value
    return merged


def validated(section: type[Section], settings: Mapping[str, Any]) -> Section:
    try:
        return section.model_validate(settings)
    except pydantic.ValidationError as error:
        raise InputError(" ".join(_describe(problem) for problem in error.errors())) from None


def _read(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the configuration {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    _anchor_paths(settings, path.resolve().parent)
    return settings


def _anchor_paths(section: dict[str, Any], folder: Path) -> None:
    for key, value in section.items():
        if isinstance(value, dict) and key in ("events", "sources"):  # by any name
            for name, source in value.items():
                value[name] = {"data": source} if isinstance(source, str) else source
                if isinstance(value[name], dict):
                    _anchor_paths(value[name], folder)
        elif isinstance(value, dict) and key not in ("expressions", "columns", "history", "on"):
            _anchor_paths(value, folder)
        elif key in _PATHS and isinstance(value, str) and not is_address(value):
            section[key] = str(folder / Path(value).expanduser())


def _describe(problem: Any) -> str:
    key = ".".join(part for part in problem["loc"] if isinstance(part, str))
    if problem["type"] == "missing":
        return f"The setting `{key}` is missing." + " Pass --target COLUMN." * (key == "target")
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] != "value_error":
        message += f", not {problem['input']!r}"
    stop = "" if message.endswith("?") else "."
    return f"Wrong setting{f' `{key}`' if key else ''}: {message}{stop}"
