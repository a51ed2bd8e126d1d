"""One connection to an MQTT 5 broker.

It never reconnects: paho would then send its unacknowledged messages again, however old they had become.
"""

import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import cast

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from transom_server.outputs.delivery import SOCKET_OPTIONS, TIMEOUT_S, Unreachable
from transom_server.settings import MqttSettings

KEEPALIVE_S = 10
ANSWERED = ReasonCode(PacketTypes.UNSUBACK)


class RefusedByBroker(Unreachable):
    """The broker answered, and said no."""


class BrokerSession:
    def __init__(self, settings: MqttSettings, client_id: str, will: tuple[str, str]) -> None:
        self.heard: dict[str, str] = {}
        """The latest payload on each watched topic."""
        self._changed = threading.Condition()
        self._answers: dict[int | None, ReasonCode] = {}
        """By message id; the answer to connecting has none."""
        self._lost = False
        self._settings = settings

        client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5, reconnect_on_failure=False)
        client.connect_timeout = TIMEOUT_S
        client.will_set(*will, qos=1, retain=True)
        password = settings.password.get_secret_value() if settings.password else None
        client.username_pw_set(settings.username, password)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._answered(None, reason)
        client.on_publish = lambda _client, _data, mid, reason, _properties: self._answered(mid, reason)
        client.on_unsubscribe = lambda _client, _data, mid, *_: self._answered(mid, ANSWERED)
        client.on_message = lambda _client, _data, message: self._hear(message)
        client.on_disconnect = lambda *_: self._lose()
        self._client = client

    @property
    def lost(self) -> bool:
        return self._lost

    def open(self, watched: Sequence[str]) -> None:
        settings = self._settings
        try:
            if settings.tls:
                self._client.tls_set(ca_certs=str(settings.ca_file) if settings.ca_file else None)
            self._client.connect(
                settings.host, settings.port or (8883 if settings.tls else 1883), KEEPALIVE_S
            )
            for option in (*SOCKET_OPTIONS, (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)):
                cast(socket.socket, self._client.socket()).setsockopt(*option)
        except (OSError, UnicodeError) as error:
            raise Unreachable(str(error)) from error
        self._client.loop_start()
        self._await(None)
        self._client.subscribe([(topic, 0) for topic in watched])

    def follow(self, topic: str, hear: Callable[[str, bytes], None]) -> None:
        """Each message as it comes, on paho's thread. None that was sent to be retained is heard."""

        def on_message(_client: Client, _data: object, message: MQTTMessage) -> None:
            if not message.retain:
                hear(message.topic, bytes(message.payload))

        self._client.message_callback_add(topic, on_message)
        self._client.subscribe(topic, options=SubscribeOptions(retainAsPublished=True))

    def ping(self) -> None:
        """paho has no call for MQTT's own. Leaving a topic that was never joined is answered just as well."""
        _, mid = self._client.unsubscribe(self._settings.prefix)
        self._await(mid)

    def publish(
        self, topic: str, payload: str | bytes, *, retain: bool = False, expiry_s: float | None = None
    ) -> None:
        """Past its expiry, the broker will not pass a message to a subscriber that was away."""
        properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
        if expiry_s is not None:
            properties.MessageExpiryInterval = max(1, int(expiry_s))
        self._await(self._client.publish(topic, payload, qos=1, retain=retain, properties=properties).mid)

    def close(self) -> None:
        """The broker publishes the will, as it would after a crash."""
        with suppress(OSError):
            self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))
        self._client.loop_stop()

    def _await(self, mid: int | None) -> None:
        with self._changed:
            self._changed.wait_for(lambda: mid in self._answers or self._lost, TIMEOUT_S)
            reason = self._answers.pop(mid, None)
            if reason is None:
                self._lost = True
                raise Unreachable("the broker does not answer")
        if reason.is_failure:
            raise RefusedByBroker(f"the broker refused: {reason}")

    def _answered(self, mid: int | None, reason: ReasonCode) -> None:
        with self._changed:
            self._answers[mid] = reason
            self._changed.notify_all()

    def _hear(self, message: MQTTMessage) -> None:
        self.heard[message.topic] = message.payload.decode(errors="replace")

    def _lose(self) -> None:
        with self._changed:
            self._lost = True
            self._changed.notify_all()
