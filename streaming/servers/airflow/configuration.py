"""What Airflow is told: its home's files, and its environment. Nothing of the user's own Airflow gets in."""

import json
import os
import re
import secrets
import shutil
from base64 import urlsafe_b64encode
from configparser import ConfigParser
from importlib.util import find_spec
from pathlib import Path

from streaming.servers.ports import LOOPBACK
from waves.care.airflow_home import HOME_VARIABLE, Home
from waves.errors import InputError, WavesError
from waves.files import replacing
from waves.resources import DAGS

USER = "admin"
DATABASE_VARIABLE = "WAVES_AIRFLOW_DATABASE"

_SETTINGS: dict[str, dict[str, object]] = {
    "core": {
        "load_examples": False,
        "dags_are_paused_at_creation": False,
        "parallelism": 4,
        "simple_auth_manager_users": f"{USER}:admin",
        # The default asks the DNS.
        "hostname_callable": "socket.gethostname",
        "dagbag_import_timeout": 120,
    },
    "api": {"instance_name": "WAVES", "enable_swagger_ui": False},
    "scheduler": {
        "scheduler_idle_sleep_time": 2,
        # A task that a stop has cut is started again by this check, by default after five minutes.
        "orphaned_tasks_check_interval": 10,
    },
    "dag_processor": {
        "parsing_processes": 1,
        "min_file_process_interval": 60,
        "dag_file_processor_timeout": 150,
        "print_stats_interval": 0,
    },
    # A task must outlast a restart of the API server, and a machine that Spark keeps busy.
    "workers": {"execution_api_timeout": 60, "execution_api_retries": 8, "max_failed_heartbeats": 10},
}


def require_airflow() -> None:
    if not find_spec("airflow"):
        raise WavesError(
            "Airflow is not installed. Install it with pip install 'waves-water[airflow]', or add --no-airflow."
        )
    if outside_database() and not (find_spec("psycopg2") and find_spec("asyncpg")):
        raise WavesError(
            f"{DATABASE_VARIABLE} is set, and PostgreSQL's drivers are not installed. "
            "Install them with pip install 'waves-water[postgres]'."
        )


def outside_database() -> str | None:
    if not (url := os.environ.get(DATABASE_VARIABLE)):
        return None
    if not (parts := re.fullmatch(r"postgres(?:ql)?(://\S+)", url)):
        raise InputError(f'{DATABASE_VARIABLE} must be an address such as "postgresql://user@host/database".')
    return f"postgresql+psycopg2{parts[1]}"


def make_home(home: Home) -> None:
    remedy = "Set home under [airflow] in site.toml to a new folder"
    if re.search(r"[%?$]", str(home.folder)):
        raise InputError(f"Airflow cannot work in {home.folder}, whose path has a %, ? or $. {remedy}.")
    try:
        home.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if any(home.folder.iterdir()) and not home.sites.is_dir():
            raise InputError(
                f"{home.folder} holds files that waves up did not make. {remedy}, or url to use an Airflow of your own."
            )
        if home.folder.stat().st_uid != os.getuid():
            raise InputError(f"{home.folder} is another user's. Sites share an Airflow under one user. {remedy}.")
        home.folder.chmod(0o700)
        home.sites.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(f"Airflow's home {home.folder} cannot be made: {error.strerror}. {remedy}.") from None


def configure(home: Home, host: str, port: int, url: str) -> None:
    """All is in airflow.cfg, so that the `airflow` command needs only AIRFLOW_HOME."""
    keys = _kept_secrets(home.folder / "keys.json", "fernet", "api", "jwt")
    _kept_secrets(password_file(home), USER)
    own = {
        "core": {"fernet_key": keys["fernet"], "simple_auth_manager_passwords_file": password_file(home)},
        # Three programs write to it, and each must wait for its turn.
        "database": {"sql_alchemy_conn": f"sqlite:///{sqlite_file(home)}?timeout=60"},
        "api": {"host": host, "port": port, "secret_key": keys["api"]},
        "api_auth": {"jwt_secret": keys["jwt"]},
        # No log server runs, and the default port may be that of another Airflow.
        "logging": {"worker_log_server_port": 0},
    }
    settings = ConfigParser(interpolation=None)
    for part in (_SETTINGS, own, {"core": {"execution_api_server_url": f"{url}/execution/"}}):
        settings.read_dict(part)  # type: ignore[arg-type]
    with replacing(home.folder / "airflow.cfg") as draft:
        draft.touch(0o600)
        with draft.open("w", encoding="utf-8") as file:
            file.write("# waves up writes this file anew at each start.\n")
            settings.write(file)
    with replacing(dag_file(home)) as draft:
        shutil.copyfile(DAGS / "morning.py", draft)


def environment(home: Home, is_shared: bool) -> dict[str, str]:
    """In a shared Airflow, one site's passwords must not serve another's tasks: each brings its own."""
    foreign = ("AIRFLOW", "_AIRFLOW", "OTEL_", "WAVES_" if is_shared else "WAVES_SITES")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    direct = ",".join(filter(None, (os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), LOOPBACK)))
    variables |= {"AIRFLOW_HOME": str(home.folder), HOME_VARIABLE: str(home.folder), "PYTHONUNBUFFERED": "1"}
    variables |= {"no_proxy": direct, "NO_PROXY": direct}
    if database := outside_database():
        variables["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = database
    return variables


def site_environment() -> dict[str, str]:
    """What a site brings to a shared Airflow."""
    return {name: value for name, value in os.environ.items() if re.match("WAVES_(?!SITES$|AIRFLOW_)", name)}


def password(home: Home) -> str:
    return str(json.loads(password_file(home).read_bytes())[USER])


def password_file(home: Home) -> Path:
    return home.folder / "passwords.json"


def sqlite_file(home: Home) -> Path:
    return home.folder / "airflow.db"


def dag_file(home: Home) -> Path:
    return home.folder / "dags" / "morning.py"


def _kept_secrets(file: Path, *names: str) -> dict[str, str]:
    if not file.exists():
        # Fernet takes exactly 32 bytes, and Airflow signs its tokens with SHA-512.
        made = {name: urlsafe_b64encode(secrets.token_bytes(64 if name == "jwt" else 32)).decode() for name in names}
        with replacing(file) as draft:
            draft.touch(0o600)
            draft.write_text(json.dumps(made) + "\n")
    try:
        kept = json.loads(file.read_bytes())
        if all(isinstance(kept[name], str) and kept[name] for name in names):
            file.chmod(0o600)
            return dict(kept)
    except (ValueError, LookupError, TypeError):
        pass
    raise WavesError(f"{file} is damaged. Delete it, and a new one will be made.")
