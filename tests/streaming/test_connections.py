import gc
import threading
from contextlib import closing
from dataclasses import replace

import psutil
import pytest
from kafka.admin import ConfigResource

from streaming.connections import OUTAGES, Connections
from streaming.names import Names
from streaming.servers.addresses import claim, settle_ports
from streaming.servers.ports import free_port
from streaming.topics import create_topics
from tests.servers import until
from tests.sites import make_site
from waves import load_site
from waves.errors import InputError, WavesError
from waves.timeline import DAY

KAFKA = 'kafka = { servers = "127.0.0.1:1"'
REDIS = 'redis = { url = "redis://127.0.0.1:1"'


def site_with(folder, live=""):
    return load_site(make_site(folder, f"[live]\n{live}"))


@pytest.mark.parametrize(
    "live",
    [
        KAFKA + ', password = "s3cret" }',
        KAFKA + ', sasl = { user = "me", Password = "s3cret" } }',
        KAFKA + ", sasl = 'PlainLoginModule required password=\"s3cret\"' }",
        'kafka = { servers = ["me:s3cret@127.0.0.1:1"] }',
        'redis = { url = "redis://:s3cret@127.0.0.1" }',
        'redis = { url = ["redis://127.0.0.1?password=s3cret"] }',
        'redis = "redis://me:s3cret@127.0.0.1"',
    ],
)
def test_a_password_in_the_settings_is_refused_and_not_shown(tmp_path, live):
    with pytest.raises(InputError, match=r"line 5: .* WAVES_(KAFKA|REDIS)_PASSWORD") as error:
        site_with(tmp_path, live)
    assert "s3cret" not in str(error.value)


@pytest.mark.parametrize(
    ("live", "message"),
    [
        ('kafka = { servers = "127.0.0.1" }', "host:port"),
        ('kafka = { servers = "127.0.0.1:70000" }', "host:port"),
        ("kafka = { servers = [] }", "empty"),
        (KAFKA + ', sasl = "PLAIN" }', "sasl and user go together"),
        (KAFKA + ', sasl = "GSSAPI", user = "me" }', "SCRAM-SHA-256"),
        (KAFKA + ', ca_file = "ca.pem", tls = false }', "tls = false"),
        (KAFKA + ', key_file = "me.key" }', "needs cert_file"),
        (KAFKA + " }\nkafka_port = 9092", "is for the server that waves up starts"),
        (REDIS + ', ca_file = "ca.pem" }', "rediss://"),
        ('redis = { url = "rediss://127.0.0.1?ssl_cert_reqs=none" }', "redis://host:6379/0"),
        ('prefix = "my town"', "letters, digits"),
        ('retention = "1h"', "at least"),
        ("workers = 0", "workers"),
        ("wokers = 2", "workers"),
        (REDIS + " }\n" + KAFKA + ', sasl = "PLAIN", user = "me@town" }', "has no password.*WAVES_KAFKA_PASSWORD"),
        (REDIS + " }\n" + KAFKA + ', ca_file = "ca.pem" }', "ca_file: there is no file"),
        (REDIS + " }\n" + KAFKA + ', ca_file = "site.toml" }', "ca_file holds no certificate"),
    ],
)
def test_mistakes_in_the_settings(tmp_path, live, message):
    with pytest.raises(InputError, match=message):
        Connections.of(site_with(tmp_path, live))


def test_the_servers_of_waves_up_are_found_only_while_it_runs(tmp_path):
    site = site_with(tmp_path, REDIS + " }")
    with claim(site):
        ports = settle_ports(site, {"kafka": None})
        assert Connections.of(site).kafka_options == {"bootstrap_servers": [f"127.0.0.1:{ports['kafka']}"]}
    with pytest.raises(WavesError, match=r"no Kafka is running .* Start waves up, or fill in \[live.kafka\] in"):
        Connections.of(site)


@pytest.mark.parametrize("servers", [REDIS + " }", REDIS + " }\n" + KAFKA + " }"])
def test_a_new_prefix_needs_a_restart_of_waves_up(tmp_path, servers):
    site = site_with(tmp_path, servers)
    with claim(site):
        settle_ports(site, {"kafka": None})
        with pytest.raises(WavesError, match=r'Restart waves up, .* north.sensors, or set prefix = "waves.town"'):
            Connections.of(site_with(tmp_path, f'prefix = "north"\n{servers}'))
        assert Connections.of(site_with(tmp_path, f'prefix = "waves.town"\n{servers}')).names == Names.of(site)


@pytest.mark.parametrize("client", ["admin", "producer", "consumer"])
def test_a_client_that_cannot_connect_leaves_nothing_open(client, caplog):
    # A captured record would keep its exception, and with it a socket.
    caplog.set_level("CRITICAL", "kafka")
    options = {"bootstrap_servers": [f"127.0.0.1:{free_port()}"], "bootstrap_timeout_ms": 50}
    gc.collect()
    threads, files = threading.active_count(), psutil.Process().num_fds()
    with pytest.raises(OUTAGES):
        getattr(Connections(Names("town"), options, ""), client)()
    gc.collect()
    assert threading.active_count() <= threads
    assert psutil.Process().num_fds() <= files


def setting(connections, topic, key):
    with closing(connections.admin()) as admin:
        found = admin.describe_configs([ConfigResource("topic", topic, [key])], config_filter="all")
    return found["topic"][topic][key]["value"]


def test_readings_expire_no_later_than_customers_data_must(live_site, tmp_path):
    connections = Connections.of(load_site(live_site(tmp_path, head="customer_retention_days = 5")))
    connections.check()
    create_topics(connections, ["flow"])
    names = connections.names
    days = {names.sensors: 5, names.dead_letters: 5, names.stream("flow"): 3}
    assert {topic: int(setting(connections, topic, "retention.ms")) / 86_400_000 for topic in days} == days
    assert setting(connections, names.contexts, "cleanup.policy") == "compact"


def test_a_new_retention_is_set_on_our_own_broker_and_asked_for_on_another(live_site, tmp_path, caplog):
    connections = Connections.of(load_site(live_site(tmp_path)))
    create_topics(connections)
    sensors = connections.names.sensors
    create_topics(replace(connections, retention=DAY))
    assert f"{sensors} has retention.ms=1209600000. Have it set to 86400000." in caplog.text
    assert setting(connections, sensors, "retention.ms") == "1209600000"
    create_topics(replace(connections, retention=DAY, own_kafka=True))
    until(lambda: setting(connections, sensors, "retention.ms") == "86400000")
    assert setting(connections, sensors, "flush.messages") == "1"


def test_a_topic_with_several_partitions_is_refused(live_site, tmp_path):
    connections = Connections.of(load_site(live_site(tmp_path)))
    with closing(connections.admin()) as admin:
        admin.create_topics({connections.names.sensors: {"num_partitions": 3}}, wait_for_metadata=True)
    with pytest.raises(WavesError, match="sensors has 3 partitions, and must have one"):
        create_topics(connections)
