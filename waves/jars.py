"""Finds Java, and fetches libraries for it from a Maven repository, once, into the user's cache."""

import hashlib
import logging
import os
import re
import shutil
import subprocess
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import quoteattr

from filelock import FileLock

from waves.errors import InputError, WavesError
from waves.files import flush

log = logging.getLogger(__name__)

_CENTRAL = "https://repo.maven.apache.org/maven2"
_OLDEST_JAVA = 17
_LAYOUT = 1
_PINNED = re.compile(r"([\w.-]+):([\w.-]+):(\d[\w.-]*)", re.ASCII)
_PATIENCE_S = 1800
_LIST = "jars.txt"


def java() -> str:
    """The path of the `java` program."""
    home = os.environ.get("JAVA_HOME")
    path = shutil.which(Path(home, "bin", "java") if home else "java")
    printed = subprocess.run([path, "-version"], capture_output=True, text=True, check=False).stderr if path else ""
    version = re.search(r'version "(\d+)', printed)
    if not path or not version or int(version[1]) < _OLDEST_JAVA:
        where = f"in JAVA_HOME ({home})" if home else "on PATH"
        raise WavesError(
            f"Java {_OLDEST_JAVA} or later is needed, and there is none {where}. Install it "
            "(Debian, Ubuntu: sudo apt-get install default-jre-headless; macOS: brew install --cask temurin@21)."
        )
    return str(path)


def class_path(*coordinates: str) -> str:
    """`jars`, as the value of `java -cp`."""
    return os.pathsep.join(map(str, jars(*coordinates)))


def jars(*coordinates: str, transitive: bool = True) -> list[Path]:
    """The files of each `group:artifact:version` and, if `transitive`, of all that they need to run.

    Callers that ask at the same time share one download. One that is interrupted leaves nothing that looks complete.
    """
    modules = [_module(each) for each in coordinates]
    key = hashlib.sha256(repr((_LAYOUT, coordinates, transitive)).encode()).hexdigest()[:12]
    folder = _cache() / f"{modules[0][1]}-{modules[0][2]}-{key}"
    if found := _complete(folder):
        return found
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not _complete(folder):
            log.info("Fetching %s into %s. This is done once.", coordinates[0], folder.parent)
            for remains in (folder, *folder.parent.glob(f".{folder.name}.*")):
                shutil.rmtree(remains, ignore_errors=True)
            with TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as draft:
                _fetch(modules, transitive, Path(draft)).rename(folder)
    return _complete(folder)


def _module(coordinate: str) -> tuple[str, ...]:
    if not (parts := _PINNED.fullmatch(coordinate)):
        raise ValueError(f"{coordinate} is not group:artifact:version, with one fixed version")
    return parts.groups()


def _cache() -> Path:
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "waves")
    return Path(os.environ.get("WAVES_CACHE") or shared).absolute() / "jars"


def _complete(folder: Path) -> list[Path]:
    """Nothing if a file is missing, as after a program that clears caches by age."""
    try:
        files = [folder / name for name in (folder / _LIST).read_text().split()]
    except FileNotFoundError:
        return []
    return files if all(file.is_file() for file in files) else []


def _fetch(modules: list[tuple[str, ...]], transitive: bool, draft: Path) -> Path:
    repository = _repository()
    (draft / "settings.xml").write_text(
        '<ivysettings><settings defaultResolver="maven"/><resolvers><ibiblio name="maven" m2compatible="true" '
        f'useMavenMetadata="false" checksums="sha1" root={quoteattr(repository)}/></resolvers></ivysettings>',
        encoding="utf-8",
    )
    scopes = "master,runtime" if transitive else "master"
    needs = "".join('<dependency org="{}" name="{}" rev="{}" conf="default->{}"/>'.format(*m, scopes) for m in modules)
    (draft / "ivy.xml").write_text(
        '<ivy-module version="2.0"><info organisation="waves" module="jars"/>'
        f"<dependencies>{needs}</dependencies></ivy-module>"
    )
    options = ["-XX:TieredStopAtLevel=1", *(f"-Dsun.net.client.default{w}Timeout=60000" for w in ("Connect", "Read"))]
    arguments = ["-settings", "settings.xml", "-ivy", "ivy.xml", "-cache", str(draft / "ivy"), "-warn"]
    arguments += [
        "-types",
        "jar",
        "bundle",
        "-retrieve",
        "jars/[organisation].[artifact]-[revision](-[classifier]).jar",
    ]
    try:
        ivy = subprocess.run(
            [java(), *options, "-jar", _ivy(), *arguments],
            cwd=draft,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PATIENCE_S,
            check=False,
        )
        names = sorted(file.name for file in draft.glob("jars/*.jar"))
        cause = _cause(ivy.stdout + ivy.stderr) if ivy.returncode or not names else None
    except subprocess.TimeoutExpired:
        cause = f"it took over {_PATIENCE_S // 60} minutes"
    if cause:
        raise WavesError(
            f"cannot fetch {':'.join(modules[0])} from {repository}: {cause}. Check the network, name a mirror in "
            f"WAVES_MAVEN_MIRROR, or copy {draft.parent} from a machine that has it."
        )
    (draft / "jars" / _LIST).write_text("\n".join(names))
    flush(draft / "jars")
    return draft / "jars"


def _repository() -> str:
    address = os.environ.get("WAVES_MAVEN_MIRROR") or _CENTRAL
    if not re.fullmatch(r"https?://[^\s/@]+(/\S*)?|file:///\S+", address):
        raise InputError('WAVES_MAVEN_MIRROR must be an address such as "https://host/maven2", with no password.')
    return address


def _ivy() -> Path:
    """Under spark-submit, pyspark is imported from an archive that has no jars, and SPARK_HOME is set."""
    spark = find_spec("pyspark")
    homes = os.environ.get("SPARK_HOME"), spark and spark.origin and Path(spark.origin).parent
    found = [jar for home in homes if home for jar in sorted(Path(home).glob("jars/ivy-*.jar"))]
    if not found:
        raise WavesError("Apache Ivy, which comes with pyspark, is missing. Install WAVES again.")
    return found[-1]


def _cause(printed: str) -> str:
    signs = {
        "UnknownHost|Host .* not found": "the host is unknown",
        "PKIX|SSLHandshake": "Java does not trust its certificate",
        "invalid sha1": "a file does not match its checksum",
        "Connection refused|timed out|unreachable|No route": "it does not answer",
        "No space left": "the disk is full",
    }
    missing = re.search(r":: (\S+?)#(\S+?);([^\s:!]+)", printed)
    otherwise = f"it does not give {':'.join(missing.groups())}" if missing else printed.strip()[-300:]
    return next((cause for sign, cause in signs.items() if re.search(sign, printed)), otherwise)
