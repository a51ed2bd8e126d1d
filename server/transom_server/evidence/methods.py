"""The methods that `--method` names: which experts take part, and in what role."""

from dataclasses import dataclass

from transom_protocol.errors import UsageError
from transom_server.experts.ensemble import EXPERTS, SINGLE
from transom_server.experts.interface import Expert
from transom_server.experts.regions import RegionExperts
from transom_server.experts.shape import ShapeExpert

DEFAULT_METHOD = "fused"

SHAPE = ShapeExpert()
REGIONS = RegionExperts()


@dataclass(frozen=True)
class Method:
    """The shape expert is part of every method: it makes the shortlist, and no one is named against it."""

    name: str
    supporters: tuple[Expert, ...] = ()
    """Their scores are log-likelihood ratios, and are added to the shape expert's on its shortlist."""
    ranker: Expert | None = None
    """A published method, which alone ranks the candidates. Its scores cannot tell a stranger, so its
    first choice is named only if the shape expert would name that person too."""

    @property
    def experts(self) -> tuple[Expert, ...]:
        return (SHAPE, *self.supporters, *([self.ranker] if self.ranker else []))


def method_named(name: str) -> Method:
    match name:
        case "fused":
            return Method(name, supporters=(REGIONS,))
        case "shape":
            return Method(name)
        case "single":
            return Method(name, ranker=SINGLE)
        case "experts":
            return Method(name, ranker=EXPERTS)
    raise UsageError(f"there is no method {name!r}; choose fused, shape, single or experts")
