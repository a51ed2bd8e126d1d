"""A door with a lock, against a real server: how long from the badge to the grant?"""

import time
from collections.abc import Iterator, Sequence

import numpy as np

from transom_lab.bench.cast import FPS, SEED
from transom_lab.bench.figure import BenchFigure
from transom_lab.population import Population
from transom_lab.simulator.door import NOBODY, Answer, SimulatedDoor
from transom_protocol.keys import Contact, KeyPair
from transom_protocol.progress import Progress
from transom_server.access.badges import card_with_number
from transom_server.storage.gallery import Gallery

DOOR = "locked door"
BADGES_EACH = 3
BEFORE_A_BADGE_S = (0.3, 0.9)
"""By then the person has been named, and the agent sends only a few crops a second: the slowest case."""
BETWEEN_PEOPLE_S = 1.1


def badge_to_grant(
    population: Population, names: Sequence[str], gallery: Gallery, server: Contact, progress: Progress
) -> Iterator[BenchFigure]:
    """`names` are the first of the cast. Each stands at the door and presents their badges in turn.

    The time runs from the reader's handing over the card to the agent's opening the lock.
    """
    rng, keys = np.random.default_rng(SEED), KeyPair.generate()
    gallery.cameras.pair(DOOR, keys.public.hex())
    gallery.cameras.configure(DOOR, cooldown_s=0)
    badges = [[f"{badge}:{number}" for badge in range(BADGES_EACH)] for number in range(len(names))]
    for name, numbers in zip(names, badges, strict=True):
        gallery.cameras.allow(DOOR, [person_id := gallery.people.named(name).id])
        for number in numbers:
            gallery.badges.issue(person_id, number)

    answers: list[Answer] = []
    with SimulatedDoor(server, keys, FPS) as door:
        for person in progress(range(len(names)), "Presenting badges"):
            frames = population.standing(person)
            time.sleep(BETWEEN_PEOPLE_S)
            door.in_view = frames
            for card in filter(None, map(card_with_number, badges[person])):
                time.sleep(rng.uniform(*BEFORE_A_BADGE_S))
                answers.append(door.present(card))
            door.in_view = NOBODY

    opened = sum(answer.opened for answer in answers)
    yield BenchFigure(f"Badge with the face in view: granted, of {len(answers)}", opened, "")
    for what, share in (("median", 0.5), ("95th percentile", 0.95)):
        waits_s = [answer.after_s for answer in answers]
        yield BenchFigure(
            f"  badge to grant, {what}", float(np.quantile(waits_s, share, method="inverted_cdf")), "s"
        )
