"""A real Spark standalone master and its workers, on loopback."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pyspark

from streaming.servers.ports import LOOPBACK, free_port
from tests.servers import until

HOME = Path(pyspark.__file__).parent
QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
_HIDING = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']


class Standalone:
    """If `can_hide`, workers see `hidden` as an empty folder, as they would on other machines."""

    def __init__(self, folder):
        self.folder, self.hidden, self.workers = folder, folder / "hidden", []
        self.hidden.mkdir()
        try:
            self.can_hide = not subprocess.run([*_HIDING, self.hidden, "true"], capture_output=True).returncode
        except FileNotFoundError:
            self.can_hide = False
        port = free_port()
        self.url = f"spark://{LOOPBACK}:{port}"
        self.master = self._launch("master.Master", "--port", port)
        until(lambda: "I have been elected leader" in self._log())

    def table(self, events, **more):
        """`[spark]`, for a site whose event log goes to a new folder."""
        events.mkdir()
        keys = {"master": self.url, "driver.host": LOOPBACK, "executor.memory": "600m"}
        keys |= {"driver.extraJavaOptions": QUICK_JAVA, "executor.extraJavaOptions": QUICK_JAVA}
        keys |= {"eventLog.enabled": True, "eventLog.dir": events.as_uri(), "eventLog.compress": False}
        keys |= {"eventLog.rolling.enabled": False, "shuffle.io.retryWait": "1s"}
        # So that both have registered before the little work that a test has is done.
        keys |= {"cores.max": 2, "scheduler.minRegisteredResourcesRatio": len(self.workers) / 2, **more}
        return "[spark]\n" + "".join(f'"{key}" = {json.dumps(each)}\n' for key, each in keys.items() if each != "")

    def have_workers(self, number):
        while len(self.workers) > number:
            self.kill_worker()
        registered = self._log().count("Registering worker") + number - len(self.workers)
        while len(self.workers) < number:
            options = "--port", free_port(), "--cores", 1, "--memory", "1g", "--work-dir", self.folder / "work"
            self.workers.append(self._launch("worker.Worker", *options, self.url, hiding=self.can_hide))
        until(lambda: self._log().count("Registering worker") >= registered)

    def kill_worker(self):
        """With its executor, as when its machine fails."""
        _kill(self.workers.pop())

    def kill_executor(self):
        """The worker may also still have one of an earlier application."""
        for executor in psutil.Process(self.workers[0].pid).children():
            with suppress(psutil.NoSuchProcess):
                executor.kill()

    def stop(self):
        for process in (*self.workers, self.master):
            _kill(process)

    def _launch(self, name, *options, hiding=False):
        command = [HOME / "bin/spark-class", f"org.apache.spark.deploy.{name}", "--host", LOOPBACK]
        command = [*_HIDING, self.hidden] * hiding + [*command, "--webui-port", free_port(), *options]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
        environment |= {"SPARK_HOME": str(HOME), "SPARK_LOCAL_IP": LOOPBACK, "SPARK_DAEMON_MEMORY": "256m"}
        environment |= {"SPARK_DAEMON_JAVA_OPTS": f"{QUICK_JAVA} -Dspark.master.rest.enabled=false"}
        environment |= {"SPARK_LOCAL_DIRS": str(self.folder / "local"), "PYSPARK_PYTHON": sys.executable}
        environment |= {"AWS_EC2_METADATA_DISABLED": "true"}
        with (self.folder / f"{name}.log").open("ab") as log:
            return subprocess.Popen(list(map(str, command)), cwd=self.folder, env=environment, stdout=log, stderr=log)

    def _log(self):
        return (self.folder / "master.Master.log").read_text()


def _kill(process):
    for each in [process, *psutil.Process(process.pid).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    process.wait()


def events_in(folder, kind):
    """From Spark's own log of the last application."""
    text = max(folder.glob("app-*")).read_text()
    return [
        event
        for line in text.splitlines()
        if line.endswith("}") and (event := json.loads(line))["Event"].endswith(kind)
    ]
