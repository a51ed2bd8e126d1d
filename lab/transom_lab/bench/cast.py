"""The simulated people, frames and galleries that every benchmark works on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Self

import numpy as np

from transom_agent.frame import Frame
from transom_agent.lookout import Lookout
from transom_agent.settings import AgentSettings
from transom_lab.simulator import props
from transom_lab.simulator.head_model import HeadModel
from transom_lab.simulator.mesh import ellipsoid
from transom_lab.simulator.person import Person
from transom_lab.simulator.sensors import KINECT_V1
from transom_lab.simulator.shots import capture
from transom_lab.simulator.walks import enrolment, film, walk_up
from transom_protocol.codec import decode_crop
from transom_protocol.messages import Mode, Sighting
from transom_server.evidence.methods import SHAPE
from transom_server.experts.interface import Expert
from transom_server.gate.admission import admit
from transom_server.gate.face import Face
from transom_server.storage.looks import NewLook
from transom_server.storage.progress import Progress

PEOPLE = 10
STRANGERS = 2
SEED = 7
DOORWAY = (
    props.wall(2600),
    *(ellipsoid((x, 0, 1400), (60, 2000, 80), props.PAPER, roundness=0.1) for x in (-620, 620)),
)
"""A door frame within range, and the corridor behind it."""


@dataclass(frozen=True)
class Visitor:
    sitting: list[Face]
    """Empty for a stranger."""
    walk: list[bytes]
    """Encoded crops, 30 a second."""


@dataclass(frozen=True)
class Cast:
    visitors: list[Visitor]
    walk: list[Frame]
    """One walk-up, as whole frames of a Kinect v1."""
    empty: list[Frame]

    @classmethod
    def simulate(cls, model: HeadModel, progress: Progress) -> Self:
        rng = np.random.default_rng(SEED)
        visitors = []
        for number in progress(range(PEOPLE), "Simulating"):
            person = Person.draw(model, rng)
            sitting = film(
                person.dress(rng), enrolment(rng) if number >= STRANGERS else [], KINECT_V1, rng, reach_mm=170
            )
            walk = film(person.dress(rng), walk_up(rng), KINECT_V1, rng, reach_mm=170)
            visitors.append(Visitor(faces_in(sitting), crops_in(walk)))
        whole = film(person.dress(rng), walk_up(rng), KINECT_V1, rng, scenery=DOORWAY)
        empty = [capture(DOORWAY, KINECT_V1, rng, time_s=number / 30) for number in range(60)]
        return cls(visitors, list(whole), empty)

    def gallery(self, experts: Sequence[Expert], people: int) -> Iterator[NewLook]:
        """The enrolled visitors, then copies of them with faces of their own, as far as shape can tell."""
        looks = [NewLook.of(visitor.sitting, experts) for visitor in self.visitors if visitor.sitting]
        yield from looks
        rng, shape = np.random.default_rng(SEED), (SHAPE.name, SHAPE.version)
        for look in islice(cycle(looks), people - len(looks)):
            template = np.array(look.templates[shape])
            template[0] = template[1] * rng.normal(0, np.sqrt(1 + 1 / template[1]))
            yield NewLook(look.name, look.crops[:1], look.templates | {shape: template})


def crops_in(frames: Iterable[Frame]) -> list[bytes]:
    lookout = Lookout(AgentSettings(), Mode.LIVE, lambda _: False)
    return [
        message.crop for frame in frames for message in lookout.see(frame) if isinstance(message, Sighting)
    ]


def faces_in(frames: Iterable[Frame]) -> list[Face]:
    return [face for crop in crops_in(frames) if isinstance(face := admit(decode_crop(crop)), Face)]
