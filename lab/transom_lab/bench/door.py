"""A door with a lock, against a real server: how long from the badge to the grant?"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from math import inf

import numpy as np

from transom_agent.frame import Frame
from transom_lab.bench.cast import FPS, SEED
from transom_lab.bench.figure import BenchFigure
from transom_lab.simulator.door import NOBODY, Answer, SimulatedAgent
from transom_protocol.cards import card_for_panel
from transom_protocol.errors import TransomError
from transom_protocol.keys import Contact, KeyPair
from transom_protocol.progress import Progress
from transom_server.operations.actor import Actor
from transom_server.operations.badges import issue_badge
from transom_server.operations.cameras import pair_camera
from transom_server.operations.commands import unlock
from transom_server.operations.doors import allow, configure_door
from transom_server.storage.errors import Conflict
from transom_server.storage.gallery import Gallery

DOOR = "locked door"
BADGES_EACH = 3
BEFORE_A_BADGE_S = (0.3, 0.9)
"""By then the person has been named, and the agent sends only a few crops a second: the slowest case."""
BETWEEN_PEOPLE_S = 1.1
REOPENS_WITHIN_S = 60


def badge_to_grant(
    what: str,
    prompt_s: float,
    standing: Mapping[str, Sequence[Frame]],
    gallery: Gallery,
    server: Contact,
    progress: Progress,
    is_over: Callable[[], bool] = lambda: False,
) -> Iterator[BenchFigure]:
    """Each of these people stands at the door and presents their badges in turn, until the test `is_over`.

    The time runs from the reader's handing over the card to the agent's opening the lock.
    """
    rng, names = np.random.default_rng(SEED), list(standing)
    badges = [[f"{1 + badge}:{number}" for badge in range(BADGES_EACH)] for number in range(len(names))]
    keys = _set_up(gallery, dict(zip(names, badges, strict=True)))
    answers, unlocks_s = list[Answer](), list[float]()
    with SimulatedAgent(server, keys, FPS) as door:
        for person in progress(range(len(names)), "Presenting badges"):
            time.sleep(BETWEEN_PEOPLE_S)
            door.in_view = standing[names[person]]
            for card in filter(None, map(card_for_panel, badges[person])):
                time.sleep(rng.uniform(*BEFORE_A_BADGE_S))
                answers += [] if is_over() else [door.present(card)]
            door.in_view = NOBODY
            unlocks_s += [] if is_over() else [_unlock_s(gallery)]

    opened = sum(answer.opened for answer in answers)
    prompt = sum(answer.opened and answer.after_s <= prompt_s for answer in answers)
    yield BenchFigure(f"{what}: granted, of {len(answers)}", opened, "")
    if waits_s := [answer.after_s for answer in answers]:
        yield BenchFigure(f"  granted within {prompt_s} s of the badge", 100 * prompt / len(answers), "%")
        for name, share in (("median", 0.5), ("95th percentile", 0.95)):
            wait_s = float(np.quantile(waits_s, share, method="inverted_cdf"))
            yield BenchFigure(f"  badge to grant, {name}", wait_s, "s")
    if unlocks_s and (unlock_s := float(np.median(unlocks_s))) < inf:
        yield BenchFigure("  a command to unlock, until the agent is told, median", unlock_s, "s")


def badges_during(
    jobs: Mapping[str, Callable[[], object]],
    standing: Sequence[Frame],
    name: str,
    gallery: Gallery,
    server: Contact,
    progress: Progress,
) -> Iterator[BenchFigure]:
    """One person stands at the door, and presents valid badges while each job runs."""
    numbers = [f"1:{badge}" for badge in range(BADGES_EACH)]  # An agent ignores a repeated card.
    rng, keys = np.random.default_rng(SEED), _set_up(gallery, {name: numbers})
    cards = cycle(filter(None, map(card_for_panel, numbers)))
    with SimulatedAgent(server, keys, FPS) as door, ThreadPoolExecutor(1) as pool:
        door.in_view = standing
        door.present(next(cards))  # It waits until the agent is connected.
        for what in progress(list(jobs), "Presenting badges during bulk work"):
            job, answers, began_s = pool.submit(jobs[what]), [], time.monotonic()
            while not job.done():
                time.sleep(rng.uniform(*BEFORE_A_BADGE_S))
                answers.append(door.present(next(cards)))
            job.result()
            refused = sum(not answer.opened for answer in answers)
            yield BenchFigure(f"Bulk work: {what}", time.monotonic() - began_s, "s")
            yield BenchFigure(f"  valid badges late or refused meanwhile, of {len(answers)}", refused, "")
            yield BenchFigure(
                "  badge to answer, the slowest", max(answer.after_s for answer in answers), "s"
            )


def reopening(
    standing: Sequence[Frame],
    name: str,
    gallery: Gallery,
    servers: Sequence[Contact],
    kill: Callable[[], None],
) -> Iterator[BenchFigure]:
    """The door's server, which is the first, is killed. Someone then tries badges until one opens it."""
    numbers = [f"1:{badge}" for badge in range(BADGES_EACH)]
    keys, cards = _set_up(gallery, {name: numbers}), cycle(filter(None, map(card_for_panel, numbers)))
    with SimulatedAgent(servers[0], keys, FPS, others=servers[1:]) as door:
        door.in_view = standing
        door.present(next(cards))  # It waits until the agent is connected.
        kill()
        killed_s = time.monotonic()
        while not door.present(next(cards)).opened:
            if time.monotonic() - killed_s > REOPENS_WITHIN_S:
                raise TransomError("the simulated door did not open again after its server was killed")
            time.sleep(BEFORE_A_BADGE_S[0] / 3)
        yield BenchFigure(
            "One of two servers killed: until its door opens again", time.monotonic() - killed_s, "s"
        )


def roster_of(people: int, kind: str, facility: int) -> str:
    rows = (f"{kind} {n},{kind}-{n},{kind} team {n // 50},{facility}:{n}\n" for n in range(people))
    return f"name,id,groups,badges\n{''.join(rows)}"


def _unlock_s(gallery: Gallery) -> float:
    door_id, began_s = gallery.doors.named(DOOR).id, time.monotonic()
    try:
        unlock(Actor(gallery), door_id)
    except Conflict:
        return inf
    return time.monotonic() - began_s


def _set_up(gallery: Gallery, badges: Mapping[str, Sequence[str]]) -> KeyPair:
    """A door with no cooldown, at which each of these people may pass."""
    actor, keys = Actor(gallery), KeyPair.generate()
    door = configure_door(actor, pair_camera(actor, DOOR, keys.public.hex()).door.id, cooldown_s=0)
    for name, numbers in badges.items():
        allow(actor, door.id, "person", [person_id := gallery.people.named(name).id])
        for number in numbers:
            issue_badge(actor, person_id, number)
    return keys
