"""Events as HTTP POSTs, signed as the Standard Webhooks specification has it (standardwebhooks.com)."""

import base64
import hashlib
import hmac
import json
import ssl
import time

import httpx

from transom_server.events import VisitEvent
from transom_server.integrations.courier import TIMEOUT_S, Unreachable, event_type
from transom_server.integrations.settings import WebhookSettings


def signature(key: bytes, event_id: str, sent_s: int, body: bytes) -> str:
    signed = hmac.digest(key, f"{event_id}.{sent_s}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(signed).decode()}"


class Webhook:
    def __init__(self, settings: WebhookSettings) -> None:
        # A webhook's path is often its secret, so it reaches neither the database nor the log.
        self.key = f"webhook-{hashlib.sha256(str(settings.url).encode()).hexdigest()[:12]}"
        self.label = f"webhook at {settings.url.host}:{settings.url.port}"
        self.takes_replayed = settings.replayed
        self._settings = settings
        self._client = httpx.Client(timeout=TIMEOUT_S, verify=ssl.create_default_context(), trust_env=False)

    def prepare(self) -> None:
        pass

    def send(self, event: VisitEvent, fresh_for_s: float) -> None:
        data = event.model_dump(mode="json")
        message = {"type": f"visit.{event_type(event)}", "timestamp": data["decided_at"], "data": data}
        body, sent_s = json.dumps(message, ensure_ascii=False).encode(), int(time.time())
        headers = {
            "content-type": "application/json",
            "webhook-id": event.id,
            "webhook-timestamp": str(sent_s),
            "webhook-signature": signature(self._settings.key, event.id, sent_s, body),
        }
        try:  # Streamed, so that the answer's body is never read.
            with self._client.stream(
                "POST", str(self._settings.url), content=body, headers=headers
            ) as answer:
                if not answer.is_success:
                    raise Unreachable(f"answered {answer.status_code}")
        except httpx.HTTPError as error:
            raise Unreachable(str(error) or type(error).__name__) from error

    def close(self) -> None:
        self._client.close()
