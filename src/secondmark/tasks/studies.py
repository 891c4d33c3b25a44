"""The stages of a study. It is sealed as a run is."""

from pathlib import Path

from secondmark.analysis.study.detection import study_run
from secondmark.analysis.study.paper import study_paper
from secondmark.analysis.study.recovery import study_tree
from secondmark.lineage.runs import open_run
from secondmark.lineage.store import Store
from secondmark.reports.documents import study_documents
from secondmark.schemas.manifest import InputFile, StageRecord
from secondmark.schemas.settings import Settings, StudySettings
from secondmark.schemas.stages import Documents, Results
from secondmark.stats.shards import ShardMap
from secondmark.tasks.stage import stage


@stage
def simulate(store: Store, manifests: list[InputFile], settings: StudySettings, map_shards: ShardMap) -> StageRecord:
    """Simulate a paper's design or, given a run's manifest, that run's tests."""

    def compute() -> Results:
        if not manifests:
            return {"edi": study_paper, "tree": study_tree}[settings.paper](settings, map_shards)
        run = open_run(Path(manifests[0].path).parent)
        return study_run(dict(run.tables), Settings(**run.manifest.settings), settings, map_shards)

    return store.produce("simulate", [*manifests, settings], compute)


@stage
def present(store: Store, results: StageRecord, settings: StudySettings) -> StageRecord:
    """Write the study's page, and its tables as CSV."""
    return store.produce(
        "present", [results, settings], lambda: Documents(study_documents(store.tables(results), settings))
    )
