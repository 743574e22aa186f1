"""Tries a server once, and says what stands in the way. Left to themselves, the clients only retry and time out."""

import re
from typing import Any

from kafka.errors import KafkaError
from kafka.net import KafkaConnectionManager, NetworkSelector
from redis import Redis, RedisError

from waves.errors import WavesError
from waves.site import live

_PATIENCE_MS = 10_000

_EITHER = {
    "mismatch": "has a certificate for another name. Use a name that the certificate lists",
    "certificate has expired": "has a certificate that has expired. Have it renewed",
    "CERTIFICATE_VERIFY_FAILED": "has a certificate that is not trusted. Name its authority's in ca_file under {table}",
    "(?i)alert.(certificate|bad.certificate|unknown.ca)": (
        "wants a client's certificate that it trusts. Check cert_file and key_file under {table}"
    ),
    "DNS|not known|name resolution|No address": "has a name that is not known. Check it under {table}",
    "(?i)refused|unreachable|no route": "does not answer. Start it, or check its address under {table}",
}
_KAFKA = {
    "SaslAuthenticationFailed": "refuses the account. Check user under {table}, and the password in {variable}",
    "UnsupportedSaslMechanism": "does not offer that SASL mechanism. Check sasl under {table}",
    "IllegalSaslState": "takes no SASL on that port. Use another, or remove user and sasl under {table}",
    **_EITHER,
    "Handshake failed": "does not complete a TLS handshake. Check the port, tls and cert_file under {table}",
    "(?i)time.?out|timed out": "does not answer in time. Check its address and tls under {table}, and any firewall",
    "": "ends the connection. It may want TLS, SASL or a certificate: check tls, sasl and cert_file under {table}",
}
# A broker hangs up as it refuses a login, and kafka-python drops an answer that it reads together with the end.
_KAFKA_WITH_SASL = _KAFKA | {
    "": "ends the connection at login. Check the password in {variable}, and user, sasl and tls under {table}"
}
_REDIS = {
    "AuthenticationError": "refuses the account. Check user under {table}, and the password in {variable}",
    "NoPermissionError": "does not let the account work. Allow it all ordinary commands, and scripts, on {keys}",
    "ReadOnlyError": "is a replica. Name the primary under {table}",
    "Moved|Cluster": "is part of a Redis Cluster, which WAVES cannot use. Name a single server under {table}",
    "DB index": "has no database of that number. Change url under {table}",
    "OutOfMemory": "is out of memory. Raise its maxmemory",
    **_EITHER,
    "": "cannot be used ({error}). Check url under {table}: rediss:// is for a port with TLS, redis:// for one without",
}


def check_kafka(options: dict[str, Any], table: str) -> None:
    failure = _kafka_failure(options)
    if failure:
        server, error = failure
        signs = _KAFKA_WITH_SASL if "sasl_mechanism" in options else _KAFKA
        advice = _advice(signs, error).format(table=table, variable=live.Kafka.password_variable)
        raise WavesError(f"Kafka at {server} {advice}.")


def check_redis(client: Redis, url: str, key: str, keys: str) -> None:
    try:
        client.eval("return redis.call('set', KEYS[1], 1, 'px', 1)", 1, key)
    except RedisError as error:
        advice = _advice(_REDIS, error).format(
            table="[live.redis]", variable=live.Redis.password_variable, keys=keys, error=str(error).rstrip(".")[:200]
        )
        raise WavesError(f"Redis at {url} {advice}.") from None


def _advice(signs: dict[str, str], error: Exception) -> str:
    return next(advice for sign, advice in signs.items() if re.search(sign, f"{type(error).__name__}: {error}"))


def _kafka_failure(options: dict[str, Any]) -> tuple[str, Exception] | None:
    """One server of the list must answer, and then one of the brokers that it names."""
    network = NetworkSelector(**options)
    manager = KafkaConnectionManager(network, **options)

    async def reach(brokers: list[Any], note: str) -> tuple[str, Exception] | None:
        failures = []
        for broker in brokers:
            try:
                connection = manager.get_connection(broker.node_id, _PATIENCE_MS, refresh_metadata_on_err=False)
                await manager.wait_for(connection.init_future, _PATIENCE_MS)
                await manager.wait_for(
                    manager.call_soon(manager.cluster.refresh_metadata, broker.node_id), _PATIENCE_MS
                )
                return None
            except (KafkaError, OSError) as error:
                failures.append((f"{broker.host}:{broker.port}{note}", error))
        # A server that is down tells less than one that refuses us.
        return min(failures, key=lambda failure: "refused" in str(failure[1]).lower(), default=None)

    try:
        failure: tuple[str, Exception] | None = manager.run(reach, manager.cluster.bootstrap_brokers(), "")
        return failure or manager.run(reach, manager.cluster.brokers(), ", which the cluster advertises,")
    finally:
        manager.close()
        network.close()
