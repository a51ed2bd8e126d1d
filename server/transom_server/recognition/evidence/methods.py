"""The methods that `--method` names: which experts take part, and in what role."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from transom_protocol.crop import Channel
from transom_protocol.errors import UsageError
from transom_server.recognition.experts.colour_model import ColourModel
from transom_server.recognition.experts.ensemble import EXPERTS, SINGLE
from transom_server.recognition.experts.interface import Expert
from transom_server.recognition.experts.regions import RegionExperts
from transom_server.recognition.experts.rgbd.alignment import RoiAlignment
from transom_server.recognition.experts.rgbd.feature_pair import FEATURES, NONE, FeaturePair
from transom_server.recognition.experts.shape import ShapeExpert
from transom_server.recognition.experts.supporter import Supporter
from transom_server.recognition.experts.texture import TextureExpert

DEFAULT_METHOD = "fused"

SHAPE = ShapeExpert()
REGIONS = RegionExperts()
TEXTURE = TextureExpert(Channel.COLOUR)
INFRARED_TEXTURE = TextureExpert(Channel.INFRARED)


@dataclass(frozen=True)
class Method:
    """The shape expert is part of every method: it makes the shortlist, and no one is named against it."""

    name: str
    supporters: tuple[Supporter, ...] = ()
    """Their evidence is added to shape's, on its shortlist."""
    ranker: Expert | None = None
    """A published method, which alone ranks the candidates. Its scores cannot tell a stranger, so its
    first choice is named only if the shape expert would name that person too."""

    @property
    def experts(self) -> tuple[Expert, ...]:
        return (SHAPE, *self.supporters, *([self.ranker] if self.ranker else []))


def method_named(name: str, model_folder: Path | None = None) -> Method:
    """With a `model_folder`, `fused` also has the learned model for colour and infrared."""
    match name:
        case "fused":
            models = picture_models(model_folder) if model_folder else ()
            return Method(name, (REGIONS, TEXTURE, INFRARED_TEXTURE, *models))
        case "shape":
            return Method(name)
        case "single":
            return Method(name, ranker=SINGLE)
        case "experts":
            return Method(name, ranker=EXPERTS)
        case "single:index":
            return Method(name, ranker=replace(SINGLE, approximate=True))
        case "experts:index":
            return Method(name, ranker=replace(EXPERTS, approximate=True))
    return Method(name, ranker=_feature_pair(name))


@cache
def picture_models(folder: Path) -> tuple[ColourModel, ...]:
    from transom_server.recognition.pictures.network import load_network  # Slow to import.

    network = load_network(folder)
    return tuple(ColourModel(channel, network) for channel in Channel)


def _feature_pair(name: str) -> FeaturePair:
    """From COLOUR+DEPTH, or COLOUR+DEPTH:ALIGNMENT."""
    features, forced, alignment = name.partition(":")
    colour, _, depth = features.partition("+")
    if colour not in FEATURES or depth not in FEATURES or colour == depth == NONE:
        raise UsageError(
            f"there is no method {name!r}; choose fused, shape, single or experts, "
            f"or COLOUR+DEPTH, such as hog+lda, from {', '.join(FEATURES)}"
        )
    if forced and alignment not in list(RoiAlignment):
        raise UsageError(f"there is no alignment {alignment!r}; choose from {', '.join(RoiAlignment)}")
    return FeaturePair(colour, depth, RoiAlignment(alignment) if forced else None)
