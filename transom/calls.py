"""How a call to a site's method travels to a server and back: as JSON, read by the method's own type hints.

Every public method travels whole, unless it is marked `in_caller`. So each is written once, and the server
runs it as the token's `Actor`. Of frames, only the crops of heads travel.
"""

import base64
import inspect
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import is_dataclass
from datetime import date, datetime
from functools import cache
from itertools import islice
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, TypeAlias, TypeVar, get_args, get_type_hints

import numpy as np
from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError, create_model

from transom_protocol.codec import decode_crop, encode_crop
from transom_protocol.errors import InputError, UsageError
from transom_server.recognition.gate.face import Face, Refusal

F = TypeVar("F", bound=Callable[..., Any])

Heads: TypeAlias = Iterable[Face | Refusal]
"""The gate's answers. A server is sent each face's crop, and passes it through its own gate."""

MAX_HEADS = 1000
TAGGED: dict[str, Callable[[str], object]] = {
    "$bytes": base64.b64decode,
    "$datetime": datetime.fromisoformat,
    "$date": date.fromisoformat,
}


def in_caller(method: F) -> F:
    """For a public method that uses the caller's files, frames or functions."""
    vars(method)["travels"] = False
    return method


def on_server(method: F) -> F:
    """For the private method that does the rest of its work."""
    vars(method)["travels"] = True
    return method


def travelling(part: object) -> list[str]:
    """The names of those of its methods that run on the server."""
    methods = inspect.getmembers(type(part), inspect.isfunction)
    return [name for name, method in methods if getattr(method, "travels", not name.startswith("_"))]


class Call:
    """The arguments and the result of one method, as they travel."""

    def __init__(self, method: Callable[..., Any]) -> None:
        hints = get_type_hints(method)
        self._signature = inspect.Signature([*inspect.signature(method).parameters.values()][1:])
        parameters = self._signature.parameters.values()
        fields: dict[str, Any] = {one.name: _field(one, hints[one.name]) for one in parameters}
        self._arguments = create_model(method.__name__, __config__=ConfigDict(extra="forbid"), **fields)
        as_json = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants")
        self._result: TypeAdapter[Any] = TypeAdapter(_tuple_of(hints["return"]), config=as_json)

    def request(self, *args: object, **kwargs: object) -> bytes:
        return json.dumps(self._signature.bind(*args, **kwargs).arguments, default=_plain).encode()

    def answer(self, method: Callable[..., Any], request: bytes) -> bytes:
        try:
            given = self._arguments.model_validate(json.loads(request, object_hook=_untagged))
        except ValidationError as error:
            first = error.errors()[0]
            raise UsageError(f"{first['loc'][0] if first['loc'] else 'arguments'}: {first['msg']}") from None
        except (ValueError, TypeError, RecursionError):
            raise UsageError("the arguments are not JSON as transom.connect sends it") from None
        bound = self._signature.bind_partial()
        bound.arguments.update({name: getattr(given, name) for name in given.model_fields_set})
        bound.apply_defaults()
        return self._result.dump_json((method(*bound.args, **bound.kwargs),))

    def result(self, answer: bytes) -> Any:
        return self._result.validate_json(answer)[0]


call_of = cache(Call)


def _field(parameter: inspect.Parameter, hint: Any) -> tuple[Any, Any]:
    if _holds_a_path(hint):
        raise UsageError(f"`{parameter.name}` is a path, and a server opens no file for a caller")
    if hint == Heads:
        hint = Annotated[list[bytes | Refusal], Field(max_length=MAX_HEADS), AfterValidator(_gated)]
    elif hint == Iterable[str]:  # One name is not its letters.
        hint = str | list[str]
    if parameter.kind is parameter.VAR_POSITIONAL:
        return _tuple_of(hint, ...), ()
    return hint, ... if parameter.default is parameter.empty else None


def _tuple_of(*hints: object) -> Any:
    return GenericAlias(tuple, hints)


def _holds_a_path(hint: object) -> bool:
    return hint is Path or any(map(_holds_a_path, get_args(hint)))


def _gated(heads: list[bytes | Refusal]) -> Iterator[Face | Refusal]:
    """Only as they are asked for, which is after the token's role has been checked."""
    from transom_server.recognition.gate.admission import admit

    return (admit(decode_crop(one)) if isinstance(one, bytes) else one for one in heads)


def _plain(value: object) -> object:
    match value:
        case Face():
            from transom_agent.picture_windows import without_background

            return encode_crop(without_background(value.crop))
        case bytes():
            return {"$bytes": base64.b64encode(value).decode()}
        case date():
            return {"$datetime" if isinstance(value, datetime) else "$date": value.isoformat()}
        case np.generic():
            return value.item()
        case Mapping():
            return dict(value)
        case Iterator():
            if len(items := [*islice(value, MAX_HEADS + 1)]) > MAX_HEADS:
                raise InputError(f"a server takes {MAX_HEADS} frames at once; a few seconds are enough")
            return items
        case Iterable():
            return [*value]
    if is_dataclass(value):
        return vars(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent to a server")


def _untagged(fields: dict[str, Any]) -> object:
    tag = next(iter(fields), "")
    return TAGGED[tag](fields[tag]) if len(fields) == 1 and tag in TAGGED else fields
