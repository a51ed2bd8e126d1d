"""What `server.toml` may say."""

import base64
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Self

from pydantic import AnyHttpUrl, BaseModel, ConfigDict, Field, FilePath, SecretStr, model_validator

from transom_protocol.keys import DEFAULT_PORT

DEFAULT_API_PORT = 8357
DEFAULT_METRICS_PORT = 9357
DEFAULT_MQTT_PREFIX = "transom"

MIN_SECRET_BYTES = 24

Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+(/[A-Za-z0-9_-]+)*$")]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class MqttSettings(_Section):
    host: str = Field(min_length=1)
    port: int | None = Field(default=None, ge=1, le=65_535, description="1883, or 8883 with TLS.")
    username: str | None = None
    password: SecretStr | None = None
    tls: bool = False
    ca_file: FilePath | None = Field(default=None, description="In place of the system's authorities.")
    prefix: Topic = DEFAULT_MQTT_PREFIX
    discovery_prefix: Topic = "homeassistant"
    replayed: bool = Field(default=False, description="Also deliver events from recordings.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.ca_file and not self.tls:
            raise ValueError("ca_file needs tls = true")
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        return self


class WebhookSettings(_Section):
    url: AnyHttpUrl
    secret: SecretStr
    replayed: bool = Field(default=False, description="Also deliver events from recordings.")

    @property
    def key(self) -> bytes:
        return base64.b64decode(self.secret.get_secret_value().removeprefix("whsec_"), validate=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        with suppress(ValueError):
            if len(self.key) >= MIN_SECRET_BYTES:
                return self
        raise ValueError(
            f"the secret must be {MIN_SECRET_BYTES} or more random bytes in base64, "
            "as from `openssl rand -base64 32`"
        )


class TailgatingSettings(_Section):
    cameras: tuple[str, ...] = Field(default=(), description="Where it is turned on.")
    within_s: float = Field(default=10, gt=0, le=600, description="After someone was recognised.")


class IntegrationSettings(_Section):
    """Where events go. Nothing is sent anywhere unless it is set here."""

    mqtt: MqttSettings | None = None
    webhooks: tuple[WebhookSettings, ...] = ()
    tailgating: TailgatingSettings = TailgatingSettings()
    fresh_s: float = Field(default=10, gt=0, le=600, description="An older event is delivered as late.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({webhook.url for webhook in self.webhooks}) < len(self.webhooks):
            raise ValueError("two webhooks have the same URL")
        return self


class PrivacySettings(_Section):
    visit_days: float = Field(default=30, ge=0, le=36_500, description="0 turns the visit log off.")

    @property
    def keeps_visits(self) -> bool:
        return self.visit_days > 0


class ServerSettings(_Section):
    listen: str = f"0.0.0.0:{DEFAULT_PORT}"
    """For cameras. Port 0 takes any free port."""
    api: str = f"127.0.0.1:{DEFAULT_API_PORT}"
    """For the HTTP API and the console."""
    tls_certificate: FilePath | None = None
    tls_key: FilePath | None = None
    metrics: str = f"127.0.0.1:{DEFAULT_METRICS_PORT}"
    database_url: str | None = Field(default=None, repr=False)
    """PostgreSQL, in place of the SQLite file in the data folder."""
    method: str | None = None
    colour_model: Path | None = None
    """The folder of the learned model for colour and infrared."""
    stranger_rate: float | None = Field(default=None, gt=0, lt=1)
    workers: int | None = Field(default=None, ge=1, le=1024)
    """One for each core, unless told."""
    privacy: PrivacySettings = PrivacySettings()
    integrations: IntegrationSettings = IntegrationSettings()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.tls_certificate) != bool(self.tls_key):
            raise ValueError("tls_certificate and tls_key need each other")
        return self
