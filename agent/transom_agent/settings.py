"""What `agent.toml` may say."""

from pydantic import BaseModel, ConfigDict, field_validator

from transom_agent.doorway import Mounting, Zone


class AgentSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    servers: tuple[str, ...] = ()
    """As KEY@HOST:PORT, in the order in which to try them. Replaces the list saved by `transom pair`."""
    colour: bool | None = None
    """Whether crops carry colour. Unless told, those of a live camera do not and those of files do."""
    mounting: Mounting = Mounting()
    zone: Zone = Zone()

    @field_validator("servers", mode="before")
    @classmethod
    def _split(cls, servers: object) -> object:
        return servers.replace(",", " ").split() if isinstance(servers, str) else servers

    def sends_colour(self, *, live: bool) -> bool:
        return not live if self.colour is None else self.colour
