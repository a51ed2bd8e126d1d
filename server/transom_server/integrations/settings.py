"""Where events go. Nothing is sent anywhere unless it is set here."""

import base64
from contextlib import suppress
from typing import Annotated, Self

from pydantic import AnyHttpUrl, BaseModel, ConfigDict, Field, FilePath, SecretStr, model_validator

MIN_SECRET_BYTES = 24

Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+(/[A-Za-z0-9_-]+)*$")]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class MqttSettings(Section):
    host: str = Field(min_length=1)
    port: int | None = Field(default=None, ge=1, le=65_535, description="1883, or 8883 with TLS.")
    username: str | None = None
    password: SecretStr | None = None
    tls: bool = False
    ca_file: FilePath | None = Field(default=None, description="In place of the system's authorities.")
    prefix: Topic = "transom"
    discovery_prefix: Topic = "homeassistant"
    replayed: bool = Field(default=False, description="Also deliver events from recordings.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.ca_file and not self.tls:
            raise ValueError("ca_file needs tls = true")
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        return self


class WebhookSettings(Section):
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


class TailgatingSettings(Section):
    cameras: tuple[str, ...] = Field(default=(), description="Where it is turned on.")
    within_s: float = Field(default=10, gt=0, le=600, description="After someone was recognised.")


class IntegrationSettings(Section):
    mqtt: MqttSettings | None = None
    webhooks: tuple[WebhookSettings, ...] = ()
    tailgating: TailgatingSettings = TailgatingSettings()
    fresh_s: float = Field(default=10, gt=0, le=600, description="An older event is delivered as late.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({webhook.url for webhook in self.webhooks}) < len(self.webhooks):
            raise ValueError("two webhooks have the same URL")
        return self
