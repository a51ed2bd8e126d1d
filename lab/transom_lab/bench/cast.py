"""The simulated people, frames and galleries that every benchmark works on."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, cycle, islice
from typing import Self

import numpy as np

from transom_agent.frame import Frame
from transom_lab.population import Population
from transom_lab.simulator import props
from transom_lab.simulator.head_model import HeadModel
from transom_lab.simulator.mesh import ellipsoid
from transom_lab.simulator.person import Person
from transom_lab.simulator.sensors import KINECT_V1
from transom_lab.simulator.shots import capture
from transom_lab.simulator.walks import film, walk_up
from transom_protocol.progress import Progress
from transom_server.cores import on_every_core
from transom_server.evidence.methods import DEFAULT_METHOD, SHAPE, method_named
from transom_server.storage.looks import NewLook, edition_of

SEED = 7
FPS = 30
STRANGER_EVERY = 5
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


@dataclass(frozen=True)
class Cast:
    """All before a Kinect v1, which sees less of a distant face than a Kinect v2 does."""

    enrolled: dict[str, NewLook]
    visitors: list[Visitor]
    walk: list[Frame]
    """One walk-up, as whole frames."""
    empty: list[Frame]

    @classmethod
    def simulate(cls, model: HeadModel, people: int, visits: int, progress: Progress) -> Self:
        population, experts = (
            Population(model, SEED, FPS, [(KINECT_V1, KINECT_V1)]),
            method_named(DEFAULT_METHOD).experts,
        )

        def enrol(number: int) -> tuple[str, NewLook]:
            return _name(number), NewLook.of(population.sitting(number), experts)

        def visitor(visit: int) -> Visitor:
            if visit % STRANGER_EVERY == 0:
                return Visitor(None, population.walk(people + visit))
            return Visitor(_name(visit % people), population.walk(visit % people))

        rng = np.random.default_rng(SEED)
        figure = Person.draw(model, rng).dress(rng)
        return cls(
            dict(on_every_core(enrol, range(people), "Simulating enrolments", progress)),
            list(on_every_core(visitor, range(visits), "Simulating visits", progress)),
            list(film(figure, walk_up(rng, FPS), KINECT_V1, rng, scenery=DOORWAY)),
            [capture(DOORWAY, KINECT_V1, rng, time_s=number / FPS) for number in range(2 * FPS)],
        )

    def gallery(self, people: int) -> Iterator[NewLook]:
        """The enrolled, then copies of them with faces of their own, as far as shape can tell."""
        rng, shape = np.random.default_rng(SEED), edition_of(SHAPE)

        def another(look: NewLook) -> NewLook:
            template = np.array(look.templates[shape])
            template[0] = template[1] * rng.standard_normal(template.shape[1])
            return NewLook(look.name, look.crops, look.templates | {shape: template})

        return islice(chain(self.enrolled.values(), map(another, cycle(self.enrolled.values()))), people)


def _name(number: int) -> str:
    return f"sim-{number}"
