"""From configuration files to the deployments that they ask for, checked before a server starts."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import available_timezones

from ..data.output import check_destination
from ..data.sources.locations import is_database
from ..spec.config import Config, Job
from ..spec.config_file import load_config
from ..spec.errors import InputError, nearest

NEEDED = {"score": ("data", "output"), "forecast": ("output",), "monitor": ("data",)}  # settings


@dataclass(frozen=True)
class Planned:
    flow: str
    model: str
    config: Path
    cron: str | None
    timezone: str


def plan(files: Iterable[Path]) -> list[Planned]:
    planned = []
    served: dict[str, Path] = {}
    for file in dict.fromkeys(file.absolute() for file in files):
        config = load_config(file)
        if served.setdefault(config.name, file) != file:
            raise InputError(f"{served[config.name]} and {file} both name a model {config.name!r}.")
        schedule = config.schedule
        crons = {"retrain": schedule.cron}
        crons |= {flow: job_of(config, flow).cron for flow in NEEDED if getattr(schedule, flow)}
        for flow, cron in crons.items():
            planned.append(Planned(flow, config.name, file, cron, schedule.timezone))
            _check_times(planned[-1])
    return planned


def job_of(config: Config, flow: str) -> Job:
    """A section such as [schedule.score], with what it cannot do without."""
    job: Job = getattr(config.schedule, flow) or Job()
    needed = [*NEEDED[flow]]
    if job.output:
        check_destination(job.output, None, job.output_table)
        needed += ["output_table"] * is_database(job.output)
    for key in needed:
        if not getattr(job, key):
            raise InputError(f"[schedule.{flow}] of {config.name!r} needs the setting `{key}`.")
    return job


def _check_times(one: Planned) -> None:
    if one.timezone not in (zones := available_timezones()):
        hint = nearest(one.timezone, sorted(zones))
        raise InputError(f"{one.timezone!r} in {one.config} is not a time zone. {hint}")
    if one.cron is None:
        return
    from prefect.client.schemas.schedules import CronSchedule

    try:
        CronSchedule(cron=one.cron, timezone=one.timezone)
    except ValueError:
        raise InputError(
            f"{one.cron!r} in {one.config} is not a cron schedule. It has five fields: minute, "
            'hour, day, month and weekday, such as "0 3 * * 1".'
        ) from None
