"""The order of the steps, the Prefect server and the Dask cluster. No arithmetic."""

# Importing the tasks' package switches off Prefect's telemetry, which has to happen before any flow imports Prefect.
import secondmark.tasks  # noqa: F401
