"""The stages of a run. Each names what its result depends on, and leaves the work to a plain function."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from prefect.runtime import flow_run

from secondmark.analysis.calibration import calibrate_forms
from secondmark.analysis.preflight import SHEET_COLUMNS, check_late_inputs
from secondmark.analysis.results import assemble_results
from secondmark.analysis.scoring import score_sheets
from secondmark.analysis.screening import screen_tests
from secondmark.analysis.trees import fit_trees
from secondmark.extracts.earlier import read_earlier
from secondmark.extracts.norms import read_norms
from secondmark.extracts.reading import read_marks
from secondmark.lineage.copies import keep_copy
from secondmark.lineage.sealing import seal_run
from secondmark.lineage.store import Store
from secondmark.reports.documents import run_documents, sealed_source
from secondmark.schemas.layouts import SHEET_IDS
from secondmark.schemas.manifest import InputFile, StageRecord
from secondmark.schemas.settings import ScoringSettings, Settings, StudySettings, TreeSettings
from secondmark.schemas.stages import Administration, Calibration, Documents, Marks, Results, Scores, Screening, Trees
from secondmark.stats.shards import ShardMap
from secondmark.tasks.artifacts import publish_artifacts
from secondmark.tasks.origin import find_origin
from secondmark.tasks.stage import stage

_READ_LATE = ("norms", "earlier")


@stage
def ingest(store: Store, inputs: list[InputFile], settings: Settings) -> StageRecord:
    """Read the input files, and keep a copy of each. Faulty norms are refused now, before the long stages."""
    read_norms(inputs)
    files = [file for file in inputs if file.role not in _READ_LATE]
    basis = [*files, *settings.layout, settings.key, settings.marks]
    with ThreadPoolExecutor(1) as beside:
        copies = beside.map(partial(keep_copy, store.out), inputs)
        marks = store.produce("ingest", basis, lambda: read_marks(inputs, settings))
        list(copies)
    return marks


@stage
def validate(store: Store, marks: StageRecord, inputs: list[InputFile], settings: Settings) -> StageRecord:
    """Refuse bad input, and decide which records are analysed."""

    def compute() -> Administration:
        # Great Expectations takes seconds to load, which a run that reuses this stage is spared.
        from secondmark.validation.review import review

        return review(store.load(marks, Marks), settings)

    choices = (settings.marks, settings.validation, settings.leave_out, settings.calibration.model)
    record = store.produce("validate", [marks, *choices], compute)
    # These are no part of the result, so a change in them leaves the long stages to be reused.
    accepted = store.load(record, Administration, sheets=SHEET_COLUMNS, erasure_places=[], exclusions=[])
    check_late_inputs(accepted, settings.report, read_norms(inputs), read_earlier(inputs))
    return record


@stage
def calibrate(store: Store, sheets: StageRecord, max_iterations: int, map_shards: ShardMap) -> StageRecord:
    """Estimate the item parameters from the unerased cells, or take the supplied ones."""
    return store.produce(
        "calibrate",
        [sheets, max_iterations],
        lambda: calibrate_forms(_marks(store, sheets), max_iterations, map_shards),
    )


@stage
def score(
    store: Store, sheets: StageRecord, fits: StageRecord, settings: ScoringSettings, map_shards: ShardMap
) -> StageRecord:
    """Estimate abilities, and weigh each student's erasures."""

    def compute() -> Scores:
        return score_sheets(_marks(store, sheets), store.load(fits, Calibration), settings.ability, map_shards)

    return store.produce("score", [sheets, fits, settings], compute)


@stage
def tree(store: Store, sheets: StageRecord, settings: TreeSettings, map_shards: ShardMap) -> StageRecord:
    """Fit the answer-change tree."""
    return store.produce("tree", [sheets, settings], lambda: fit_trees(_marks(store, sheets), settings, map_shards))


@stage
def screen(
    store: Store,
    sheets: StageRecord,
    fits: StageRecord,
    scores: StageRecord,
    inputs: list[InputFile],
    map_shards: ShardMap,
) -> StageRecord:
    """Learn each test's norm, and give every unit in it a p-value."""

    def compute() -> Screening:
        units = store.load(sheets, Administration, sheets=[*SHEET_IDS, "mode", "form"], erasure_places=[])
        cells = store.load(scores, Scores, students=["erasures", "ability_node", "guessing_odds"], erasures=[])
        return screen_tests(units, store.load(fits, Calibration), cells, read_norms(inputs), map_shards)

    return store.produce("screen", [sheets, fits, scores, *(file for file in inputs if file.role == "norms")], compute)


@stage
def aggregate(
    store: Store,
    sheets: StageRecord,
    fits: StageRecord,
    scores: StageRecord,
    trees: StageRecord,
    screening: StageRecord,
    settings: Settings,
    inputs: list[InputFile],
) -> StageRecord:
    """Sum the indices over classes, schools and districts, and set the flags."""

    def compute() -> Results:
        earlier = store.load(sheets, Administration), store.load(fits, Calibration), store.load(scores, Scores)
        found = store.load(trees, Trees), store.load(screening, Screening)
        return assemble_results(*earlier, *found, settings, read_earlier(inputs))

    basis = [sheets, fits, scores, trees, screening, settings.screen, settings.state_rules]
    return store.produce("aggregate", [*basis, *(file for file in inputs if file.role == "earlier")], compute)


@stage
def report(store: Store, results: StageRecord, settings: Settings) -> StageRecord:
    """Write the reports, and the tables as CSV."""
    shown = (
        settings.scoring,
        settings.screen,
        settings.state_rules,
        settings.report.cut_score,
        settings.report.cut_scores,
    )

    def compute() -> Documents:
        return Documents(run_documents(store.tables(results), settings, sealed_source(results.digest)))

    return store.produce("report", [results, *shown], compute)


@stage
def seal(store: Store, inputs: list[InputFile], settings: Settings | StudySettings, stages: list[StageRecord]) -> Path:
    """Make the run folder from the last two stages, with a manifest of all of them."""
    results, documents = map(store.content, stages[-2:])
    folder = seal_run(
        store.out,
        "runs" if isinstance(settings, Settings) else "studies",
        {"tables": results / "tables", ".": documents / "files"},
        inputs,
        settings,
        stages,
        str(flow_run.get_id()),
        find_origin(),
    )
    publish_artifacts(folder)
    return folder


def _marks(store: Store, sheets: StageRecord) -> Administration:
    """With no more of each sheet than puts it in its form."""
    return store.load(sheets, Administration, sheets=["student_id", "form"], erasure_places=[])
