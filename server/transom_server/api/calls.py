"""The one route behind `transom.connect`. It runs the library's own methods, as the token."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, Response

from transom_protocol.errors import TransomError
from transom_server.api.authentication import CALLS, PRIVATE, READERS
from transom_server.api.context import STATUS_OF, Acting, Context

MAX_CALL_BYTES = 64 * 2**20

router = APIRouter(prefix=CALLS.removeprefix(PRIVATE), tags=["python"])


@router.post("/{name}", dependencies=READERS, max_body_size=MAX_CALL_BYTES)
async def call_library(name: str, request: Request, context: Context, actor: Acting) -> Response:
    """For the Python library of the same release. Each operation checks the token's role itself."""
    try:
        answer = await run_in_threadpool(context.library, actor, name, await request.body())
    except TransomError as error:
        problem = {"detail": str(error), "errors": [kind.__name__ for kind in type(error).mro()]}
        return JSONResponse(problem, STATUS_OF.get(type(error), 422))
    return Response(answer, media_type="application/json")
