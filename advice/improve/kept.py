"""What `improve` last found, kept for the next `train` to report."""

from pydantic import TypeAdapter

from ...spec.config import Config
from ...spec.config_edit import amended
from ...spec.home import Home, replacing
from ...spec.results import Remedy

_REMEDIES = TypeAdapter(list[Remedy])


def keep_remedies(home: Home, name: str, remedies: list[Remedy]) -> None:
    with replacing(home.remedies(name)) as draft:
        draft.write_bytes(_REMEDIES.dump_json(remedies))


def kept_remedies(home: Home, name: str) -> list[Remedy]:
    path = home.remedies(name)
    return _REMEDIES.validate_json(path.read_bytes()) if path.exists() else []


def remedies_in_use(home: Home, config: Config) -> list[str]:
    """Those that `improve` last applied, and that the configuration still holds."""
    return [
        remedy.description
        for remedy in kept_remedies(home, config.name)
        if remedy.applied
        and amended(config, remedy.settings).recipe_digest() == config.recipe_digest()
    ]
