"""What `server.toml` may say."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, FilePath, model_validator

from transom_protocol.keys import DEFAULT_PORT
from transom_server.integrations.settings import IntegrationSettings
from transom_server.storage.housekeeping import PrivacySettings

DEFAULT_API_PORT = 8357
DEFAULT_METRICS_PORT = 9357


class ServerSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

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
