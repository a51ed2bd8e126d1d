"""What the routes work on, and the kinds of value that several of them take."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, TypeAlias, TypeVar

from fastapi import Depends, Request
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints

from transom_server.operations.actor import Actor
from transom_server.operations.sessions import EnrolmentSessions
from transom_server.recognition.gate.face import Face
from transom_server.service import Server
from transom_server.storage.errors import Conflict, Forbidden, NotFound, StorageError
from transom_server.storage.gallery import Gallery

T = TypeVar("T")
C = TypeVar("C")

FaceReader: TypeAlias = Callable[[Path], Sequence[Face]]
"""The nearest face in each frame in a folder, or InputError. Reading frames is the agent's craft."""

Library: TypeAlias = Callable[[Actor, str, bytes], bytes]
"""Runs the Python library's method of that name on a request's arguments, and gives its result."""

STATUS_OF: dict[type[Exception], int] = {Forbidden: 403, NotFound: 404, Conflict: 409, StorageError: 503}

Id: TypeAlias = Annotated[str, StringConstraints(pattern=r"^[0-9A-Za-z_-]{1,64}$")]
Timestamp: TypeAlias = Annotated[
    AwareDatetime, Field(ge=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(2201, 1, 1, tzinfo=UTC))
]


class Strict(BaseModel):
    """A misspelt field is refused, where it would otherwise silently take its default."""

    model_config = ConfigDict(extra="forbid")


class Paging(Strict):
    limit: int = Field(default=100, ge=1, le=1000)

    def page(self, found: list[T], cursor: Callable[[T], C]) -> tuple[list[T], C | None]:
        """With its `next`. `found` has one more than the limit, unless it is the last page."""
        page = found[: self.limit]
        return page, cursor(page[-1]) if len(found) > self.limit else None


class Renaming(Strict):
    name: str


@dataclass(frozen=True)
class ApiContext:
    server: Server
    sessions: EnrolmentSessions
    read_faces: FaceReader
    library: Library
    closing: threading.Event = field(default_factory=threading.Event)

    @property
    def gallery(self) -> Gallery:
        return self.server.gallery


async def _context(request: Request) -> ApiContext:
    context: ApiContext = request.app.state.context
    return context


async def _actor(request: Request) -> Actor:
    actor: Actor = request.state.actor
    return actor


Context: TypeAlias = Annotated[ApiContext, Depends(_context)]
Acting: TypeAlias = Annotated[Actor, Depends(_actor)]
"""The request's token, as `Authentication` verified it."""
