"""Events as HTTP POSTs, signed as the Standard Webhooks specification has it (standardwebhooks.com)."""

import asyncio
import base64
import hashlib
import hmac
import json
import ssl
import time

import httpx

from transom_server.events.door_event import Event
from transom_server.events.event import Freshness, VisitEvent
from transom_server.events.pictures import AlertPictures
from transom_server.outputs.delivery import SOCKET_OPTIONS, TIMEOUT_S, Unreachable, event_type
from transom_server.settings import WebhookSettings


def signature(key: bytes, event_id: str, sent_s: int, body: bytes) -> str:
    signed = hmac.digest(key, f"{event_id}.{sent_s}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(signed).decode()}"


class Webhook:
    def __init__(self, settings: WebhookSettings, pictures: AlertPictures) -> None:
        # A webhook's path is often its secret, so it reaches neither the database nor the log.
        self.key = f"webhook-{hashlib.sha256(str(settings.url).encode()).hexdigest()[:12]}"
        self.host = f"{settings.url.host}:{settings.url.port}"
        self.label = f"webhook at {self.host}"
        self.takes_replayed = settings.replayed
        self._settings, self._pictures = settings, pictures
        # Only a task can be given a deadline: httpx's own timeouts start again with each byte that arrives.
        self._runner = asyncio.Runner()
        transport = httpx.AsyncHTTPTransport(
            verify=ssl.create_default_context(), socket_options=SOCKET_OPTIONS
        )
        self._client = httpx.AsyncClient(transport=transport, timeout=None, trust_env=False)

    def prepare(self) -> None:
        pass

    def send(self, event: Event, freshness: Freshness) -> None:
        self._runner.run(self._send(event, freshness))

    def close(self) -> None:
        with self._runner:
            self._runner.run(self._client.aclose())

    async def _send(self, event: Event, freshness: Freshness) -> None:
        """A request that says that its event is fresh is given up when that stops being true."""
        fresh_for_s = freshness.left_s(event.id)
        try:
            async with asyncio.timeout(min(fresh_for_s or TIMEOUT_S, TIMEOUT_S)):
                await self._post(event if fresh_for_s else event.as_late())
        except TimeoutError:
            raise Unreachable("gave no answer in time") from None
        except httpx.HTTPError as error:
            raise Unreachable(str(error) or type(error).__name__) from error

    async def _post(self, event: Event) -> None:
        data = event.model_dump(mode="json")
        if isinstance(event, VisitEvent):
            message = {"type": f"visit.{event_type(event)}", "timestamp": data["decided_at"], "data": data}
            if jpeg := self._pictures.to_send_with(event):
                message["picture"] = base64.b64encode(jpeg).decode()
        else:
            message = {"type": f"door.{event.kind}", "timestamp": data["happened_at"], "data": data}
        body, sent_s = json.dumps(message, ensure_ascii=False).encode(), int(time.time())
        headers = {
            "content-type": "application/json",
            "webhook-id": event.id,
            "webhook-timestamp": str(sent_s),
            "webhook-signature": signature(self._settings.key, event.id, sent_s, body),
        }
        # Streamed, so that the answer's body is never read.
        async with self._client.stream(
            "POST", str(self._settings.url), content=body, headers=headers
        ) as answer:
            if not answer.is_success:
                raise Unreachable(f"answered {answer.status_code}")
