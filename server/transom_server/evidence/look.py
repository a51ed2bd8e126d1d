"""The enrolled people, as recognition sees them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from transom_server.experts.interface import Expert, Template, pooled
from transom_server.gate.face import Face


@dataclass(frozen=True, eq=False)
class Look:
    """One appearance of one person: with glasses, say."""

    person: str
    """The person's opaque id."""
    templates: Mapping[str, Template]
    """Pooled, by expert's name. An expert that could use none of the look's frames is absent."""

    @classmethod
    def of(cls, person: str, faces: Sequence[Face], experts: Sequence[Expert]) -> Self:
        found = {expert.name: pooled(expert, map(expert.describe, faces)) for expert in experts}
        return cls(person, {name: template for name, template in found.items() if template is not None})
