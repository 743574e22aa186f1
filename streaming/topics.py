"""Creates a site's topics. Each has one partition, since its order is what makes results the same on every replay."""

import logging
from collections.abc import Iterable
from contextlib import closing

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource

from streaming.connections import Connections
from waves.errors import WavesError
from waves.timeline import DAY, HOUR, MILLISECOND

log = logging.getLogger(__name__)

STREAM_RETENTION = 3 * DAY
"""A stream can be computed again from the archive."""
_SEGMENT = 6 * HOUR
# Kafka acknowledges what is only in memory, and counts on its replicas. Without any, a power cut would take back
# readings that their senders have let go, and give their offsets to new ones, which the archive would then skip.
_ON_DISK = {"flush.messages": "1"}
_REFUSALS = (
    errors.TopicAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
    errors.PolicyViolationError,
    errors.InvalidConfigurationError,
    errors.InvalidReplicationFactorError,
    errors.InvalidTopicError,
)

Settings = dict[str, str]


def create_topics(connections: Connections, streams: Iterable[str] = ()) -> None:
    """Those that every site has, and one for each named stream, with as many replicas as the cluster gives by default.

    On a cluster that others run, one that exists is left as it is, so the account need not be allowed to create any.
    """
    names = connections.names
    wanted = {
        names.sensors: _expiring(connections.retention) | (_ON_DISK if connections.own_kafka else {}),
        names.dead_letters: _expiring(connections.retention),
        names.contexts: {"cleanup.policy": "compact"},
        **{names.stream(name): _expiring(min(STREAM_RETENTION, connections.retention)) for name in streams},
    }
    with closing(connections.admin()) as admin:
        partitions = {topic["name"]: len(topic["partitions"]) for topic in admin.describe_topics(list(wanted))}
        for topic, count in partitions.items():
            if count > 1:
                raise WavesError(
                    f"the topic {topic} has {count} partitions, and must have one, so that every replay sees its "
                    "messages in the same order. Have it created again with one, or set another prefix under [live]."
                )
        if missing := {topic: settings for topic, settings in wanted.items() if not partitions.get(topic)}:
            _create(admin, missing)
        differing = _differences(admin, {topic: wanted[topic] for topic in wanted.keys() - missing.keys()})
        if not connections.own_kafka:
            _warn(differing, wanted, connections)
        elif differing:
            changes = [ConfigResource("topic", topic, wanted[topic]) for topic in differing]
            admin.alter_configs(changes, raise_on_unknown=False)


def _expiring(retention: int) -> Settings:
    return {
        "cleanup.policy": "delete",
        # The broker's stamp is what a sensor's clock is checked against, and what a message's age is counted from.
        "message.timestamp.type": "LogAppendTime",
        "retention.ms": str(retention // MILLISECOND),
        # A limit on size would drop what a slow reader has not seen yet.
        "retention.bytes": "-1",
        # Kafka deletes only whole segments, and by default keeps one open for a week.
        "segment.ms": str(_SEGMENT // MILLISECOND),
    }


def _create(admin: KafkaAdminClient, topics: dict[str, Settings]) -> None:
    request = {topic: {"num_partitions": 1, "configs": settings} for topic, settings in topics.items()}
    results = admin.create_topics(request, raise_errors=False)["topics"]
    failures = [(errors.for_code(result["error_code"]), result) for result in results if result["error_code"]]
    if refused := [result for error, result in failures if error in _REFUSALS]:
        raise WavesError(
            f"Kafka does not let this account see or create {', '.join(sorted(each['name'] for each in refused))} "
            f"({(refused[0]['error_message'] or 'no reason given').rstrip('.')}). "
            "Ask for each to be created with one partition, and for the right to read and write it."
        )
    for error, result in failures:
        if error is not errors.TopicAlreadyExistsError:
            raise error(result["error_message"])
    admin.wait_for_topics(list(topics), timeout_ms=30_000)


def _differences(admin: KafkaAdminClient, wanted: dict[str, Settings]) -> dict[str, Settings]:
    """The settings that are not as wanted. An account that may not read them is told none."""
    if not wanted:
        return {}
    resources = [ConfigResource("topic", topic, list(settings)) for topic, settings in wanted.items()]
    found = {
        topic: {key: entry["value"] for key, entry in entries.items() if entry["value"] != wanted[topic][key]}
        for topic, entries in admin.describe_configs(resources, config_filter="all")["topic"].items()
    }
    return {topic: settings for topic, settings in found.items() if settings}


def _warn(differing: dict[str, Settings], wanted: dict[str, Settings], connections: Connections) -> None:
    """Of those that can lose what cannot be computed again, or keep customers' readings too long."""
    for topic in (connections.names.sensors, connections.names.dead_letters, connections.names.contexts):
        for key, value in differing.get(topic, {}).items():
            if key != "segment.ms":
                log.warning("The topic %s has %s=%s. Have it set to %s.", topic, key, value, wanted[topic][key])
