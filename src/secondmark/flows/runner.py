"""The service's work: register the deployments, start their runs, and close those that die."""

import asyncio
import logging
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx
from prefect import Flow, get_client
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.types.entrypoint import EntrypointType
from tzlocal import get_localzone_name

from secondmark.errors import InputError, ServiceError
from secondmark.flows.attempts import SERVICE_VARIABLE, close_all_runs, close_dead_attempts
from secondmark.flows.inbox import look
from secondmark.flows.names import ANALYSIS, INBOX
from secondmark.flows.notice import Notice, post_notice
from secondmark.flows.paths import as_parameter
from secondmark.flows.pipeline import analyse
from secondmark.flows.server import Server
from secondmark.flows.service import Service
from secondmark.phrases import quoted

# Each analysis uses every core, and the memory of its own administration.
_RUNS_AT_ONCE = 2
_POLL_SECONDS = 0.5
_progress = logging.getLogger("secondmark")


def run_deployments(service: Service, server: Server, when_ready: Callable[[], None]) -> None:
    deployments = _deployments(service)
    server.wait_until_ready()
    with get_client(sync_client=True) as client:
        if server.process:
            close_all_runs(client)
        with suppress(ObjectNotFound):
            client.pause_deployment(client.read_deployment_by_name(INBOX).id)
    os.environ[SERVICE_VARIABLE] = str(os.getpid())
    runner = Runner("secondmark", query_seconds=_POLL_SECONDS, prefetch_seconds=0, limit=_RUNS_AT_ONCE)
    for deployment in deployments:
        runner.add_deployment(deployment)
    post_notice(service.out, Notice(api_url=server.api_url, login=server.login))
    asyncio.run(_until_stopped(runner, service, server, when_ready))


def _deployments(service: Service) -> list[RunnerDeployment]:
    defaults = {"settings_file": as_parameter(service.settings_file), "cluster": service.cluster.model_dump()}
    wanted: list[tuple[Flow[..., Any], str, dict[str, Any], list[Any]]] = [(analyse, ANALYSIS, defaults, [])]
    if service.inbox:
        try:
            schedule = CronSchedule(cron=service.cron, timezone=get_localzone_name() or "UTC")
        except ValueError:
            raise InputError(f'--cron: {quoted(service.cron)} is no schedule. Write it as in "0 2 * * *".') from None
        schedules = [DeploymentScheduleCreate(schedule=schedule)]
        wanted.append((look, INBOX, {"inbox": as_parameter(service.inbox)}, schedules))
    return [
        RunnerDeployment.from_flow(
            flow,
            name.split("/")[1],
            schedules=schedules,
            parameters=parameters | {"out": as_parameter(service.out)},
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for flow, name, parameters, schedules in wanted
    ]


async def _until_stopped(runner: Runner, service: Service, server: Server, when_ready: Callable[[], None]) -> None:
    running = asyncio.create_task(runner.start())
    while not (runner.started or running.done()):
        await asyncio.sleep(0.05)
    for interrupt in (signal.SIGINT, signal.SIGHUP):
        signal.signal(interrupt, runner.handle_sigterm)
    when_ready()
    while not running.done():
        if server.process and server.process.poll() is not None:
            raise ServiceError(f"The Prefect server has stopped. Its log is {server.log}. Start the service again.")
        await asyncio.to_thread(_report_ended_runs, service)
        await asyncio.wait([running], timeout=1)
    try:
        await running
    except (ExceptionGroup, RuntimeError) as error:
        raise ServiceError(f"The Prefect server at {server.api_url} keeps failing. Check it and its disk.") from error


def _report_ended_runs(service: Service) -> None:
    """A fault here, such as a full disk, passes. The next look finds the same runs."""
    with suppress(OSError, httpx.HTTPError), get_client(sync_client=True) as client:
        for run in close_dead_attempts(client, service.out):
            if run.state and ("inbox" not in run.parameters or not run.state.is_completed()):
                _progress.info("%s: %s. %s", run.name, run.state.name, run.state.message)
