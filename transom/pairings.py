"""What may connect to a site's servers, by name: its cameras and its API tokens."""

from collections.abc import Iterable
from dataclasses import dataclass

from transom.arguments import listed
from transom.host.pairing import SERVER_KEY_FILE, server_keys
from transom_protocol.errors import UsageError
from transom_protocol.names import quoted
from transom_server.operations import cameras, tokens
from transom_server.operations.actor import Actor
from transom_server.settings import TailgatingSettings
from transom_server.storage.cameras import Camera
from transom_server.storage.errors import NotFound
from transom_server.storage.tokens import Role, Token


@dataclass(frozen=True)
class SiteCameras:
    _actor: Actor
    _tailgating: TailgatingSettings

    def all(self) -> list[Camera]:
        """In order of name, the revoked among them."""
        return self._actor.gallery.cameras.all()

    def pair(self, name: str, key: str, *, door: str | None = None) -> Camera:
        """`key` is what `transom pair` printed. With no `door`, a new name makes a new door."""
        folder = (gallery := self._actor.gallery).folder
        key = cameras.camera_key(
            key, server_keys(folder).public if (folder / SERVER_KEY_FILE).exists() else None
        )
        return cameras.pair_camera(
            self._actor, name, key, None if door is None else gallery.doors.named(door).id
        )

    def move(self, name: str, door: str) -> Camera:
        return cameras.move_camera(self._actor, self._id_of(name), self._actor.gallery.doors.named(door).id)

    def rename(self, name: str, new_name: str) -> Camera:
        """A door that has its name is renamed with it."""
        return cameras.rename_camera(self._actor, self._id_of(name), new_name, self._tailgating)

    def revoke(self, name: str) -> Camera:
        return cameras.revoke_camera(self._actor, self._id_of(name))

    def _id_of(self, name: str) -> str:
        return self._actor.gallery.cameras.named(name).id


@dataclass(frozen=True)
class SiteTokens:
    _actor: Actor

    def all(self) -> list[Token]:
        """Oldest first, the revoked among them."""
        self._actor.require(Role.ADMIN)
        return self._actor.gallery.tokens.all()

    def create(
        self, name: str, *, admin: bool = False, role: str | None = None, doors: Iterable[str] = ()
    ) -> str:
        """Read-only, unless told. An `operator` needs `doors`. Returns the secret, which is shown once."""
        if role not in ((None, Role.ADMIN) if admin else (None, *Role)):
            raise UsageError(f"give one role: {', '.join(Role)}")
        named = map(self._actor.gallery.doors.named, listed(doors))
        chosen = Role.ADMIN if admin else Role(role or Role.READ_ONLY)
        return tokens.create_token(self._actor, name, chosen, [door.id for door in named])[1]

    def revoke(self, name: str) -> None:
        if not (found := self._actor.gallery.tokens.called(name)):
            raise NotFound(f"there is no valid token called {quoted(name)}")
        for token in found:
            tokens.revoke_token(self._actor, token.id)
