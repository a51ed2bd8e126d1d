"""The enrolled people, as recognition sees them."""

from collections.abc import Mapping
from dataclasses import dataclass

from transom_server.experts.interface import Template


@dataclass(frozen=True, eq=False)
class Look:
    """One appearance of one person: with glasses, say."""

    person: str
    """The person's opaque id."""
    templates: Mapping[str, Template]
    """Pooled, by expert's name. An expert that could use none of the look's frames is absent."""
