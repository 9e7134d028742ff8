"""What `improve` last found, kept for the next `train` to report."""

from pydantic import TypeAdapter

from ..spec.config_edit import amended
from ..spec.home import replacing
from ..spec.results import Remedy
from .step import Run

_REMEDIES = TypeAdapter(list[Remedy])


def keep_remedies(run: Run, remedies: list[Remedy]) -> None:
    with replacing(run.home.remedies(run.config.name)) as draft:
        draft.write_bytes(_REMEDIES.dump_json(remedies))


def kept_remedies(run: Run) -> list[Remedy]:
    path = run.home.remedies(run.config.name)
    return _REMEDIES.validate_json(path.read_bytes()) if path.exists() else []


def remedies_in_use(run: Run) -> list[str]:
    """Those that `improve` last applied, and that the configuration still holds."""
    return [
        remedy.description
        for remedy in kept_remedies(run)
        if remedy.applied
        and amended(run.config, remedy.settings).recipe_digest() == run.config.recipe_digest()
    ]
