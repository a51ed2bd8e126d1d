"""What setup is told by its options, and what it asks."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path

import typer

from transom.cli.terminal import err
from transom_protocol.errors import UsageError


@dataclass(frozen=True)
class Wishes:
    source: str | None = None
    turn: int | None = None
    relay_pin: int | None = None
    active_high: bool | None = None
    reader: str | None = None
    server: str | None = None
    door: str | None = None
    name: str | None = None
    consent: str | None = None
    badge: str | None = None
    face_alone: bool = False


@dataclass(frozen=True)
class Dialogue:
    """With no one to ask, each answer is the one that does least."""

    is_heard: bool
    overwrites: bool = False

    def ask(self, question: str, among: Collection[str] = (), default: str = "") -> str:
        while self.is_heard:
            answer: str = typer.prompt(question, default, show_default=bool(default), err=True).strip()
            if not among or answer.lower() in among:
                return answer.lower() if among else answer
            err.print(f"Answer one of: {', '.join(filter(None, among))}")
        return default

    def agrees(self, question: str) -> bool:
        return self.is_heard and typer.confirm(question, err=True)

    def may_replace(self, what: object, change: str) -> bool:
        if not (self.overwrites or self.is_heard):
            raise UsageError(
                f"{what} would change, so nothing was done; pass --overwrite for this:\n{change}"
            )
        return self.overwrites or self.agrees(f"{change}\nChange {what} in this way?")

    def to_write(self, files: Mapping[Path, str]) -> dict[Path, str]:
        """Those that are new, and those that differ and may be replaced."""

        def is_wanted(path: Path, text: str) -> bool:
            if not path.exists():
                return True
            old = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
            lines = [*unified_diff(old, text.splitlines(), n=0, lineterm="")][2:]
            change = "\n".join(f"  {_hidden(line)}" for line in lines if not line.startswith("@@"))
            return bool(lines) and self.may_replace(path, change)

        return {path: text for path, text in files.items() if is_wanted(path, text)}


def _hidden(line: str) -> str:
    """A reader's key must not reach a log."""
    before, key, _ = line.partition("key")
    return f"{before}key …" if key and "=" in line else line
