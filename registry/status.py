"""A model's standing, for people."""

from datetime import UTC, datetime

from pydantic import BaseModel

from .catalog import CHALLENGER, Catalog
from .moves import Move


class VersionStatus(BaseModel):
    version: int
    created: datetime
    run_id: str
    aliases: list[str]
    algorithm: str | None
    metric: str | None
    holdout: float | None
    verdict: str | None
    reason: str | None


class Status(BaseModel):
    name: str
    champion: int | None
    challenger: int | None
    versions: list[VersionStatus]
    history: list[Move]
    warnings: list[str]


def status_of(catalog: Catalog) -> Status:
    versions = [
        VersionStatus(
            version=version.number,
            created=version.created,
            run_id=version.run_id,
            aliases=[
                alias for alias, number in catalog.aliases.items() if number == version.number
            ],
            holdout=version.figure("holdout"),
            **{key: version.tags.get(key) or None for key in _TAGS},
        )
        for version in catalog.versions
    ]
    return Status(
        name=catalog.name,
        champion=catalog.champion,
        challenger=catalog.aliases.get(CHALLENGER),
        versions=versions,
        history=catalog.history,
        warnings=_warnings(catalog),
    )


_TAGS = ("algorithm", "metric", "verdict", "reason")


def _warnings(catalog: Catalog) -> list[str]:
    if catalog.champion is None:
        return ["No version is live."]
    warnings = []
    days = (datetime.now(UTC) - catalog.version().created).total_seconds() / 86400
    limit = catalog.versions[-1].figure("max_age_days")
    if limit is not None and days > limit:
        warnings.append(
            f"The champion has grown old: {days:.0f} days, and `gate.max_age_days` is {limit:g}. "
            "Check that retrains run, and why they are refused."
        )
    last = catalog.history[-1] if catalog.history else None
    if not last or last.is_outside or last.version != catalog.champion:
        warnings.append(f"Version {catalog.champion} was made champion outside Stratafit.")
    return warnings
