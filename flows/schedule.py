"""What `polarcore schedule` does: serve the inbox flow on a timetable, on the user's Prefect server or our own."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import UUID
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from filelock import FileLock, Timeout
from tzlocal import get_localzone_name

from polarcore.engine.keys import make_key
from polarcore.errors import InputError, PolarcoreError
from polarcore.runs.batch import LOG_NAME

from .environment import log_to
from .server import check_users_server, start_lasting_server, users_server

if TYPE_CHECKING:
    from prefect.client.schemas import FlowRun
    from prefect.runner import Runner

_POLL_SECONDS = 5


@dataclass(frozen=True)
class Timetable:
    """A cron expression and the zone that it is read in."""

    cron: str
    timezone: str

    async def next_runs(self, count: int) -> list[str]:
        """The coming run times, in this machine's zone."""
        from prefect.server.schemas.schedules import CronSchedule

        dates = await CronSchedule(cron=self.cron, timezone=self.timezone).get_dates(n=count)
        return [f"{datetime.fromtimestamp(date.timestamp()).astimezone():%a %d %b %Y %H:%M %Z}" for date in dates]


def check_timetable(cron: str, timezone: str | None) -> Timetable:
    """Refuse an unknown zone, or an expression that is malformed or never comes true."""
    from cronsim import CronSim, CronSimError

    zone = timezone or get_localzone_name() or "UTC"
    try:
        now = datetime.now(ZoneInfo(zone))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise PolarcoreError(f"--timezone {zone}: no such zone; write it like Europe/Berlin") from None
    hint = 'give minute, hour, day, month and weekday in quotes, such as "0 2 * * *" for two at night'
    if len(cron.split()) != 5:
        raise PolarcoreError(f"--cron {cron!r}: {hint}")
    try:
        next(CronSim(cron, now))
    except (CronSimError, StopIteration) as error:
        raise PolarcoreError(f"--cron {cron!r}: {str(error) or 'that time never comes'}; {hint}") from None
    return Timetable(" ".join(cron.split()), zone)


def serve_inbox(
    inbox: Path, out: Path, timetable: Timetable, parameters: dict[str, Any], port: int, say: Callable[[str], None]
) -> None:
    """Run until stopped. `parameters` are the inbox flow's, apart from its two folders."""
    with _only_schedule_in(out):
        log_to(out / LOG_NAME)
        if users_server():
            check_users_server(out / LOG_NAME)
            say(f"Using the Prefect server at {users_server()}")
        else:
            say(f"Runs and their logs: {start_lasting_server(out, port, out / LOG_NAME)}")
        # Prefect's runner copies each run's chatter to our own streams.
        with (out / LOG_NAME).open("a", buffering=1) as log, redirect_stdout(log), redirect_stderr(log):
            asyncio.run(_serve(inbox, out, timetable, parameters, say))


@contextmanager
def _only_schedule_in(out: Path) -> Iterator[None]:
    try:
        lock = FileLock(out / ".schedule.lock").acquire(timeout=0)
    except Timeout:
        raise InputError(out, "another `polarcore schedule` already writes to this folder") from None
    with lock:
        yield


async def _serve(
    inbox: Path, out: Path, timetable: Timetable, parameters: dict[str, Any], say: Callable[[str], None]
) -> None:
    from prefect.runner import Runner

    # With a limit here, runs that were missed during a sleep would queue up, and not be cancelled by the server.
    runner = Runner(name="polarcore", query_seconds=_POLL_SECONDS, limit=None)
    deployment = await _deploy(runner, inbox, out, timetable, parameters)
    say(f"Watching {inbox}. Results go to {out / 'index.html'}. Ctrl-C stops.")
    say("Next runs:\n  " + "\n  ".join(await timetable.next_runs(3)))
    await asyncio.gather(runner.start(), _tell_results(deployment, timetable, say))


async def _deploy(runner: "Runner", inbox: Path, out: Path, timetable: Timetable, parameters: dict[str, Any]) -> UUID:
    from prefect import get_client
    from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
    from prefect.exceptions import ObjectNotFound
    from prefect.schedules import Cron
    from prefect.types.entrypoint import EntrypointType

    from .deployed import process_inbox

    name = f"schedule-{make_key(str(out))[:8]}"
    # An earlier start's deployment takes its missed runs with it, and any slot that a killed run still holds.
    async with get_client() as client:
        with suppress(ObjectNotFound):
            await client.delete_deployment((await client.read_deployment_by_name(f"{process_inbox.name}/{name}")).id)
    deployment = await process_inbox.ato_deployment(
        name,
        description=f"{inbox} to {out}",
        schedule=Cron(timetable.cron, timezone=timetable.timezone),
        parameters={"inbox": str(inbox), "out": str(out), **parameters},
        concurrency_limit=ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW),
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    return await runner.aadd_deployment(deployment)


async def _tell_results(deployment: UUID, timetable: Timetable, say: Callable[[str], None]) -> None:
    """Print a line for each run that ends."""
    import httpx
    from prefect import get_client
    from prefect.client.schemas.filters import FlowRunFilter

    since = datetime.now(UTC)
    async with get_client() as client:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            ended = FlowRunFilter.model_validate(
                {"deployment_id": {"any_": [deployment]}, "end_time": {"after_": since}}
            )
            with suppress(httpx.HTTPError):  # The runner deals with a server that is away.
                runs = await client.read_flow_runs(flow_run_filter=ended)
                if lines := _ended_after(since, runs):
                    since = lines[-1][0]
                    for _, line in lines:
                        say(line)
                    say(f"Next run: {(await timetable.next_runs(1))[0]}")


def _ended_after(since: datetime, runs: "list[FlowRun]") -> list[tuple[datetime, str]]:
    """When each run ended and how, in that order. The server's own order is arbitrary."""
    return sorted(
        (run.end_time, f"{run.name}: {run.state.message or run.state.name}")
        for run in runs
        if run.state and run.end_time and run.end_time > since
    )
