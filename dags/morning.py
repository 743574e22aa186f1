"""The WAVES morning run as an Airflow DAG, one for each site that WAVES_SITES lists or `waves up` runs."""

import os
import re
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from airflow.sdk import DAG, CronTriggerTimetable, get_current_context, get_parsing_context, literal, task
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from waves import InputError, WavesError
from waves.care.airflow import dag_id
from waves.care.airflow_home import HOME_VARIABLE, Home
from waves.digests import digest
from waves.site import Site, load_site

if TYPE_CHECKING:
    from waves.schedule import Morning

# A sensor gives its worker back between two looks.
WAIT: dict[str, Any] = {"mode": "reschedule", "poke_interval": 30, "timeout": timedelta(days=1)}
DEFAULTS = {"retries": 2, "retry_delay": timedelta(minutes=2)}


def morning(folder: str) -> "Morning":
    from waves.schedule import Morning

    run = get_current_context()["dag_run"]
    # A run started by hand may have no logical date.
    return Morning.launched_at(run.logical_date or run.run_after, load_site(folder), run.run_id)


@task.sensor(**WAIT)  # type: ignore[untyped-decorator]
def wait_for_exports(folder: str) -> bool:
    context = get_current_context()
    # A backfill has a max_active_runs of its own, and depends_on_past would let one failed morning stop all later ones.
    if context["dag_run"].run_type == "backfill":
        previous = context["ti"].get_previous_dagrun()
        if previous and previous.state in ("queued", "running"):
            return False
    return morning(folder).may_start()


@task
def ingest(folder: str) -> None:
    morning(folder).ingest()


@task
def replay(folder: str) -> int:
    return morning(folder).replay()


@task
def publish(folder: str) -> None:
    morning(folder).publish()


@task
def report(folder: str) -> str:
    page = morning(folder).report()
    if home := os.environ.get(HOME_VARIABLE):
        Home(Path(home)).prune_logs()
    return str(page)


@task.sensor(**WAIT, retries=0)
def deadline(folder: str) -> bool:
    if get_current_context()["dag_run"].run_type != "scheduled":
        raise AirflowSkipException("Only a scheduled run has a deadline.")
    try:
        return morning(folder).is_delivered()
    except WavesError as error:
        raise AirflowFailException(str(error)) from None


def morning_dag(site: Site) -> DAG:
    start, zone = site.settings.schedule.start, site.settings.timezone
    daily = CronTriggerTimetable(f"{start.minute} {start.hour} * * *", timezone=zone, run_immediately=True)
    name = dag_id(site)
    with DAG(name, schedule=daily, catchup=False, max_active_runs=1, default_args=DEFAULTS, tags={"waves"}) as dag:
        folder: Any = literal(str(site.folder))
        wait_for_exports(folder) >> ingest(folder) >> replay(folder) >> publish(folder) >> report(folder)
        # As a teardown it fails on its own when the report is late, and a run that delivered all the same stays green.
        deadline(folder).as_teardown()
    return dag


@task(retries=0)
def mend_the_site(mistake: str) -> None:
    raise AirflowFailException(mistake)


def mistake_dag(folder: Path, mistake: str) -> DAG:
    """Stands in for a site that can have no DAG, and fails each hour. An import error would take all sites away."""
    name = "waves_error_" + re.sub(r"\W+", "_", folder.name)[:100] + "_" + digest(folder)[:6]
    hourly = CronTriggerTimetable("0 * * * *", timezone="UTC", run_immediately=True)
    with DAG(name, description=mistake, schedule=hourly, is_paused_upon_creation=False, tags={"waves"}) as dag:
        text: Any = literal(mistake)
        mend_the_site(text)
    return dag


def sites() -> dict[Path, dict[str, str]]:
    """Those of WAVES_SITES, then those that have joined the Airflow of `waves up`, with the variables they bring."""
    listed = filter(None, os.environ.get("WAVES_SITES", "").split(os.pathsep))
    joined = Home(Path(home)).members() if (home := os.environ.get(HOME_VARIABLE)) else []
    return {Path(os.path.realpath(folder)): {} for folder in listed} | {
        Path(member.folder): member.environment for member in joined
    }


taken: dict[str, Path] = {}
for path, variables in sites().items():
    try:
        found = load_site(path)
        if (first := taken.setdefault(dag_id(found), path)) != path:
            raise InputError(f"the site in {first} already has the DAG {dag_id(found)}. Rename one of the two.", path)
        # Airflow reads this file again in the process of each task.
        if morning_dag(found).dag_id == get_parsing_context().dag_id:
            os.environ.update(variables)
    except (WavesError, OSError) as failure:
        mistake_dag(path, str(failure))
