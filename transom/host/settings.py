"""Settings come from one TOML file, then the environment, then options. Each outranks the one before."""

import json
import os
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError

from transom_protocol.errors import UsageError

if TYPE_CHECKING:
    from transom_agent.settings import AgentSettings
    from transom_server.settings import ServerSettings
    from transom_server.storage.gallery import Gallery

Settings = TypeVar("Settings", bound=BaseModel)


def agent_settings(data: Path | None, file: Path | None = None, **options: object) -> "AgentSettings":
    from transom_agent.settings import AgentSettings

    return _load(AgentSettings, "agent", data, file, options)


def server_settings(data: Path, file: Path | None = None, **options: object) -> "ServerSettings":
    from transom_server.settings import ServerSettings

    return _load(ServerSettings, "server", data, file, options)


def open_gallery(data: Path, *, create: bool = False) -> "Gallery":
    """The gallery that `transom serve` would use with this data folder.

    Only what adds something may `create` it, so that a mistyped folder is not taken for an empty gallery.
    """
    from transom_server.storage.gallery import Gallery

    return Gallery.open(data, server_settings(data).database_url, create=create)


def _load(
    model: type[Settings], role: str, data: Path | None, file: Path | None, options: dict[str, object]
) -> Settings:
    prefix = f"TRANSOM_{role.upper()}_"
    variables = {name: text for name, text in os.environ.items() if name.startswith(prefix) and text}
    named = variables.pop(f"{prefix}CONFIG", None)
    path = Path(file or named or Path(data or "", f"{role}.toml"))
    values = read_toml(path) if file or named or (data and os.path.lexists(path)) else {}
    origins: dict[tuple[str, ...], str] = {}
    for name, text in variables.items():
        keys = tuple(name.removeprefix(prefix).lower().split("__"))
        _set(values, keys, _from_text(text))
        origins[keys] = name
    for key, value in options.items():
        if value is not None:
            values[key], origins[key,] = value, f"--{key.replace('_', '-')}"
    return checked(model, values, path, origins)


def checked(
    model: type[Settings],
    values: dict[str, Any],
    path: Path,
    origins: Mapping[tuple[str, ...], str] | None = None,
) -> Settings:
    """A problem is blamed on the variable or the option that set the value, or else on the file."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            at = tuple(map(str, problem["loc"]))
            origin = next((name for keys, name in (origins or {}).items() if _overlap(keys, at)), path)
            cause = "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
            problems.append(f"{origin}: {'.'.join(at)!r}: {cause.removeprefix('Value error, ')}")
        raise UsageError("; ".join(problems)) from None  # The cause would quote passwords.


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: TOML must be saved as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from error


def _from_text(text: str) -> object:
    """Lists are written in JSON. Numbers and switches are left to the model."""
    with suppress(ValueError):
        if text.startswith("["):
            return json.loads(text)
    return text


def _set(values: dict[str, Any], keys: Sequence[str], value: object) -> None:
    for key in keys[:-1]:
        if not isinstance(values.get(key), dict):
            values[key] = {}
        values = values[key]
    values[keys[-1]] = value


def _overlap(one: Sequence[str], other: Sequence[str]) -> bool:
    return all(mine == theirs for mine, theirs in zip(one, other, strict=False))
