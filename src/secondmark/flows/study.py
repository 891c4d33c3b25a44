"""The flow that runs a simulation study."""

from pathlib import Path

from prefect import flow

from secondmark.flows.attempts import attempt
from secondmark.flows.cluster import Cluster
from secondmark.lineage.inputs import identify_file
from secondmark.lineage.store import Store
from secondmark.schemas.form import ClusterOptions
from secondmark.schemas.manifest import MANIFEST_NAME
from secondmark.schemas.settings import StudySettings
from secondmark.tasks.stages import seal
from secondmark.tasks.studies import present, simulate


@flow(name="secondmark-study", persist_result=False)
@attempt
def study(out: str, settings: StudySettings, cluster: ClusterOptions, run: str = "") -> Path:
    """Repeat a paper's study or, given a run folder, measure what it could have detected."""
    store, manifest = Store(Path(out)), Path(run, MANIFEST_NAME)
    inputs = [identify_file(manifest, "run", f"{manifest.parent.name}/{manifest.name}")] if run else []
    with Cluster(store.out, cluster) as workers:
        results = simulate(store, inputs, settings, workers)
    return seal(store, inputs, settings, [results, present(store, results, settings)])
