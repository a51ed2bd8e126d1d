"""Tokens: list, make and revoke."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from transom_server.api.authentication import ADMIN_ONLY
from transom_server.api.context import Acting, Context, Id, Strict
from transom_server.operations import tokens
from transom_server.storage.tokens import Role, Token

router = APIRouter(prefix="/tokens", tags=["tokens"], dependencies=ADMIN_ONLY)


class TokenRequest(Strict):
    name: str
    role: Role = Role.READ_ONLY
    door_ids: list[Id] = Field(default=[], description="Those that an operator may operate.")


class NewToken(BaseModel):
    id: str
    name: str
    role: Role
    secret: str = Field(description="What to send as the bearer. It cannot be shown again.")


@router.get("")
def list_tokens(context: Context) -> list[Token]:
    """Oldest first, the revoked among them."""
    return context.gallery.tokens.all()


@router.post("", status_code=201)
def create_token(wanted: TokenRequest, actor: Acting) -> NewToken:
    token, secret = tokens.create_token(actor, wanted.name, wanted.role, wanted.door_ids)
    return NewToken(id=token.id, name=token.name, role=token.role, secret=secret)


@router.delete("/{token_id}", status_code=204)
def revoke_token(token_id: Id, actor: Acting) -> None:
    """Any but the one in use, so that an admin is always left."""
    tokens.revoke_token(actor, token_id)
