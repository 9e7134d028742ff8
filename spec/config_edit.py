"""Adding settings to a configuration, or to its TOML file with the comments kept."""

import re
import shutil
import tomllib
from collections.abc import Callable, Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from .config import Config
from .config_file import validated
from .errors import InputError
from .home import replacing

Settings = Mapping[str, Any]

_NAMED_SECTIONS = ("columns", "history")  # their keys are the user's names, not our settings


def amended(config: Config, settings: Settings) -> Config:
    merged = config.model_dump(mode="json", exclude_defaults=True)
    _merge(merged, settings)
    return validated(Config, merged)


def amend_file(path: Path, changes: list[Settings]) -> None:
    """The file changes whole or not at all."""
    path = path.resolve()
    original = path.read_bytes().decode("utf-8-sig")
    text = original.replace("\r\n", "\n")
    expected = tomllib.loads(text)
    for settings in changes:
        document = tomlkit.parse(_with_places(text, settings))
        _merge(document, settings)
        _merge(expected, settings)
        text = tomlkit.dumps(document)
    if tomllib.loads(text) != expected:
        wanted = "; ".join(_inline(settings).as_string() for settings in changes)
        raise InputError(f"The layout of {path} is too unusual to edit. Add by hand: {wanted}")
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", newline="\r\n" if "\r\n" in original else "\n")
        shutil.copymode(path, draft)


def _merge(into: MutableMapping[str, Any], settings: Settings) -> None:
    """Lists grow, sections merge, and any other value takes the old one's place."""
    for key, value in settings.items():
        key = _spelling(into, key, _as_setting)
        if key in _NAMED_SECTIONS:
            for name, section in value.items():
                _merge_named(into, key, name, section)
        elif isinstance(value, list) and key in into:
            if not isinstance(into[key], list):
                into[key] = [into[key]]
            into[key].extend(item for item in value if item not in into[key])
        else:
            into[key] = _inline(value) if isinstance(value, dict) else value


def _merge_named(into: MutableMapping[str, Any], key: str, name: str, section: Settings) -> None:
    if key not in into:
        into[key] = {}
    name = _spelling(into[key], name, lambda name: name.strip().casefold())
    if name in into[key]:
        _merge(into[key][name], section)
    else:
        into[key][name] = _inline(section)


def _with_places(text: str, settings: Settings) -> str:
    """Makes room for each new top-level key: under its commented example, else under `target`.

    At the file's end, a key would fall into a commented-out section once that is switched on.
    """
    present = set(map(_as_setting, tomlkit.parse(text)))
    text += "\n" * (not text.endswith("\n"))
    for key in (key for key in settings if key not in {*present, *_NAMED_SECTIONS}):
        top = re.split(r"(?m)^[# \t]*\[[^,\n]*\]\s*$", text)[0]
        line = re.search(rf"(?m)^# ?{key} *=.*\n", top) or re.search(r"(?m)^target *=.*\n", top)
        place = line.end() if line else 0
        text = f"{text[:place]}{key} = []\n{text[place:]}"
    return text


def _spelling(table: Mapping[str, Any], key: str, normal: Callable[[str], str]) -> str:
    """The key as the table already writes it, if it does."""
    return key if key in table else next((k for k in table if normal(k) == normal(key)), key)


def _as_setting(key: str) -> str:
    return key.replace("-", "_")


def _inline(values: Settings) -> InlineTable:
    table = tomlkit.inline_table()
    _merge(table, values)
    return table
