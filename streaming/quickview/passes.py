"""A pass in Kafka: a topic of blocks, one of decoded blocks, and one of notices, through which the parts agree."""

import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from kafka import errors

from streaming.clients import KafkaClients
from streaming.quickview.sending import LARGEST_MESSAGE
from streaming.quickview.topology import NAME, Topology
from waves.errors import InputError, WavesError
from waves.timeline import MILLISECOND


@dataclass(frozen=True)
class Pass:
    name: str
    topology: Topology
    clients: KafkaClients

    def __post_init__(self) -> None:
        check_name(self.name)

    @property
    def blocks(self) -> str:
        return self._topic("blocks")

    @property
    def decoded(self) -> str:
        return self._topic("decoded")

    @property
    def notices(self) -> str:
        return self._topic("notices")

    @property
    def checkpoints(self) -> Path:
        return self.topology.home / "checkpoints" / f"pass-{self.name}"

    def create(self) -> int:
        """The topics that it lacks. Returns the number of partitions, which is as it was if the pass had begun."""
        with closing(self.clients.admin()) as admin:
            found = {each["name"]: len(each["partitions"]) for each in admin.describe_topics(self._topics)}
            partitions = found.get(self.blocks) or found.get(self.decoded) or self.topology.parallelism
            wanted = {self.blocks: partitions, self.decoded: partitions, self.notices: 1}
            if missing := {topic: self._request(count) for topic, count in wanted.items() if not found.get(topic)}:
                for result in admin.create_topics(missing, raise_errors=False)["topics"]:
                    self._check_creation(result["error_code"], result["error_message"])
            admin.wait_for_topics(self._topics, timeout_ms=30_000)
        return partitions

    def drop(self) -> bool:
        """Whether there was anything to delete."""
        self.forget_checkpoints()
        with closing(self.clients.admin()) as admin:
            found = [each["name"] for each in admin.describe_topics(self._topics) if each["partitions"]]
            if found:
                admin.delete_topics(found)
        return bool(found)

    def forget_checkpoints(self) -> None:
        shutil.rmtree(self.checkpoints, ignore_errors=True)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except errors.AuthorizationError as error:
            raise WavesError(
                f"Kafka refuses this account ({error}). Ask for the rights to create, describe, read, write and "
                f"delete the topics that begin with {self.topology.prefix}."
            ) from None
        except errors.KafkaError as error:
            raise WavesError(f"Kafka failed ({error}). Check its health, and try again.") from None

    @property
    def _topics(self) -> list[str]:
        return [self.blocks, self.decoded, self.notices]

    def _topic(self, kind: str) -> str:
        return f"{self.topology.prefix}.{self.name}.{kind}"

    def _request(self, partitions: int) -> dict[str, object]:
        settings = {
            "cleanup.policy": "delete",
            "retention.ms": str(self.topology.retention // MILLISECOND),
            # A limit on size would drop what a slow reader has not seen yet.
            "retention.bytes": "-1",
            "max.message.bytes": str(LARGEST_MESSAGE),
            "min.insync.replicas": str(self.topology.copies_required),
            "unclean.leader.election.enable": "false",
        }
        return {"num_partitions": partitions, "replication_factor": self.topology.replication, "configs": settings}

    def _check_creation(self, code: int, message: str | None) -> None:
        error, said = errors.for_code(code), (message or "no reason given").rstrip(".")
        if error is errors.InvalidReplicationFactorError:
            cause = f"replication: Kafka cannot keep {self.topology.replication} copies ({said}). Lower it."
            raise InputError(cause, self.topology.file)
        if error in (errors.PolicyViolationError, errors.InvalidConfigurationError, errors.InvalidTopicError):
            raise WavesError(f"Kafka does not create the topics of the pass {self.name} ({said}).")
        if code and error is not errors.TopicAlreadyExistsError:
            raise error(said)


def check_name(name: str) -> None:
    if not re.fullmatch(NAME, name):
        raise InputError(f'"{name}" cannot name a pass. Use up to 100 letters, digits, dots and dashes.')
