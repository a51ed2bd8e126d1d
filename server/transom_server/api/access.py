"""Who may do what. Everything under /api/ needs a token, and everything but reading needs an admin's."""

from collections.abc import AsyncIterator
from typing import Annotated, TypeAlias

import anyio
from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from starlette.types import ASGIApp, Receive, Scope, Send

from transom_server.api.site import Here
from transom_server.storage.audit import acting_as
from transom_server.storage.errors import StorageError
from transom_server.storage.tokens import Role, Token, Tokens

PRIVATE = "/api"
TICK_S = 0.1

bearer = HTTPBearer(auto_error=False, description="From `transom tokens create`.")


class Doorkeeper:
    """Middleware, so that no route can forget it and no stranger's upload is read."""

    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app, self._tokens = app, tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope["path"].startswith(f"{PRIVATE}/"):
            return await self._app(scope, receive, send)
        request = Request(scope)
        try:
            request.state.token = await _verify(request, self._tokens)
            if request.method not in ("GET", "HEAD"):
                await _require_admin(request)
        except HTTPException as refusal:
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await response(scope, receive, send)
        with acting_as(request.state.token.id):
            return await self._app(scope, receive, send)


async def _verify(request: Request, tokens: Tokens) -> Token:
    offered = await bearer(request)
    try:
        token = await run_in_threadpool(tokens.verify, offered.credentials) if offered else None
    except StorageError as error:
        raise HTTPException(503, "the database does not answer") from error
    if token is None:
        cause = "the token is wrong or revoked" if offered else "send a token: Authorization: Bearer TOKEN"
        raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
    return token


async def _require_admin(request: Request) -> None:
    if request.state.token.role is not Role.ADMIN:
        raise HTTPException(403, "this needs an admin token")


class _Welcome:
    """Keeps a stream to its token and to the life of the server."""

    def __init__(self, request: Request, site: Here) -> None:
        self._request, self._site = request, site

    async def ticks(self) -> AsyncIterator[None]:
        while not self._site.closing.is_set():
            await anyio.sleep(TICK_S)
            try:
                await _verify(self._request, self._site.gallery.tokens)
            except HTTPException:
                return
            yield


ADMIN_ONLY = [Depends(_require_admin)]
"""For what a read-only token may not even read: faces and exports."""
Welcome: TypeAlias = Annotated[_Welcome, Depends()]
