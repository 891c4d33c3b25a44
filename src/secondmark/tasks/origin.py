"""Who started a flow run."""

import getpass
import socket

from prefect.context import FlowRunContext

from secondmark.schemas.manifest import Origin

STARTED_BY = "secondmark.started-by"
"""A label of the flow run. A parameter would be carried over to its copies."""


def this_user() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = "a user without a name"
    return f"{user} on {socket.gethostname()}"


def find_origin() -> Origin:
    context = FlowRunContext.get()
    assert context and context.flow_run
    run = context.flow_run
    unlabelled = "someone logged in to Prefect" if run.deployment_id else this_user()
    known = run.labels.get(STARTED_BY) or (run.created_by and run.created_by.display_value)
    return Origin(started_by=str(known or unlabelled), attempt=max(run.run_count, 1))
