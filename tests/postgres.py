"""A real PostgreSQL server on loopback."""

import os
import shutil
import signal
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from streaming.servers.ports import free_port
from tests.servers import until

POSTGRES_PASSWORD = "p@ss/w%rd"


def postgres_server():
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        pytest.skip("PostgreSQL is not installed")
    programs, port = Path(initdb).resolve().parent, free_port()
    with TemporaryDirectory() as folder:
        # PostgreSQL refuses to run as root.
        user = "nobody" if os.getuid() == 0 else None
        Path(folder, "password").write_text(POSTGRES_PASSWORD)
        if user:
            shutil.chown(folder, user)
        options = [
            "-D",
            "data",
            "-U",
            "airflow",
            "--auth=scram-sha-256",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run([programs / "initdb", *options], cwd=folder, user=user, check=True)
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with subprocess.Popen([programs / "postgres", *options], cwd=folder, user=user) as server:
            until(lambda: subprocess.call([programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]) == 0)
            yield f"postgresql://airflow@127.0.0.1:{port}/postgres"
            server.send_signal(signal.SIGINT)
