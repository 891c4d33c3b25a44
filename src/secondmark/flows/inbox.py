"""The scheduled flow: hand each new or changed administration in the inbox to the analysis, once."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import flow, get_client, get_run_logger
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound
from prefect.states import Scheduled

from secondmark.errors import InputError, StageError
from secondmark.extracts.settings import read_settings
from secondmark.flows.attempts import SEALED, attempt, close_dead_attempts
from secondmark.flows.names import ANALYSIS, INBOX_FLOW, run_name
from secondmark.flows.paths import as_parameter
from secondmark.lineage.folders import lock
from secondmark.lineage.inbox import Delivery, Receipt, look_at, read_receipt, ready_deliveries, write_receipt
from secondmark.lineage.runs import open_run
from secondmark.phrases import counted
from secondmark.schemas import form
from secondmark.tasks.origin import STARTED_BY

_FIRST_PAUSE, _LONGEST_PAUSE = timedelta(minutes=1), timedelta(hours=6)
_LONGEST_START = timedelta(minutes=15)


@flow(name=INBOX_FLOW, flow_run_name=lambda: f"inbox at {datetime.now():%Y-%m-%d %H:%M}", persist_result=False)
@attempt
def look(inbox: form.Inbox, out: form.Out) -> str:
    """Start an analysis of each new or changed administration, and resume those that a passing fault stopped."""
    folder, started = Path(out), 0
    if not Path(inbox).is_dir():
        raise InputError(f"{inbox}: there is no such folder. Create the inbox, or mount it.")
    with lock(folder, "inbox"), get_client(sync_client=True) as client:
        list(close_dead_attempts(client, folder))
        deliveries = list(ready_deliveries(Path(inbox)))
        for delivery in deliveries:
            if news := _attend(client, folder, delivery):
                get_run_logger().info("%s: %s", delivery.folder.name, news)
                started += 1
    return f"{counted(len(deliveries), 'administration')} ready, {started} started."


def _attend(client: SyncPrefectClient, out: Path, delivery: Delivery) -> str | None:
    """Says why it started a run, if it did."""
    last = read_receipt(out, delivery)
    now, run = look_at(delivery, last), None
    is_changed = last is None or last.digests != now.digests
    if last and last.flow_run_id and (is_changed or not last.settled):
        with suppress(ObjectNotFound):
            run = client.read_flow_run(UUID(last.flow_run_id))
    if run and not _has_ended(run):
        return None

    receipt = now if last is None or is_changed else last.model_copy(update={"stamps": now.stamps})
    news = None
    if run and is_changed and _has_read(run, delivery, now):
        receipt.flow_run_id, receipt.settled = str(run.id), True
    elif not receipt.settled and (is_changed or not run):
        write_receipt(out, delivery, receipt)
        receipt.flow_run_id, news = _submit(client, out, delivery, receipt.token), "changed" if last else "new"
    elif run and _is_worth_resuming(run):
        if _age(run) >= min(_FIRST_PAUSE * (2 ** min(max(run.run_count - 1, 0), 10) - 1), _LONGEST_PAUSE):
            client.set_flow_run_state(run.id, Scheduled(name="AwaitingRetry"), force=True)
            news = "resumed"
    elif run:
        receipt.settled = True
    if receipt != last:
        write_receipt(out, delivery, receipt)
    return news


def _submit(client: SyncPrefectClient, out: Path, delivery: Delivery, token: str) -> str:
    paths = {
        "key": delivery.key,
        "out": out,
        "settings_file": delivery.settings,
        "item_parameters": delivery.item_parameters,
    }
    parameters: dict[str, Any] = {name: as_parameter(path) for name, path in paths.items() if path}
    parameters["extracts"] = list(map(as_parameter, delivery.extracts))
    deployment = client.read_deployment_by_name(ANALYSIS).id
    run = client.create_flow_run_from_deployment(
        deployment,
        parameters=parameters,
        name=run_name(parameters),
        idempotency_key=token,
        labels={STARTED_BY: "the inbox"},
    )
    return str(run.id)


def _age(run: FlowRun) -> timedelta:
    return datetime.now(UTC) - run.state.timestamp if run.state else timedelta()


def _has_ended(run: FlowRun) -> bool:
    """One that stays pending was killed before it could say that it had begun."""
    return bool(run.state and (run.state.is_final() or (run.state.is_pending() and _age(run) > _LONGEST_START)))


def _is_worth_resuming(run: FlowRun) -> bool:
    """Bad input is not, and neither is a run that a person cancelled."""
    message = (run.state and run.state.message) or ""
    error = StageError.parse(message)
    was_stopped = run.state_type in ("CRASHED", "PENDING") or "is shutting down" in message
    return error.cause == "passing" if error else was_stopped


def _has_read(run: FlowRun, delivery: Delivery, now: Receipt) -> bool:
    """Whether the run completed with the files as they are now, as when they were mended and it was retried."""
    with suppress(InputError):
        if run.state and run.state.is_completed():
            manifest = open_run((run.state.message or "").removeprefix(SEALED)).manifest
            file = delivery.settings or run.parameters.get("settings_file")
            settings = read_settings(Path(file) if file else None).model_dump(mode="json")
            read = [(Path(own.name).name, own.sha256) for own in manifest.inputs if own.role != "earlier"]
            there = [(Path(name).name, own) for name, own in now.digests.items() if delivery.folder / name != file]
            return sorted(read) == sorted(there) and manifest.settings == settings
    return False
