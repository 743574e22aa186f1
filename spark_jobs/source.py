"""Opens Spark's own Kafka source on a site's topics, with the site's TLS and account."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import DataFrame, SparkSession

from streaming.clients import KafkaClients
from streaming.connections import Connections
from waves.errors import WavesError
from waves.jars import jars

CONNECTOR = "org.apache.spark:spark-sql-kafka-0-10_2.13"

_PKCS8 = re.compile(r"-----BEGIN PRIVATE KEY-----.*?-----END PRIVATE KEY-----", re.DOTALL)
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


def read_topics(spark: SparkSession, connections: Connections, offsets: Mapping[str, int], most: int) -> DataFrame:
    """The messages of each topic from its offset on, about `most` of them in a micro-batch."""
    options = {
        "assign": json.dumps({topic: [0] for topic in offsets}),
        "startingOffsets": json.dumps({topic: {"0": offset} for topic, offset in offsets.items()}),
        "maxOffsetsPerTrigger": str(most),
        "includeHeaders": "true",
        # The batches' own spans tell whether anything that matters is gone.
        "failOnDataLoss": "false",
        "groupIdPrefix": f"{connections.names.prefix}.spark",
        "kafka.allow.auto.create.topics": "false",
    }
    options |= connect(spark, connections)
    return spark.readStream.format("kafka").options(**options).load().select("topic", "offset", "headers", "value")


def connect(spark: SparkSession, clients: KafkaClients) -> dict[str, str]:
    """Give the session Kafka's source and sink. Returns the options with which they reach that cluster."""
    _add_connector(spark)
    return {f"kafka.{key}": value for key, value in _java_options(clients.kafka_options).items()}


def _add_connector(spark: SparkSession) -> None:
    """To a session that runs already, so that a job that reads no topic never fetches it."""
    own = {_artifact(file) for file in Path(pyspark.__file__).parent.glob("jars/*.jar")}
    for file in jars(f"{CONNECTOR}:{spark.version}"):
        if not any(_artifact(file).endswith(f".{name}") for name in own):
            spark.sql(f'ADD JAR "{file.as_uri()}"')


def _artifact(jar: Path) -> str:
    return re.sub(r"-\d+\.\d.*", "", jar.stem)


def _java_options(options: Mapping[str, Any]) -> dict[str, str]:
    """kafka-python's, as the Java client names them. Files are given by content, since executors do not have them."""
    java = {
        "bootstrap.servers": ",".join(options["bootstrap_servers"]),
        "security.protocol": options.get("security_protocol", "PLAINTEXT"),
    }
    if authority := options.get("ssl_cafile"):
        java |= {"ssl.truststore.type": "PEM", "ssl.truststore.certificates": _certificates(authority)}
    if certificate := options.get("ssl_certfile"):
        java |= {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.certificate.chain": _certificates(certificate),
            "ssl.keystore.key": _private_key(options["ssl_keyfile"] or certificate, options["ssl_password"]),
        }
    if mechanism := options.get("sasl_mechanism"):
        module = "plain.PlainLoginModule" if mechanism == "PLAIN" else "scram.ScramLoginModule"
        user, password = (_quoted(options[f"sasl_plain_{name}"]) for name in ("username", "password"))
        login = f"org.apache.kafka.common.security.{module} required username={user} password={password};"
        java |= {"sasl.mechanism": mechanism, "sasl.jaas.config": login}
    return java


def _quoted(text: str) -> str:
    escaped = re.sub(r'["\\\r\n]', lambda found: f"\\{ord(found[0]):03o}", text)
    return f'"{escaped}"'


def _certificates(path: str) -> str:
    """The file may hold a key as well."""
    return "\n".join(_CERTIFICATE.findall(Path(path).read_text(encoding="latin-1")))


def _private_key(path: str, password: str | None) -> str:
    """Java reads only PKCS #8, and few of the ways to encrypt it."""
    key = _PKCS8.search(Path(path).read_text(encoding="latin-1"))
    if not key and (openssl := shutil.which("openssl")):
        command = [openssl, "pkey", "-in", path, "-passin", "env:KEY_PASSWORD"]
        environment = os.environ | {"KEY_PASSWORD": password or ""}
        key = _PKCS8.search(
            subprocess.run(command, env=environment, capture_output=True, text=True, check=False).stdout
        )
    if not key:
        raise WavesError(f"Spark cannot read the key in {path}. Install openssl, or give it as unencrypted PKCS #8.")
    # Spark keeps an option out of its logs and plans if it has this word. Kafka skips what comes before the key.
    return f"secret\n{key[0]}"
