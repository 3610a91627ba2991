"""cudakiln attach"""

import sys
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from cudakiln.cli.options import JsonOption
from cudakiln.cli.output import PlainProgress, print_json, print_table
from cudakiln.errors import BadInput, KilnError

if TYPE_CHECKING:
    from cudakiln.launch.jobs import OwnJob

_JOB_HELP = "A job's name, its recipe's, or its project's folder. Default: list your jobs."


def command(
    name: Annotated[str | None, typer.Argument(metavar="[JOB]", help=_JOB_HELP)] = None,
    stop: Annotated[bool, typer.Option("--stop", help="Send it SIGTERM, and wait.")] = False,
    force: Annotated[bool, typer.Option("--force", help="With --stop: kill it at once.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Follow or stop a job that `run` started, or list your jobs."""
    from cudakiln.engine.client import connect
    from cudakiln.launch.jobs import find_job, follow, own_jobs, stop_job
    from cudakiln.settings import load_settings

    if force and not stop:
        raise BadInput("--force goes with --stop.")
    if stop and name is None:
        raise BadInput("--stop needs the job's name. `cudakiln attach` lists yours.")
    if as_json and name is not None:
        raise BadInput("--json is for the list of jobs. Leave out either it or the job.")
    settings, engine, progress = load_settings(), connect(), PlainProgress()
    if name is None:
        _list([job for job in own_jobs(engine, settings) if not job.record.seen], as_json)
        return
    job = find_job(engine, settings, name)
    name = job.record.name
    if stop:
        stop_job(engine, job, force=force)
    elif job.info.notebook and job.phase == "running":
        progress.note(job.info.notebook)
    try:
        status = follow(engine, job, progress, from_start=not stop)
    except KeyboardInterrupt:
        how = "--stop --force` kills" if stop else "--stop` stops"
        progress.note(f"The job runs on. `cudakiln attach {name} {how} it.")
        raise typer.Exit(130) from None
    if stop:
        progress.note(f"{name} has ended" + ("." if status is None else f" with status {status}."))
    elif status is None:
        raise KilnError(f"The container of {name} was removed, so its exit status is not known.")
    else:
        raise typer.Exit(status)


def _list(jobs: list["OwnJob"], as_json: bool) -> None:
    if as_json:
        print_json(list(map(_as_json, jobs)))
    elif jobs:
        print_table(("JOB", "RECIPE", "STARTED", "STATE", "COMMAND"), list(map(_as_row, jobs)))
    else:
        print("You have no jobs on this engine.", file=sys.stderr)


def _as_json(job: "OwnJob") -> dict[str, object]:
    return {
        "job": job.record.name,
        "recipe": job.info.title,
        "started": job.info.created,
        "state": job.phase,
        "status": job.status,
        "command": job.info.command,
    }


def _as_row(job: "OwnJob") -> tuple[str, ...]:
    started = datetime.fromisoformat(job.info.created).astimezone()
    state = job.phase if job.status is None else f"{job.phase} ({job.status})"
    command = " ".join(job.command.split())[:60]
    return job.record.name, job.info.title, f"{started:%Y-%m-%d %H:%M}", state, command
