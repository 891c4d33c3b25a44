"""What a flow run shows under Artifacts."""

import json
from pathlib import Path

from prefect.artifacts import create_table_artifact

from secondmark.lineage.runs import open_run
from secondmark.reports.digest import digest_tables
from secondmark.reports.reading import summary_tables

_DESCRIPTIONS = {
    "validation": "What was read and left out. Text from the files is shown only in the run's own report.",
    "fit": "The item models and the answer-change trees.",
    "flags": "Units flagged for review. A flag is a reason to look, not proof.",
}


def publish_artifacts(folder: Path) -> None:
    run = open_run(folder)
    seal = [{"run": run.manifest.run_id, "manifest SHA-256": run.digest}]
    create_table_artifact(seal, "manifest", "Compare this with what secondmark verify prints.")
    for key, table in digest_tables(summary_tables(run.tables)).items() if "students" in run.tables else []:
        rows = json.loads(table.to_json(orient="records"))
        create_table_artifact(rows, key, f"{_DESCRIPTIONS[key]} Run {folder.name}.")
