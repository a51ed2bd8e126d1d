"""What people do at a site, as each interface spells it, for `transom bench --only growth`."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from transom.site import Site
from transom_lab.bench.growth import id_of

PIN = "836190"
DOOR = "door 0"


@dataclass(frozen=True)
class Run:
    """Each run has a person of its own. The table's texts take these fields as `$name`."""

    number: int
    name: str
    id: str
    guest_id: str
    """Once `guest $number` has been added."""
    roster: str
    file: Path
    """It holds the roster."""
    soon: datetime
    past: datetime


@dataclass(frozen=True)
class Operation:
    """Steps are joined by `; `. A request is a method, a path and any body."""

    what: str
    python: Callable[[Site, Run], object]
    command: str
    api: str


OPERATIONS = (
    Operation("list everyone", lambda site, _: site.people(), "people", "GET people"),
    Operation("list the badges", lambda site, _: site.access.badges(), "badges", "GET badges"),
    Operation("list the groups", lambda site, _: site.access.groups(), "groups", "GET groups"),
    Operation("list the doors", lambda site, _: site.access.states(), "doors state", "GET doors"),
    Operation("list the cameras", lambda site, _: site.cameras.all(), "cameras list", "GET cameras"),
    Operation(
        "list a door's rules",
        lambda site, _: site.access.rules(DOOR),
        "doors rules 'door 0'",
        "GET doors/door0/rules",
    ),
    Operation(
        "list who may open a door",
        lambda site, _: site.access.at_door(DOOR),
        "doors who 'door 0'",
        "GET doors/door0/access",
    ),
    Operation(
        "list who is left to enrol",
        lambda site, _: site.access.left_to_enrol(DOOR),
        "doors left-to-enrol 'door 0'",
        "GET doors/door0/left-to-enrol",
    ),
    Operation(
        "list one's doors",
        lambda site, run: site.access.of_person(run.name),
        "people doors '$name'",
        "GET people/$id/access",
    ),
    Operation(
        "check one at a door",
        lambda site, run: site.access.check(DOOR, run.name),
        "doors check 'door 0' '$name'",
        "GET doors/door0/access/$id",
    ),
    Operation(
        "a page of earlier visits",
        lambda site, run: site.visits(until=run.past),
        "visits --until $past --zone UTC --limit 100",
        "GET visits?until=${past}Z",
    ),
    Operation(
        "a page of a rare outcome",
        lambda site, _: site.visits(outcome="spoof"),
        "visits --outcome spoof --limit 100",
        "GET visits?outcome=spoof",
    ),
    Operation(
        "a page of one's visits",
        lambda site, run: site.visits(person=run.name),
        "visits --person '$name' --limit 100",
        "GET visits?person_id=$id",
    ),
    Operation(
        "a page of alerts",
        lambda site, _: site.access.door_events(alerts=True),
        "doors events --alerts",
        "GET door-events?alert=true",
    ),
    Operation(
        "search the audit for one",
        lambda site, run: site.audit(person=run.name),
        "people audit --about '$name' --names",
        "GET audit?naming=$id",
    ),
    Operation(
        "disallow and allow one",
        lambda site, run: [change(DOOR, run.name) for change in (site.disallow, site.allow)],
        "doors disallow 'door 0' '$name'; doors allow 'door 0' '$name'",
        'DELETE doors/door0/rules/person/$id; PUT doors/door0/rules/person/$id {"hours": null}',
    ),
    Operation(
        "join a group",
        lambda site, run: site.access.add_to_group("group 9", run.name),
        "groups add 'group 9' '$name'",
        f"PUT groups/{id_of(9)}/members/$id",
    ),
    Operation(
        "issue a badge",
        lambda site, run: site.access.issue_badge(run.name, f"200:{run.number}"),
        "badges issue '$name' 200:$number",
        'POST badges {"person_id": "$id", "number": "200:$number"}',
    ),
    Operation(
        "set a PIN",
        lambda site, run: site.access.set_pin(run.name, PIN),
        "pins set '$name'",
        f'PUT people/$id/pin {{"pin": "{PIN}"}}',
    ),
    Operation(
        "allow learning, and end it",
        lambda site, run: [site.allow_learning(run.name, consent="form"), site.end_learning(run.name)],
        "learning allow '$name' --consent form; learning end '$name'",
        'PUT people/$id/learning {"consent": "form"}; DELETE people/$id/learning',
    ),
    Operation(
        "suspend and resume",
        lambda site, run: [site.access.suspend(run.name, "bench"), site.access.resume(run.name)],
        "people suspend '$name' --reason bench; people resume '$name'",
        'PUT people/$id/suspension {"reason": "bench"}; DELETE people/$id/suspension',
    ),
    Operation(
        "add a guest",
        lambda site, run: site.access.add_person(f"guest {run.number}"),
        "people add 'guest $number'",
        'POST roster/people {"name": "guest $number"}',
    ),
    Operation(
        "record a consent",
        lambda site, run: site.invitations.record_consent(f"guest {run.number}", consent="form"),
        "invitations consent 'guest $number' --consent form",
        'PUT invitations/$guest_id/consent {"consent": "form"}',
    ),
    Operation(
        "invite one",
        lambda site, run: site.invitations.invite(f"guest {run.number}"),
        "invitations add 'guest $number'",
        'POST invitations {"person_ids": ["$guest_id"]}',
    ),
    Operation(
        "import a roster of nine",
        lambda site, run: site.access.import_roster(run.file),
        "roster '$file'",
        "POST roster $roster",
    ),
    Operation(
        "hold a door open, and end that",
        lambda site, run: [site.access.hold_open(DOOR, run.soon), site.access.end_hold(DOOR)],
        "doors hold 'door 0' --minutes 60; doors end-hold 'door 0'",
        'PUT doors/door0/hold {"until": "${soon}Z"}; DELETE doors/door0/hold',
    ),
    Operation(
        "lock a door down, and lift that",
        lambda site, _: [site.access.lock_down(DOOR), site.access.lift_lockdown(DOOR)],
        "doors lock-down 'door 0'; doors lift-lockdown 'door 0'",
        "PUT doors/door0/lockdown; DELETE doors/door0/lockdown",
    ),
    Operation(
        "lock all down, and lift that",
        lambda site, _: [site.access.lock_down(), site.access.lift_lockdown()],
        "doors lock-down --all; doors lift-lockdown --all",
        "PUT lockdown; DELETE lockdown",
    ),
    Operation(
        "remove one's access",
        lambda site, run: site.access.remove_all(run.name),
        "people remove-access '$name'",
        "DELETE people/$id/access",
    ),
    Operation(
        "rename one",
        lambda site, run: site.rename(run.name, f"leaver {run.number}"),
        "people rename '$name' 'leaver $number'",
        'PATCH people/$id {"name": "leaver $number"}',
    ),
    Operation(
        "erase one",
        lambda site, run: site.forget(f"leaver {run.number}"),
        "forget 'leaver $number'",
        "DELETE people/$id",
    ),
)
PAGES = {
    "people": "people",
    "visits": "visits",
    "events": "events",
    "a door's rules": "access?tab=rules",
    "groups": "access?tab=groups",
    "the roster": "access?tab=roster",
    "one person": f"access?tab=roster&person={id_of(0)}",
    "invitations": "access?tab=invitations",
    "the audit": "access?tab=audit",
    "doors": "doors",
}
"""The console makes a change by the API's request, and then draws its page anew."""
