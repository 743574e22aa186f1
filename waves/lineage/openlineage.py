"""Runs as OpenLineage events: one when each started, and one when it ended."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from waves.catalog import Catalog, Node
from waves.rdf.identifiers import Identifiers
from waves.resources import release
from waves.runs import RecordedRun, recent_runs
from waves.timeline import Instant

Json = dict[str, Any]

_SPEC = "https://openlineage.io/spec"
_PRODUCER = f"https://waves.example/waves-water/{release()}"
_ENDINGS = {"done": "COMPLETE", "failed": "FAIL", "stopped": "ABORT"}
_FACETS = {
    "nominalTime": ("1-0-1", "NominalTimeRunFacet"),
    "errorMessage": ("1-0-1", "ErrorMessageRunFacet"),
    "processing_engine": ("1-1-1", "ProcessingEngineRunFacet"),
    "jobType": ("2-0-4", "JobTypeJobFacet"),
    "documentation": ("1-1-0", "DocumentationJobFacet"),
    "version": ("1-0-1", "DatasetVersionDatasetFacet"),
    "schema": ("1-2-0", "SchemaDatasetFacet"),
    "storage": ("1-0-1", "StorageDatasetFacet"),
    "tags": ("1-0-0", "TagsDatasetFacet"),
    "inputStatistics": ("1-0-0", "InputStatisticsInputDatasetFacet"),
    "outputStatistics": ("1-0-2", "OutputStatisticsOutputDatasetFacet"),
}
_MADE = "SELECT child FROM parents JOIN nodes ON id = parents.parent WHERE object = ?1 AND role = 'run'"
_USED = f"""
    SELECT parent FROM parents WHERE child IN ({_MADE}) AND role <> 'corrects'
    UNION SELECT parents.parent FROM parents JOIN nodes ON id = child WHERE object = ?1"""
_SHOWN = "(SELECT kind <> 'run' AND (?2 OR NOT personal) FROM objects WHERE objects.id = nodes.object)"


def run_events(catalog: Catalog, personal: bool = True) -> Iterator[Json]:
    """The oldest first. A run that is still at work has only its START."""
    site = catalog.site
    for run in sorted(recent_runs(site, -1), key=lambda run: run.started_at):
        entered = catalog.named(f"runs/{run.id}")
        values = entered.id if entered else 0, personal
        made = catalog.nodes(f"WHERE id IN ({_MADE}) AND {_SHOWN} ORDER BY id", *values)
        used = catalog.nodes(f"WHERE id IN ({_USED}) AND {_SHOWN} ORDER BY id", *values)
        # An export is taken in by a run, not made by it.
        taken = {node.id for node in made if catalog.object(node.object).kind not in ("day", "alert", "report")}
        outputs = [node for node in made if node.id not in taken]
        inputs = {node.id: node for node in [*used, *made]}
        for node in outputs:
            del inputs[node.id]
        read = list(_datasets(catalog, inputs.values(), "input"))
        yield _event(catalog, run, "START", run.started_at, None) | {"inputs": read, "outputs": []}
        if ending := _ENDINGS.get(run.outcome):
            last = run.steps[-1]
            cause = f"The run {run.outcome} at {last.name}." + (f" {last.cause}" if last.cause and personal else "")
            event = _event(
                catalog, run, ending, last.ended_at or last.started_at, None if ending == "COMPLETE" else cause
            )
            yield event | {"inputs": read, "outputs": list(_datasets(catalog, outputs, "output"))}


def _event(catalog: Catalog, run: RecordedRun, kind: str, at: Instant, error: str | None) -> Json:
    calendar = catalog.site.calendar
    days = calendar.span(run.first_day, run.last_day)
    start, end, when = (calendar.local(each).isoformat() for each in (days.start, days.end, at))
    about_run = _facets(
        nominalTime={"nominalStartTime": start, "nominalEndTime": end},
        processing_engine={"name": f"waves on {run.engine}", "version": release()},
        errorMessage={"message": error, "programmingLanguage": "python"} if error else None,
    )
    about_job = _facets(
        jobType={
            "processingType": "BATCH",
            "integration": "WAVES",
            "jobType": "DAG" if run.scheduler_run else "COMMAND",
        },
        documentation={"description": "Takes exports in, replays their days, publishes alerts and writes the report."},
    )
    return {
        "eventType": kind,
        "eventTime": when,
        "producer": _PRODUCER,
        "schemaURL": f"{_SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": {"runId": run.id, "facets": about_run},
        "job": {"namespace": _namespace(catalog), "name": "morning-run", "facets": about_job},
    }


def _datasets(catalog: Catalog, nodes: Iterable[Node], side: str) -> Iterator[Json]:
    for node in nodes:
        row = catalog.db.execute("SELECT columns FROM profiles WHERE node = ?", (node.id,)).fetchone()
        columns, attributes = json.loads(row[0]) if row else [], catalog.attributes(node.object)
        tags = [{"key": "sha256", "value": node.sha256}] if node.sha256 else []
        tags += [{"key": "tag", "value": each} for each in attributes.get("tag", ())]
        formats = {"fileFormat": attributes["format"][0]} if "format" in attributes else {}
        yield {
            "namespace": _namespace(catalog),
            "name": catalog.object(node.object).name,
            "facets": _facets(
                version={"datasetVersion": str(node.version)},
                schema={"fields": [{"name": each} for each in columns]} if columns else None,
                storage={"storageLayer": "waves-lake", **formats},
                tags={"tags": tags} if tags else None,
            ),
            f"{side}Facets": _facets(**{f"{side}Statistics": None if node.size is None else {"size": node.size}}),
        }


def _facets(**facets: Json | None) -> Json:
    def schema(name: str) -> str:
        return "{0}/facets/{1}/{2}.json#/$defs/{2}".format(_SPEC, *_FACETS[name])

    return {name: {"_producer": _PRODUCER, "_schemaURL": schema(name), **said} for name, said in facets.items() if said}


def _namespace(catalog: Catalog) -> str:
    return Identifiers(catalog.site.name).base.rstrip("/")
