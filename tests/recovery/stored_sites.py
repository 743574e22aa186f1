"""The sites that earlier releases have stored, and the questions that each must still answer as it did."""

import json
import tarfile
from pathlib import Path

from tests.sites import TOWN, town_flows

STORED = Path(__file__).with_name("stored")
RELEASES = sorted(STORED.glob("*.tar.xz"), key=lambda file: [int(part) for part in file.name.split(".")[:3]])
DAY, NEXT_DAY, PASSWORD = "2024-01-20", "2024-01-21", "not a real secret"

_SENSORS = """[sensors]
P1 = { measures = "pressure", unit = "bar" }
"12 rue Haute" = { measures = "volume", unit = "m3", customer = true }"""


def settings():
    return "customer_retention_days = 30000\n" + TOWN.replace("[sensors]", _SENSORS)


def flows():
    return town_flows(last=NEXT_DAY, burst="2024-01-19 22:00").assign(**{"12 rue Haute": 0.777})


def unpack(release, folder):
    """Return the backup, and the answers that its site gave."""
    with tarfile.open(release) as archive:
        archive.extractall(folder, filter="data")
    return folder / "backup", json.loads((folder / "answers.json").read_text())


def answers_of(site, waves):
    """`waves` runs a command, and returns what it prints."""

    def listed(*arguments):
        return json.loads(waves(*arguments, "--format", "json"))

    def only(rows, *names):
        return [{name: row[name] for name in names} for row in rows]

    alerts = listed("alerts", site)
    count = "SELECT (COUNT(*) AS ?n) (ROUND(SUM(?v)) AS ?sum) { ?o a sosa:Observation ; sosa:hasSimpleResult ?v }"
    return {
        "alerts": only(alerts, "id", "kind", "sector", "started_at", "status"),
        "noted": [each["id"] for each in alerts if "Water on Mill Lane" in waves("alert", site, each["id"])],
        "readings": [float(each["value"]) for each in listed("sparql", site, count)["results"]["bindings"][0].values()],
        "work": only(listed("work", "list", site), "id"),
        "meters": only(listed("meter", "list", site), "id", "sensor", "device"),
        "accounts": only(listed("user", "list", site), "name", "role"),
        "tokens": only(listed("token", "list", site), "label"),
        "messages": only(listed("outbox", "list", site)["messages"], "topic", "state", "subject"),
        "found": "files/repairs.txt" in waves("lake", "search", site, "relined"),
        "items": only(listed("feeds", "read", "Roads", "--site", site)["items"], "title"),
    }
