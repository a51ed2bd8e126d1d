"""The simulated people, frames and galleries that every benchmark works on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from itertools import chain, cycle, islice
from math import inf
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple
from zlib import crc32

import numpy as np
from msgspec import msgpack

from transom_agent.frame import Frame
from transom_lab.population import Population
from transom_lab.simulator import props
from transom_lab.simulator.head_model import HeadModel
from transom_lab.simulator.mesh import ellipsoid
from transom_lab.simulator.person import Person
from transom_lab.simulator.sensors import KINECT_V1
from transom_lab.simulator.shots import capture
from transom_lab.simulator.walks import film, walk_up
from transom_protocol.codec import decode_crop, encode_crop
from transom_protocol.pose import HeadPose
from transom_protocol.progress import Progress
from transom_server.cores import on_every_core
from transom_server.recognition.evidence.methods import DEFAULT_METHOD, SHAPE, method_named
from transom_server.recognition.evidence.recogniser import Recogniser
from transom_server.recognition.evidence.visit import Visit
from transom_server.recognition.experts.interface import Template
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.gate.face import Face
from transom_server.storage.looks import DEFAULT_LOOK, NewLook, edition_of, look_of

SEED = 7
FPS = 30
STRANGER_EVERY = 5
FIRST_STRANGER = 1_000_000
ROOMS, THINGS_IN_A_ROOM = 8, 12
DOORWAY = (
    props.wall(2600),
    *(ellipsoid((x, 0, 1400), (60, 2000, 80), props.PAPER, roundness=0.1) for x in (-620, 620)),
)
"""A door frame within range, and the corridor behind it."""


@dataclass(frozen=True)
class Visitor:
    name: str | None
    """None for a stranger."""
    walk: list[bytes]
    """Encoded crops, at `FPS`."""


class Unloaded(NamedTuple):
    """A visit if every frame is judged, and that takes no time."""

    usable_s: float
    """From its start to the first face that passes the gate."""
    wait_s: float
    """From then to the name."""


@dataclass(frozen=True)
class Cast:
    """All before a Kinect v1, which sees less of a distant face than a Kinect v2 does.

    Each part is simulated when it is first needed. Crops and templates are kept in the `cache` folder.
    """

    model: HeadModel
    people: int
    walkers: int
    cache: Path
    progress: Progress

    @cached_property
    def enrolled(self) -> dict[str, NewLook]:
        looks = on_every_core(self.look, range(self.people), "Simulating enrolments", self.progress)
        return {name_of(number): look for number, look in enumerate(looks)}

    @cached_property
    def visitors(self) -> list[Visitor]:
        return list(on_every_core(self.visitor, range(self.walkers), "Simulating visits", self.progress))

    @property
    def population(self) -> Population:
        return Population(self.model, SEED, FPS, [(KINECT_V1, KINECT_V1)])

    def look(self, number: int) -> NewLook:
        def sit() -> list[bytes]:
            return [encode_crop(face.crop) for face in self.population.sitting(number)]

        def describe() -> list[bytes]:
            faces = [face for face in map(admit, crops) if isinstance(face, Face)]
            return [_packed(template) for template in NewLook.of(faces, experts).templates.values()]

        experts = method_named(DEFAULT_METHOD).experts
        editions = [*map(edition_of, experts)]
        crops = [*map(decode_crop, self._kept(f"sitting-{number}", sit))]
        packed = self._kept(f"templates-{number}-{crc32(repr(editions).encode()):08x}", describe)
        return NewLook(DEFAULT_LOOK, crops, dict(zip(editions, map(_unpacked, packed), strict=True)))

    def visitor(self, number: int) -> Visitor:
        is_stranger = number % STRANGER_EVERY == 0
        person = number + FIRST_STRANGER if is_stranger else number % self.people
        walk = self._kept(f"walk-{person}", lambda: self.population.walk(person))
        return Visitor(None if is_stranger else name_of(person), walk)

    @cached_property
    def unloaded(self) -> list[Unloaded]:
        """For each of the visitors."""
        recogniser = self.recogniser(self.people)

        def judge(visitor: Visitor) -> Unloaded:
            visit, usable_s = Visit(), inf
            for number, crop in enumerate(visitor.walk):
                admitted, time_s = admit(decode_crop(crop)), number / FPS
                usable_s = min(usable_s, time_s) if isinstance(admitted, Face) else usable_s
                visit.observe(admitted, time_s, recogniser)
                if visit.person or (usable_s < inf and not visitor.name):
                    break
            is_named = visitor.name and visit.person == visitor.name
            return Unloaded(usable_s if usable_s < inf else 0, time_s - usable_s if is_named else inf)

        return list(on_every_core(judge, self.visitors, "Judging visits with no load", self.progress))

    def walk_through_doorway(self) -> list[Frame]:
        """One walk-up, as whole frames."""
        rng = np.random.default_rng(SEED)
        figure = Person.draw(self.model, rng).dress(rng)
        return list(film(figure, walk_up(rng, FPS), KINECT_V1, rng, scenery=DOORWAY))

    def gallery(self, people: int) -> Iterator[NewLook]:
        """The enrolled, then copies of them with faces of their own."""
        rng = np.random.default_rng(SEED)
        others = (with_another_face(look, rng) for look in cycle(self.enrolled.values()))
        return islice(chain(self.enrolled.values(), others), people)

    def recogniser(self, people: int) -> Recogniser:
        looks = [look_of(name_of(number), look.templates) for number, look in enumerate(self.gallery(people))]
        return Recogniser(method_named(DEFAULT_METHOD), looks)

    def _kept(self, name: str, make: Callable[[], list[bytes]]) -> list[bytes]:
        file = self.cache / f"{name}.msgpack"
        if not file.exists():
            with NamedTemporaryFile(dir=self.cache, delete=False) as unfinished:
                unfinished.write(msgpack.encode(make()))
            Path(unfinished.name).replace(file)
        return msgpack.decode(file.read_bytes(), type=list[bytes])


def empty_doorway() -> list[Frame]:
    rng = np.random.default_rng(SEED)
    return [capture(DOORWAY, KINECT_V1, rng, time_s=number / FPS) for number in range(2 * FPS)]


def cluttered_rooms() -> list[Frame]:
    """Boxes, cushions, bottles and balls behind the door frame, from 1.5 to 2.5 m away."""
    rng = np.random.default_rng(SEED)

    def room() -> Frame:
        places = rng.uniform((-1000, -200, 1700), (1000, 800, 2500), (THINGS_IN_A_ROOM, 3)).tolist()
        things = [props.clutter(rng).moved(HeadPose((x, y, z)).T_camera_face) for x, y, z in places]
        return capture([*DOORWAY, *things], KINECT_V1, rng)

    return [room() for _ in range(ROOMS)]


def with_another_face(look: NewLook, rng: np.random.Generator) -> NewLook:
    """As far as shape can tell."""
    template = np.array(look.templates[shape := edition_of(SHAPE)])
    template[:, 3] = template[:, 0] * rng.standard_normal(len(template))
    return NewLook(look.name, look.crops, look.templates | {shape: template})


def name_of(number: int) -> str:
    return f"sim-{number}"


def _packed(template: Template | None) -> bytes:
    file = BytesIO()
    if template is not None:
        np.save(file, template)
    return file.getvalue()


def _unpacked(data: bytes) -> Template | None:
    return np.load(BytesIO(data)) if data else None
