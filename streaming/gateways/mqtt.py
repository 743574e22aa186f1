"""Takes readings from an MQTT broker, which keeps each message until Kafka has it.

One thread reads, forwards and acknowledges in turn. So it holds one batch at most, and never acknowledges on a new
connection what came on the last.
"""

import logging
import threading
from typing import Any, Self
from urllib.parse import urlsplit

from paho.mqtt.client import Client, MQTTMessage, MQTTv5, MQTTv311, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from streaming.connections import LARGEST_MESSAGE
from streaming.gateways.credentials import mqtt_password, mqtt_tls
from streaming.gateways.forwarder import PATIENCE_S, Envelope, Forwarder
from streaming.names import Names
from waves.digests import digest
from waves.site import Site
from waves.site.gateways import MQTT_PASSWORD, Mqtt
from waves.timeline import SECOND

log = logging.getLogger(__name__)

_BATCH = 500
_BATCH_BYTES = 4 * LARGEST_MESSAGE
_KEEPALIVE_S = 30
_LONGEST_PAUSE_S = 10.0


class Bridge:
    def __init__(self, site: Site, settings: Mqtt, forwarder: Forwarder) -> None:
        self.is_subscribed = False
        self._settings, self._forwarder = settings, forwarder
        self._session_s = min(site.settings.live.retention // SECOND, 2**32 - 1)
        # A copy of the site must not take over the original's session, and with it its messages.
        self._id = settings.client_id or f"waves{digest(Names.of(site).prefix, site.folder)[:16]}"
        self._password = mqtt_password(site, settings)
        self._tls = mqtt_tls(site, settings) if settings.uses_tls else None
        self._received: list[MQTTMessage] = []
        self._refusal = self._last_trouble = ""
        self._tried, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)

    def __enter__(self) -> Self:
        """A broker that is away is waited for in the background, since HTTP must work without it."""
        self._thread.start()
        self._tried.wait(2 * PATIENCE_S)
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(PATIENCE_S + 1)

    def _run(self) -> None:
        pause = 0.0
        while not self._stopping.wait(pause):
            client, self._refusal = self._client(), ""
            try:
                self._connect(client)
                self._relay(client)
                cause = self._refusal or "the connection was closed"
            except Exception as error:
                # paho lets through whatever a malformed packet makes its parser raise.
                cause = getattr(error, "strerror", None) or str(error)
            pause = 0.5 if self.is_subscribed else min(2 * pause + 0.5, _LONGEST_PAUSE_S)
            self.is_subscribed, self._received = False, []
            client.disconnect()
            if not self._stopping.is_set() and cause != self._last_trouble:
                log.warning("No readings come from %s: %s. Trying again.", self._settings.url, cause.rstrip("."))
                self._last_trouble = cause
            self._tried.set()

    def _client(self) -> Client:
        is_5 = self._settings.version == "5"
        client = Client(
            CallbackAPIVersion.VERSION2,
            self._id,
            clean_session=None if is_5 else False,
            protocol=MQTTv5 if is_5 else MQTTv311,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        client.username_pw_set(self._settings.user, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_message = lambda _client, _data, message: self._received.append(message)
        return client

    def _connect(self, client: Client) -> None:
        url = urlsplit(self._settings.url)
        address = url.hostname or "", url.port or (8883 if self._tls else 1883), _KEEPALIVE_S
        if self._settings.version != "5":
            client.connect(*address)
            return
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval = self._session_s
        properties.ReceiveMaximum = _BATCH
        properties.MaximumPacketSize = _BATCH_BYTES
        client.connect(*address, clean_start=False, properties=properties)

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if not reason.is_failure:
            client.subscribe([(topic, 1) for topic in self._settings.topics])
        elif "protocol" in str(reason).lower():
            self._refusal = 'the broker does not speak this MQTT. Set version = "3.1.1" or "5" under [live.mqtt]'
        else:
            self._refusal = f'the broker answers "{reason}". Check user under [live.mqtt], and {MQTT_PASSWORD}'

    def _on_subscribe(self, _client: Client, _data: Any, _id: int, reasons: list[ReasonCode], _properties: Any) -> None:
        refused = [topic for topic, reason in zip(self._settings.topics, reasons, strict=False) if reason.is_failure]
        if len(refused) == len(reasons):
            self._refusal = "the broker lets this account read none of the topics"
            return
        if refused:
            log.warning("The MQTT broker does not let this account read %s.", ", ".join(refused))
        log.info("Readings are taken from %s", self._settings.url)
        self.is_subscribed, self._last_trouble = True, ""
        self._tried.set()

    def _relay(self, client: Client) -> None:
        is_open = True
        while is_open and not self._refusal and not self._stopping.is_set():
            is_open, count, size = not client.loop(0.2), 0, 0
            while is_open and count < len(self._received) < _BATCH and size < _BATCH_BYTES:
                size += sum(len(each.payload) for each in self._received[count:])
                count = len(self._received)
                is_open = not client.loop(0)
            batch, self._received = self._received, []
            envelopes = [envelope for message in batch if (envelope := self._envelope(message))]
            while envelopes and not self._forwarder.forward(envelopes).result():
                if self._stopping.wait(0.5):
                    return
            for message in batch if is_open else ():
                client.ack(message.mid, message.qos)

    def _envelope(self, message: MQTTMessage) -> Envelope | None:
        key = next(filter(None, (key_of(message.topic, each) for each in self._settings.topics)), None)
        # A retained message is an old one, sent again at each subscription. A session also outlives its topics.
        if message.retain or not message.payload or key is None:
            return None
        if len(message.payload) > LARGEST_MESSAGE:
            log.warning(
                "A message on %r is dropped: it has more than %s bytes.", message.topic[:200], f"{LARGEST_MESSAGE:,}"
            )
            return None
        return Envelope(key, bytes(message.payload))


def key_of(topic: str, subscription: str) -> str | None:
    """The levels that the wildcards stand for, or else the last. None if the topic is not of this subscription."""
    pattern = subscription.split("/", 2)[-1] if subscription.startswith("$share/") else subscription
    if not topic_matches_sub(pattern, topic):
        return None
    levels, wanted = topic.split("/"), pattern.split("/")
    own = [level for place, level in enumerate(levels) if level and wanted[min(place, len(wanted) - 1)] in ("+", "#")]
    return "/".join(own) or levels[-1] or topic
