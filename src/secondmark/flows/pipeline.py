"""The flow that analyses an administration."""

import re
from pathlib import Path

from prefect import flow
from prefect.runtime import flow_run

from secondmark.extracts.settings import read_settings
from secondmark.flows.attempts import attempt
from secondmark.flows.cluster import Cluster
from secondmark.flows.names import ANALYSIS_FLOW, run_name
from secondmark.flows.paths import working_folder
from secondmark.lineage.inputs import identify_earlier, identify_inputs
from secondmark.lineage.store import Store
from secondmark.schemas import form
from secondmark.schemas.form import UNCHANGED, ClusterOptions, changed
from secondmark.tasks.stages import aggregate, calibrate, ingest, report, score, screen, seal, tree, validate

_LOCAL = ClusterOptions()


def _name() -> str:
    """Replaces a name that Prefect made up, such as brave-fox, and keeps one that a person gave."""
    given = str(flow_run.get_name())
    return run_name(flow_run.get_parameters()) if re.fullmatch(r"(?i)[a-z]+\d?-[a-z]+", given) else given


@flow(name=ANALYSIS_FLOW, flow_run_name=_name, persist_result=False)
@attempt
def analyse(
    extracts: form.Extracts,
    key: form.Key,
    model: form.Model = UNCHANGED,
    ability: form.Ability = UNCHANGED,
    false_discovery_rate: form.FalseDiscoveryRate = 0,
    group_sd: form.GroupSd = 0,
    student_sd: form.StudentSd = 0,
    leave_out_districts: form.Districts = (),
    leave_out_schools: form.Schools = (),
    leave_out_classes: form.Classes = (),
    settings_file: form.SettingsFile = "",
    item_parameters: form.ItemParameters = "",
    norms: form.Norms = "",
    out: form.Out = "secondmark-out",
    cluster: ClusterOptions = _LOCAL,
) -> Path:
    """Analyse one administration's erasures, and seal a new run folder. Stages that are unchanged are reused."""
    settings = read_settings(
        Path(settings_file) if settings_file else None,
        calibration={"model": changed(model)},
        scoring={"ability": changed(ability)},
        screen={"false_discovery_rate": changed(false_discovery_rate)},
        state_rules={"group_sd": changed(group_sd), "student_sd": changed(student_sd)},
    ).leaving_out(districts=leave_out_districts, schools=leave_out_schools, classes=leave_out_classes)
    store = Store(Path(out))
    inputs = identify_inputs(extracts, key, item_parameters, norms)
    inputs += identify_earlier(settings.report.earlier, working_folder())

    marks = ingest(store, inputs, settings)
    sheets = validate(store, marks, inputs, settings)
    with Cluster(store.out, cluster) as workers:
        fits = calibrate(store, sheets, settings.calibration.max_iterations, workers)
        scores = score(store, sheets, fits, settings.scoring, workers)
        trees = tree(store, sheets, settings.tree, workers)
        screening = screen(store, sheets, fits, scores, inputs, workers)
    results = aggregate(store, sheets, fits, scores, trees, screening, settings, inputs)
    documents = report(store, results, settings)
    return seal(store, inputs, settings, [marks, sheets, fits, scores, trees, screening, results, documents])
