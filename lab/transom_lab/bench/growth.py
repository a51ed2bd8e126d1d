"""What a site's everyday work costs at its usual size and at ten times that."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
from sqlalchemy import Connection, Table, insert, select, true

from transom_lab.bench.cast import with_another_face
from transom_lab.bench.figure import BenchFigure
from transom_protocol import names
from transom_protocol.door.state import DoorEventKind
from transom_protocol.errors import UsageError
from transom_protocol.progress import Progress, unreported
from transom_server.events.event import VisitEvent
from transom_server.ingest.cameras import ConnectedCameras
from transom_server.operations.actor import Actor
from transom_server.operations.backup import back_up
from transom_server.operations.enrolment import EnrolmentRequest, enrol
from transom_server.operations.erasure import erase_person
from transom_server.operations.housekeeping import keep_house
from transom_server.operations.looks import add_first_look
from transom_server.operations.suspension import suspend
from transom_server.recognition.evidence.decision import Outcome
from transom_server.recognition.evidence.methods import DEFAULT_METHOD, SHAPE, method_named
from transom_server.recognition.evidence.recogniser import DEFAULT_STRANGER_RATE, Recogniser
from transom_server.recognition.evidence.recogniser_cache import RecogniserCache
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.gate.face import Face
from transom_server.settings import PrivacySettings
from transom_server.storage import schema
from transom_server.storage.audit import Action, AuditFilter
from transom_server.storage.consent import Consent
from transom_server.storage.database import batches
from transom_server.storage.gallery import Gallery
from transom_server.storage.looks import DEFAULT_LOOK, NewLook, edition_of
from transom_server.storage.visit_days import visit_days
from transom_server.storage.visits import VisitFilter

T = TypeVar("T")

USUAL_PEOPLE = 1000
RUNS = 9
RARE_VISITS = 100
LOGGED_FOR = timedelta(days=29)


@dataclass(frozen=True)
class _Size:
    """Everyone is on every door's list, holds a badge and is in a group of ten."""

    people: int
    doors: int
    visits: int
    events: int

    @classmethod
    def of(cls, people: int) -> "_Size":
        return cls(people, max(1, people // 100), 100 * people, 3 * people)


def growth(
    look: NewLook,
    people: int = USUAL_PEOPLE,
    database_url: str | None = None,
    progress: Progress = unreported,
    also: Callable[[Gallery, str | None], Iterable[tuple[str, float]]] = lambda *_: (),
) -> Iterator[BenchFigure]:
    """Each figure is the larger site's, with the usual one as its peer. `look` is copied for everyone."""
    times, people = [], max(people, 3 * RUNS)
    for size in progress([_Size.of(people), _Size.of(10 * people)], "Filling two sites"):
        with _site(size, look, database_url) as gallery:
            times.append(dict(_timed(gallery, look)) | dict(also(gallery, database_url)))
    usual, large = times
    for what, value in large.items():
        yield BenchFigure(f"{10 * people:,} people: {what}", value, "ms", f"{people:,} people", usual[what])


def write_other_site(file: Path, look: NewLook, people: int) -> None:
    """The backup of a site of this size, to restore beside another."""
    with _site(_Size.of(people), look, None) as gallery:
        back_up(Actor(gallery), file)


def _timed(gallery: Gallery, look: NewLook) -> Iterator[tuple[str, float]]:
    """A server's own work. The best of several runs by the wall clock, so that a database server's counts."""
    actor, cameras = Actor(gallery), ConnectedCameras(gallery)
    recognisers = RecogniserCache(
        gallery, method_named(DEFAULT_METHOD), DEFAULT_STRANGER_RATE, lambda _: None
    )

    def noticed(_: object = None) -> None:
        cameras.refresh()
        recognisers.refresh()
        gallery.withdrawals.complete_file()

    def decide(run: int) -> None:
        camera = gallery.cameras.first_named("door 0")
        policy = gallery.policies.at(camera.door if camera else None, badge=str(run))
        policy.permission(next(iter(policy.people), None), schema.now())

    def deliver(_: int) -> None:
        if delivery := gallery.outbox.claim("bench", timedelta(minutes=1)):
            gallery.outbox.done(delivery)

    def recogniser() -> Recogniser:
        recognisers.refresh()
        return recognisers.recogniser

    def enrol_twin(run: int) -> None:
        enrol(actor, EnrolmentRequest(DEFAULT_LOOK, f"twin {run}", consent, twin=True), faces, recogniser)

    noticed()
    common = AuditFilter(action=Action.ACCESS_GAINED)
    consent, door = Consent.given("simulated"), gallery.doors.get("door0")
    faces = [face for face in map(admit, look.crops) if isinstance(face, Face)]
    jobs: dict[str, Callable[[int], object]] = {
        "decide on a badge": decide,
        "a door's policy, for its agent": lambda _: gallery.policies.without_faces(door),
        "the same where badges alone open it": lambda _: gallery.policies.whole(door),
        "deliver one event": deliver,
        "a minute's housekeeping": lambda _: keep_house(actor, PrivacySettings()),
        "one person's days": lambda run: [
            *visit_days(gallery.visits, VisitFilter(person_id=id_of(run)), UTC)
        ],
        "a page of one door's audit": lambda _: gallery.audit.page("door0", limit=100),
        "search the audit for an action": lambda _: gallery.audit.page(only=common, limit=100),
        "a page of a rare kind of door event": lambda _: gallery.door_events.page(
            kind=DoorEventKind.FORCED_OPEN
        ),
        "store an enrolment": lambda run: add_first_look(actor, f"new {run}", consent, look),
        "enrol, checked against everyone": enrol_twin,
    }
    for what, job in jobs.items():
        yield what, best_ms(job)
    changes: dict[str, Callable[[int], object]] = {
        "a change of access": lambda run: suspend(actor, id_of(2 * RUNS + run), "bench"),
        "an enrolment, with its new recogniser": lambda run: add_first_look(
            actor, f"newer {run}", consent, look
        ),
        "the erasure of one of the first enrolled": lambda run: erase_person(actor, id_of(2 * RUNS + run)),
    }
    for what, change in changes.items():
        noticed()
        yield f"a server's noticing {what}", min(wall_ms(noticed, change(run)) for run in range(5))


def best_ms(job: Callable[[int], object], runs: int = RUNS) -> float:
    return min(wall_ms(job, run) for run in range(runs))


def wall_ms(job: Callable[[T], object], given: T) -> float:
    start = time.perf_counter()
    job(given)
    return 1000 * (time.perf_counter() - start)


@contextmanager
def borrowed(folder: Path, database_url: str | None) -> Iterator[Gallery]:
    """An empty gallery. A PostgreSQL database is left empty again."""
    with Gallery.open(folder, database_url) as gallery:
        tables = [table for table in schema.metadata.sorted_tables if table is not schema.revision]
        with gallery.database.reading() as connection:
            if any(connection.execute(select(table).limit(1)).first() for table in tables):
                raise UsageError(f"{gallery.database.label}: is in use, and the benchmark needs an empty one")
        try:
            yield gallery
        finally:
            if database_url:
                with gallery.database.writing() as connection:
                    connection.exec_driver_sql(f"TRUNCATE {', '.join(table.name for table in tables)}")


@contextmanager
def _site(size: _Size, look: NewLook, database_url: str | None) -> Iterator[Gallery]:
    with (
        TemporaryDirectory(prefix="transom-bench-") as folder,
        borrowed(Path(folder), database_url) as gallery,
    ):
        with gallery.database.changing() as connection:
            _fill(connection, size, look)
        gallery.database.empty_journal()
        yield gallery


def _fill(connection: Connection, size: _Size, look: NewLook) -> None:
    now, rng = schema.now(), np.random.default_rng(0)

    def add(table: Table, total: int, row: Callable[[int], dict[str, Any]], **same: Any) -> None:
        for numbers in batches(range(total), 10_000):
            connection.execute(insert(table), [same | row(number) for number in numbers])

    def named(kind: str, number: int) -> dict[str, Any]:
        return {"id": id_of(number), "name": (name := f"{kind} {number}"), "name_digest": names.digest(name)}

    def owned(number: int) -> dict[str, Any]:
        return {"id": id_of(number), "person_id": id_of(number)}

    def template(edition: tuple[str, str], number: int) -> dict[str, Any]:
        """A gallery of near twins would raise its own threshold, and turn its people away."""
        if (found := with_another_face(look, rng).templates[edition]) is None:
            return {"look_id": id_of(number)}
        floats = found if edition == edition_of(SHAPE) else found * rng.uniform(0.5, 1.5, found.shape)
        return {"look_id": id_of(number), "width": found.shape[1], "floats": floats.astype("<f4").tobytes()}

    def badge(number: int) -> dict[str, Any]:
        return owned(number) | {"number": str(number), "digest": names.digest(str(number))}

    def entry(number: int) -> dict[str, Any]:
        at, door = now - timedelta(minutes=number), f"door{number % size.doors}"
        return {"id": id_of(number), "at": at, "subject": id_of(number % size.people), "target": door}

    def door(number: int) -> dict[str, Any]:
        return {"name": f"door {number}", "first_name": f"door {number}", "id": f"door{number}"}

    def camera(number: int) -> dict[str, Any]:
        return door(number) | {
            "id": f"camera{number}",
            "door_id": f"door{number}",
            "public_key": id_of(number),
        }

    def visit(number: int) -> dict[str, Any]:
        at = now - LOGGED_FOR * (1 - number / size.visits)
        is_rare = (number + 1) % (size.visits // RARE_VISITS) == 0
        return {
            "id": id_of(number),
            "camera": f"door {number % size.doors}",
            "door_id": f"door{number % size.doors}",
            "started_at": at,
            "decided_at": at,
            "outcome": "spoof" if is_rare else "recognized",
            "person_id": None if is_rare else id_of(number % size.people),
            "allowed": not is_rare,
        }

    def door_event(number: int) -> dict[str, Any]:
        seen = visit(number)
        kind = DoorEventKind.OPENED if seen["allowed"] else DoorEventKind.FORCED_OPEN
        place = {key: seen[key] for key in ("id", "camera", "door_id")}
        return place | {"kind": kind.value, "alert": kind.is_alert, "happened_at": seen["decided_at"]}

    def event(number: int) -> dict[str, Any]:
        at = now - timedelta(seconds=size.events - number)
        told = VisitEvent(
            id=id_of(number), camera="door 0", started_at=at, decided_at=at, outcome=Outcome.RECOGNIZED
        )
        whom = id_of(number % size.people)
        return {"person_id": whom, "happened_at": at, "due_at": at, "event": told.model_dump_json()}

    term = {"enrolled_at": now, "consented_at": now, "expires_at": now + timedelta(days=365)}
    add(schema.people, size.people, partial(named, "person"), consent="simulated", **term)
    add(
        schema.looks,
        size.people,
        owned,
        enrolled_at=now,
        frames=1,
        missing_poses="",
        name="default",
        crops=b"",
    )
    for edition in look.templates:
        add(schema.templates, size.people, partial(template, edition), expert=edition[0], version=edition[1])
    add(schema.badges, size.people, badge, issued_at=now)
    add(schema.groups, size.people // 10 + RUNS, partial(named, "group"))
    add(
        schema.members,
        size.people,
        lambda number: {"person_id": id_of(number), "group_id": id_of(number // 10)},
    )
    add(schema.audit, 10 * size.people, entry, action=Action.ACCESS_GAINED.value)
    add(schema.doors, size.doors, door)
    add(schema.cameras, size.doors, camera, paired_at=now)
    everyone = select(schema.doors.c.id, schema.people.c.id).join(schema.people, true())
    connection.execute(insert(schema.person_rules).from_select(["door_id", "person_id"], everyone))
    add(schema.visits, size.visits, visit, tailgating=False, replayed=False, faces=1, trail="[]")
    add(schema.door_events, size.visits, door_event, late=False)
    add(schema.outbox, size.events, event, destination="bench", attempts=0)
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("ANALYZE")  # As its autovacuum would have.


def id_of(number: int) -> str:
    return f"{number:024x}"
