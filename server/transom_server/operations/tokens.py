"""Making and revoking API tokens."""

import secrets
from collections.abc import Collection

from transom_protocol import names
from transom_protocol.errors import InputError
from transom_protocol.names import quoted
from transom_server.operations.actor import Actor
from transom_server.storage.audit import Action
from transom_server.storage.errors import Conflict, NotFound
from transom_server.storage.schema import new_id, now, tokens
from transom_server.storage.tokens import Role, Token, digest_of

PREFIX = "transom_"


def create_token(actor: Actor, name: str, role: Role, door_ids: Collection[str] = ()) -> tuple[Token, str]:
    """With its secret, which cannot be shown again."""
    if bool(door_ids) != (role is Role.OPERATOR):
        raise InputError("an operator's token needs the doors that it operates, and no other takes any")
    name, secret = names.clean(name, "token's name"), PREFIX + secrets.token_urlsafe(32)
    token = Token(new_id(), name, role, now(), door_ids=tuple(dict.fromkeys(door_ids)))
    with actor.changing():
        if actor.gallery.tokens.called(token.name):
            raise Conflict(f"there is a token called {quoted(token.name)} already")
        doors = [actor.gallery.doors.get(one).name for one in token.door_ids]
        row = {"role": role.value, "digest": digest_of(secret), "door_ids": " ".join(token.door_ids)}
        actor.insert(tokens, vars(token) | row)
        actor.note(Action.TOKEN_CREATED, token.id, new={"role": role, "doors": doors or None})
    return token, secret


def create_first_token(actor: Actor) -> str | None:
    """The secret of a new admin token, unless there has ever been a token."""
    if actor.gallery.tokens.all():  # Spares each later start a write, which a full disk would refuse.
        return None
    with actor.changing():
        return None if actor.gallery.tokens.all() else create_token(actor, "first", Role.ADMIN)[1]


def revoke_token(actor: Actor, token_id: str) -> None:
    """Any but the one in use, so that an admin is always left. Revoking twice changes nothing."""
    if actor.token and actor.token.id == token_id:
        raise Conflict("a token cannot revoke itself: sign in with another admin token")
    with actor.changing():
        if not (token := next((one for one in actor.gallery.tokens.all() if one.id == token_id), None)):
            raise NotFound("there is no such token")
        if not token.revoked_at:
            actor.update(tokens, token_id, {"revoked_at": now()})
            actor.note(Action.TOKEN_REVOKED, token_id)
            actor.withdraw([token_id])
