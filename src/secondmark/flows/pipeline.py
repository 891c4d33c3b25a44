"""The flow that analyses an administration."""

from pathlib import Path

from prefect import flow

from secondmark.flows.cluster import Cluster
from secondmark.lineage.folders import scratch_folder
from secondmark.lineage.inputs import identify_inputs
from secondmark.lineage.store import Store
from secondmark.schemas.settings import Settings
from secondmark.tasks.stages import aggregate, calibrate, ingest, report, score, seal, tree, validate


@flow(name="secondmark", persist_result=False)
def analyse(
    extracts: list[str],
    key: str,
    out: str,
    settings: Settings,
    item_parameters: str = "",
    workers: int = 0,
    scheduler: str = "",
    norms: str = "",
) -> Path:
    """Analyse one administration's erasures, and return the sealed run folder."""
    store, inputs = Store(Path(out).absolute()), identify_inputs(extracts, key, item_parameters, norms)
    marks = ingest(store, inputs, settings)
    sheets = validate(store, marks, settings)
    with Cluster(scratch_folder(store.out), workers, scheduler) as cluster:
        fits = calibrate(store, sheets, settings.calibration.max_iterations, cluster)
        scores = score(store, sheets, fits, settings.scoring, cluster)
        trees = tree(store, sheets, settings.tree, cluster)
        results = aggregate(store, sheets, fits, scores, trees, settings, inputs, cluster)
    documents = report(store, results, settings)
    return seal(store, inputs, settings, [marks, sheets, fits, scores, trees, results, documents])
