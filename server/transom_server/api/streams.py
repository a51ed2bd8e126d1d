"""Server-sent events, for as long as their token holds and the server runs."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack
from typing import Annotated, Any, TypeAlias, TypeVar

import anyio
from fastapi import Depends, HTTPException, Request

from transom_server.api.authentication import verified_token
from transom_server.api.context import Context
from transom_server.events.feed import Feed

TICK_S = 0.1
IDLE_S = 0.5
SLOWEST_READER_S = 10.0
MOST_WAITING = 10_000

T = TypeVar("T")


class _Stream:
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

    async def all_of(self, *feeds: Feed[Any]) -> AsyncIterator[Any]:
        """Each piece of their news, in order. A reader that falls behind is cut off, not told old news."""
        waiting = deque[tuple[float, object]](maxlen=MOST_WAITING)
        for feed in feeds:
            self.follow(feed, lambda news: waiting.append((time.monotonic(), news)))
        async for _ in self.ticks():
            while waiting:
                published_s, news = waiting.popleft()
                if time.monotonic() - published_s > SLOWEST_READER_S:
                    return
                yield news

    async def ticks(self) -> AsyncIterator[None]:
        """The token is checked before each. An idle stream asks the database only after a change."""
        cameras, checked = self._context.server.cameras, None
        while not self._context.closing.is_set():
            with anyio.move_on_after(IDLE_S):
                await self._news.wait()
            if not self._news.is_set() and cameras.is_current and cameras.revision == checked:
                continue
            self._news.clear()
            checked = cameras.revision
            try:
                await verified_token(self._request, self._context.gallery.tokens)
            except HTTPException:
                return
            yield
            await anyio.sleep(TICK_S)


async def _stream(request: Request, context: Context) -> AsyncIterator[_Stream]:
    """Holds the subscriptions: a route's generator that is left at a `yield` lives until it is collected."""
    with ExitStack() as stack:
        yield _Stream(request, context, stack)


Stream: TypeAlias = Annotated[_Stream, Depends(_stream)]
