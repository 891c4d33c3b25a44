"""A run's stages as OpenLineage events, one JSON object a line. Nothing is sent anywhere."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from uuid import UUID, uuid5

from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import dataset_version_dataset, parent_run
from openlineage.client.transport.file import FileConfig, FileTransport

from secondmark.lineage.digests import versions
from secondmark.schemas.manifest import StageRecord

_NAMESPACE = "secondmark"


def write_events(file: Path, stages: Sequence[StageRecord], flow_run_id: str) -> None:
    """A dataset is an input file or a stage's result, and its version is its digest."""
    transport = FileTransport(FileConfig(str(file), append=True))
    producer = f"pkg:generic/secondmark@{versions()['secondmark']}"
    flow = parent_run.Run(flow_run_id), parent_run.Job(_NAMESPACE, _NAMESPACE)

    def version(digest: str) -> dict[str, dataset_version_dataset.DatasetVersionDatasetFacet]:
        return {"version": dataset_version_dataset.DatasetVersionDatasetFacet(digest, producer=producer)}

    for stage in stages:
        facets = {"parent": parent_run.ParentRunFacet(*flow, producer=producer)}
        for state, seconds in ((RunState.START, 0.0), (RunState.COMPLETE, stage.seconds)):
            assert stage.started_at
            event = RunEvent(
                eventType=state,
                eventTime=(stage.started_at + timedelta(seconds=seconds)).isoformat(),
                producer=producer,
                run=Run(str(uuid5(UUID(flow_run_id), stage.key)), {**facets}),
                job=Job(_NAMESPACE, f"{_NAMESPACE}.{stage.stage}"),
                inputs=[
                    InputDataset(_NAMESPACE, name, facets={**version(digest)}) for name, digest in stage.inputs.items()
                ],
                outputs=[OutputDataset(_NAMESPACE, f"stage/{stage.stage}", facets={**version(stage.digest)})],
            )
            transport.emit(event)
