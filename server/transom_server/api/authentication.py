"""Everything under /api/ needs a token.

The operations decide who may change what. A route names a role to guard what it reads, and to refuse early.
"""

import secrets
import time
from dataclasses import dataclass
from math import inf

import anyio
from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from starlette.types import ASGIApp, Receive, Scope, Send

from transom_server.api.context import Acting, ApiContext
from transom_server.ingest.connections import CappedListener
from transom_server.operations.actor import Actor
from transom_server.storage.errors import StorageError
from transom_server.storage.tokens import Role, Token, Tokens

PRIVATE = "/api"
HEALTH = f"{PRIVATE}/health"
CALLS = f"{PRIVATE}/calls"
"""A call is a POST even if it only reads."""

READING = "GET", "HEAD"
WRONG_TOKEN_EVERY_S = 1.0
WRONG_TOKENS_AT_ONCE = 5
LONGEST_DELAY_S = 5.0
MAX_HOSTS = 4096

bearer = HTTPBearer(auto_error=False, description="From `transom tokens create`.")


class _WrongTokens:
    """Paces the refusals to each host. A right token never waits, since a proxy makes everyone one host."""

    def __init__(self) -> None:
        self._due_s: dict[str, float] = {}

    def delay_s(self, host: str, now_s: float) -> float:
        rested_s = now_s - WRONG_TOKENS_AT_ONCE * WRONG_TOKEN_EVERY_S
        due_s = max(self._due_s.pop(host, -inf), rested_s) + WRONG_TOKEN_EVERY_S
        self._due_s[host] = min(due_s, now_s + LONGEST_DELAY_S)
        if len(self._due_s) > MAX_HOSTS:
            del self._due_s[next(iter(self._due_s))]
        return max(0.0, self._due_s[host] - now_s)


class Authentication:
    """Middleware, so that no route can forget it and no stranger's upload is read."""

    def __init__(self, app: ASGIApp, context: ApiContext, listener: CappedListener) -> None:
        self._app, self._context, self._listener = app, context, listener
        self._wrong_tokens = _WrongTokens()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if not scope["path"].startswith(f"{PRIVATE}/") or self._is_own_health_check(request):
            return await self._app(scope, receive, send)
        host, port = request.client or ("an unknown host", 0)
        try:
            request.state.token = await verified_token(request, self._context.gallery.tokens)
            self._listener.identify((host, port), f"the token {request.state.token.id}")
            request.state.actor = Actor(self._context.gallery, request.state.token)
            may_only_read = request.method in READING or scope["path"].startswith(f"{CALLS}/")
            if not may_only_read and request.state.token.role is Role.READ_ONLY:
                raise HTTPException(403, "this token is read-only")
        except HTTPException as refusal:
            if refusal.status_code == 401 and await bearer(request):
                line = f"refused a wrong or revoked token from {host}"
                self._context.server.refusal_log.refuse_connection("wrong_token", line)
                await anyio.sleep(self._wrong_tokens.delay_s(host, time.monotonic()))
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await response(scope, receive, send)
        return await self._app(scope, receive, send)

    def _is_own_health_check(self, request: Request) -> bool:
        offered, own = request.headers.get("Authorization", ""), f"Bearer {self._context.server.health_token}"
        return request.scope["path"] == HEALTH and secrets.compare_digest(offered.encode(), own.encode())


async def verified_token(request: Request, tokens: Tokens) -> Token:
    offered = await bearer(request)
    try:
        token = await run_in_threadpool(tokens.verify, offered.credentials) if offered else None
    except StorageError as error:
        raise HTTPException(503, "the database does not answer") from error
    if token is None:
        cause = "the token is wrong or revoked" if offered else "send a token: Authorization: Bearer TOKEN"
        raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
    return token


@dataclass(frozen=True)
class _Needs:
    role: Role

    async def __call__(self, actor: Acting) -> None:
        if self.role is not Role.READ_ONLY:
            actor.require(self.role)


ADMIN_ONLY, ENROLLERS, OPERATORS, READERS = (
    [Depends(_Needs(role))] for role in (Role.ADMIN, Role.ENROLLER, Role.OPERATOR, Role.READ_ONLY)
)


async def admin_by_default(request: Request, actor: Acting) -> None:
    """For every route that does more than read, and names no role."""
    names_one = any(isinstance(each.dependency, _Needs) for each in request.scope["route"].dependencies)
    if request.method not in READING and not names_one:
        actor.require(Role.ADMIN)
