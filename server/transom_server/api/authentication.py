"""Who may do what. Everything under /api/ needs a token, and everything but reading needs an admin's."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack
from math import inf
from typing import Annotated, TypeAlias, TypeVar

import anyio
from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from starlette.types import ASGIApp, Receive, Scope, Send

from transom_server.api.context import ApiContext, Context
from transom_server.events.feed import Feed
from transom_server.ingest.connections import CappedListener
from transom_server.storage.audit import acting_as
from transom_server.storage.errors import StorageError
from transom_server.storage.tokens import Role, Token, Tokens

PRIVATE = "/api"
HEALTH = f"{PRIVATE}/health"
TICK_S = 0.1
IDLE_S = 0.5

WRONG_TOKEN_EVERY_S = 1.0
WRONG_TOKENS_AT_ONCE = 5
LONGEST_DELAY_S = 5.0
MAX_HOSTS = 4096

T = TypeVar("T")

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
            request.state.token = await _verify(request, self._context.gallery.tokens)
            self._listener.identify((host, port), f"the token {request.state.token.id}")
            if request.method not in ("GET", "HEAD"):
                await _require_admin(request)
        except HTTPException as refusal:
            if refusal.status_code == 401 and await bearer(request):
                line = f"refused a wrong or revoked token from {host}"
                self._context.server.refusal_log.refuse_connection("wrong_token", line)
                await anyio.sleep(self._wrong_tokens.delay_s(host, time.monotonic()))
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await response(scope, receive, send)
        with acting_as(request.state.token.id):
            return await self._app(scope, receive, send)

    def _is_own_health_check(self, request: Request) -> bool:
        offered, own = request.headers.get("Authorization", ""), f"Bearer {self._context.server.health_token}"
        return request.scope["path"] == HEALTH and secrets.compare_digest(offered.encode(), own.encode())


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


class _Stream:
    """Keeps a stream to its token and to the life of the server."""

    def __init__(self, request: Request, context: Context, stack: ExitStack) -> None:
        self._request, self._context, self._stack = request, context, stack
        self._news = asyncio.Event()

    def follow(self, feed: Feed[T], keep: Callable[[T], object]) -> None:
        """Until the request ends, each piece of news is handed to `keep`, and brings on a tick."""
        loop = asyncio.get_running_loop()

        def hear(news: T) -> None:
            keep(news)
            if not self._news.is_set():
                loop.call_soon_threadsafe(self._news.set)

        self._stack.enter_context(feed.subscription(hear))

    async def ticks(self) -> AsyncIterator[None]:
        """The token is checked before each. An idle stream asks the database only after a change."""
        doors, checked = self._context.server.doors, None
        while not self._context.closing.is_set():
            with anyio.move_on_after(IDLE_S):
                await self._news.wait()
            if not self._news.is_set() and doors.is_current and doors.revision == checked:
                continue
            self._news.clear()
            checked = doors.revision
            try:
                await _verify(self._request, self._context.gallery.tokens)
            except HTTPException:
                return
            yield
            await anyio.sleep(TICK_S)


async def _stream(request: Request, context: Context) -> AsyncIterator[_Stream]:
    """Holds the subscriptions: a route's generator that is left at a `yield` lives until it is collected."""
    with ExitStack() as stack:
        yield _Stream(request, context, stack)


ADMIN_ONLY = [Depends(_require_admin)]
"""For what a read-only token may not even read: faces and exports."""
Stream: TypeAlias = Annotated[_Stream, Depends(_stream)]
