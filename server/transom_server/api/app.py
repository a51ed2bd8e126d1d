"""Puts the routes, authentication and the console together."""

from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from transom_protocol.errors import TransomError
from transom_server.api import (
    calls,
    cameras,
    control,
    enrolments,
    invitations,
    people,
    tokens,
    uploads,
    visits,
)
from transom_server.api.access import audit, badges, calendar, doors, groups, roster
from transom_server.api.authentication import HEALTH, PRIVATE, Authentication, admin_by_default, bearer
from transom_server.api.context import STATUS_OF, ApiContext, Context
from transom_server.enrolment.likeness import Objection
from transom_server.ingest.connections import CappedListener
from transom_server.pipeline.stranger_rates import StrangerRate
from transom_server.storage.audit import Action
from transom_server.storage.tokens import Role

CONSOLE = Path(__file__).parents[1] / "console"
MAX_BODY_BYTES = 64 * 1024

probes = APIRouter(tags=["server"])
about = APIRouter(tags=["server"])


class Problem(BaseModel):
    detail: str = Field(description="One line that names the cause.")
    objection: enrolments.ObjectionDetail | None = Field(default=None, description="Where a face is refused.")


class About(BaseModel):
    version: str
    method: str
    contact: str = Field(description="What `transom pair` takes, on a camera's host.")
    visit_days: float = Field(description="How long visits are kept; 0 if they are not.")
    out_of_reach: str = Field(description="What an erasure cannot remove.")
    erasures: int = Field(
        description="How many people were ever erased. When it changes, drop the names that you hold."
    )
    suspended: int = Field(description="How many people are: by an admin, by a roster or by an expiry.")
    expired: int = Field(description="How many of those have a consent that has expired.")
    misnamed: int = Field(description="How many of the visits kept are marked as wrongly named.")
    token: str = Field(description="The name of the token in use.")
    role: Role
    door_ids: tuple[str, ...] = Field(description="The doors of an operator's token.")


class ServerHealth(BaseModel):
    cameras: dict[str, dict[str, float]] = Field(description="By name, each paired camera's gauges.")
    experts: dict[str, tuple[str, ...]] = Field(description="By camera, those at work in its last visits.")
    strangers: dict[str, StrangerRate]
    overloaded: bool = Field(description="Whether many live crops come late to a worker.")
    destinations: dict[str, dict[str, float]] = Field(description="Those of the broker and of each webhook.")


@probes.get("/healthz")
async def alive() -> str:
    """Answers from the start, while the server is still warming up."""
    return "alive"


@probes.get("/readyz", responses={503: {"model": Problem}})
async def ready(context: Context) -> str:
    if not context.server.is_ready:
        raise HTTPException(503, "starting, stopping, or out of touch with the database")
    return "ready"


@probes.get(HEALTH, dependencies=[Depends(bearer)])
async def report_health(context: Context) -> ServerHealth:
    """How the cameras and the deliveries are doing, by the names of their metrics."""
    statuses, workers = context.server.cameras.statuses(), context.server.outputs.workers
    return ServerHealth(
        cameras={each.camera: each.gauges() for each in statuses},
        experts={each.camera: each.experts for each in statuses if each.experts},
        strangers={each.camera: context.server.stranger_rates.of(each.camera) for each in statuses},
        overloaded=context.server.overload.is_overloaded,
        destinations={
            f"{each.destination.key} at {each.destination.host}": each.gauges() for each in workers
        },
    )


@about.get("/server")
def describe_server(request: Request, context: Context) -> About:
    return About(
        version=request.app.version,
        method=context.server.method.name,
        contact=str(context.server.public_contact),
        visit_days=context.server.settings.privacy.visit_days,
        out_of_reach=context.gallery.out_of_reach,
        erasures=context.gallery.audit.count(Action.ERASED, Action.EXPIRED),
        suspended=context.gallery.people.count_suspended(),
        expired=context.gallery.people.count_expired(),
        misnamed=context.gallery.visits.count_misnamed(),
        token=request.state.token.name,
        role=request.state.token.role,
        door_ids=request.state.token.door_ids,
    )


def build_app(context: ApiContext, listener: CappedListener) -> FastAPI:
    app = FastAPI(
        title="Transom",
        version=version("transom"),
        docs_url=None,  # Both pages of documentation load their scripts from a CDN.
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={TransomError: _refused, RequestValidationError: _malformed},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.context = context
    app.add_middleware(Authentication, context=context, listener=listener)
    app.include_router(probes)
    access = (part.router for part in (doors, roster, groups, badges, calendar, audit))
    rest = (
        part.router
        for part in (people, uploads, enrolments, invitations, cameras, control, visits, tokens, calls)
    )
    for router in (about, *access, *rest):
        app.include_router(
            router,
            prefix=PRIVATE,
            max_body_size=MAX_BODY_BYTES,
            dependencies=[Depends(bearer), Depends(admin_by_default), Depends(ready)],
            responses={"4XX": {"model": Problem, "description": "Refused"}},
        )
    app.frontend("/", directory=CONSOLE, fallback=None)
    return app


async def _refused(_: Request, error: TransomError) -> JSONResponse:
    objection = enrolments.ObjectionDetail.of(error) if isinstance(error, Objection) else None
    problem = Problem(detail=str(error), objection=objection)
    return JSONResponse(problem.model_dump(exclude_defaults=True), STATUS_OF.get(type(error), 422))


async def _malformed(_: Request, error: RequestValidationError) -> JSONResponse:
    causes = (
        f"{'.'.join(map(str, problem['loc']))!r}: {problem['msg'].removeprefix('Value error, ')}"
        for problem in error.errors()
    )
    return JSONResponse({"detail": "; ".join(causes)}, 422)
