"""The flow that runs a simulation study."""

from pathlib import Path

from prefect import flow

from secondmark.flows.cluster import Cluster
from secondmark.lineage.folders import scratch_folder
from secondmark.lineage.inputs import identify_file
from secondmark.lineage.store import Store
from secondmark.schemas.manifest import MANIFEST_NAME
from secondmark.schemas.settings import StudySettings
from secondmark.tasks.stages import seal
from secondmark.tasks.studies import present, simulate


@flow(name="secondmark-study", persist_result=False)
def study(out: str, settings: StudySettings, run: str = "", workers: int = 0, scheduler: str = "") -> Path:
    """Repeat a paper's study or, given a run folder, measure what it could have detected."""
    store, manifest = Store(Path(out).absolute()), Path(run, MANIFEST_NAME)
    inputs = [identify_file(manifest, "run", f"{manifest.parent.name}/{manifest.name}")] if run else []
    with Cluster(scratch_folder(store.out), workers, scheduler) as cluster:
        results = simulate(store, inputs, settings, cluster)
    return seal(store, inputs, settings, [results, present(store, results, settings)])
