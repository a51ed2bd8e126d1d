"""`transom people`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import transom
from transom.cli.doors import At, print_standings, warn_of_groups
from transom.cli.options import (
    CONSENT_HELP,
    DEFAULT_DATA,
    NAME_HELP,
    Data,
    Expires,
    FirstDay,
    Json,
    LastDay,
    Names,
    has_sub_command,
    open_site,
)
from transom.cli.terminal import err, local_day, out, print_json, print_list, print_table
from transom_protocol.errors import InputError

if TYPE_CHECKING:
    from transom_server.storage.gallery import Gallery
    from transom_server.storage.people import EnrolledPerson

commands = typer.Typer()
people = typer.Typer()
commands.add_typer(people, name="people")

Name = Annotated[str, typer.Argument(help=NAME_HELP)]
ConsentText = Annotated[str, typer.Option("--consent", metavar="TEXT", help=CONSENT_HELP)]
ExternalId = Annotated[str | None, typer.Option("--id", help="Theirs in another system, such as HR's.")]
AUDIT_LINE = "{:19}  {:20}  {:24}  {:24}  {:24}  {}"
"""Of fixed widths, since the audit is printed as it is read."""
BADGE_ONLY_HELP = "Their badge is enough, with no face."


@people.callback(invoke_without_command=True)
def list_people(
    context: typer.Context,
    needs_enrolling: Annotated[
        bool, typer.Option("--needs-enrolling", help="Only those with neither a face nor a badge-only pass.")
    ] = False,
    as_json: Json = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """List who is enrolled; or add, change, suspend, export, allow at a door, or show the audit."""
    if has_sub_command(context):
        return
    with open_site(data) as site:
        everyone = [person for person in site.people() if person.needs_enrolling or not needs_enrolling]
    states = "suspended", "has_expired", "needs_enrolling"
    print_list(
        as_json,
        (vars(person) | {key: getattr(person, key) for key in states} for person in everyone),
        ("Name", "Looks (frames)", "Expires", "Id", "External id", "Groups", "Consent", "Access"),
        map(_row, everyone),
        if_none="No one needs enrolling."
        if needs_enrolling
        else "No one is enrolled. See `transom enroll --help`.",
    )
    for person in everyone:
        if person.consent and person.expires_soon:
            state = "is suspended since" if person.consent.has_expired else "will be suspended on"
            day = local_day(person.consent.expires_at)
            err.print(f"warning: {person.name} {state} {day}; see `transom people renew --help`")


@people.command()
def add(
    name: str,
    external_id: ExternalId = None,
    badge_only: Annotated[bool, typer.Option("--badge-only", help=BADGE_ONLY_HELP)] = False,
    first_day: FirstDay = None,
    last_day: LastDay = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Add someone with no face: to enrol later, or for a badge-only pass."""
    with transom.open(data) as site:
        person = site.access.add_person(
            name, external_id=external_id, badge_only=badge_only, first_day=first_day, last_day=last_day
        )
    out.print(f"Added {person.name}.")


@people.command("set")
def amend(
    name: Name,
    external_id: ExternalId = None,
    badge_only: Annotated[bool | None, typer.Option(help=BADGE_ONLY_HELP)] = None,
    home_assistant: Annotated[
        bool | None, typer.Option(help="They want a sensor of their own there.")
    ] = None,
    first_day: FirstDay = None,
    last_day: LastDay = None,
    pass_first_day: FirstDay = None,
    pass_last_day: LastDay = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Change someone's external id, days, badge-only pass or opt-in to Home Assistant."""
    with open_site(data) as site:
        person = site.access.amend_person(
            name,
            external_id=external_id,
            badge_only=badge_only,
            home_assistant=home_assistant,
            first_day=first_day,
            last_day=last_day,
            pass_first_day=pass_first_day,
            pass_last_day=pass_last_day,
        )
    answers = ("yes" if choice else "no" for choice in (person.badge_only, person.home_assistant))
    print_table(
        ("Name", "External id", "Badge only", "Home Assistant", "Days", "Days of the pass"),
        [(person.name, person.external_id or "", *answers, str(person.days), str(person.pass_days))],
    )


@people.command()
def suspend(
    name: Name, reason: Annotated[str, typer.Option(metavar="TEXT")], data: Data = DEFAULT_DATA
) -> None:
    """Shut someone out of every door. They keep their rules and badges, and their name in the log."""
    with open_site(data) as site:
        out.print(f"Suspended {site.access.suspend(name, reason).name}.")


@people.command()
def resume(name: Name, data: Data = DEFAULT_DATA) -> None:
    """End a suspension."""
    with open_site(data) as site:
        person = site.access.resume(name)
    state = "stays suspended until their consent is renewed" if person.has_expired else "is not suspended"
    out.print(f"{person.name} {state}.")


@people.command("remove-access")
def remove_access(name: Name, data: Data = DEFAULT_DATA) -> None:
    """Take away someone's rules, groups, badges and pass, and suspend them."""
    with open_site(data) as site:
        name = site.access.remove_all(name).name
    out.print(f"{name} has no rule, group, badge, PIN or pass, and is suspended.")


@people.command()
def doors(name: Name, at: At = None, as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """List each door where someone has a rule, and whether they may pass."""
    with open_site(data) as site:
        print_standings(site.access.of_person(name, at), as_json)


@people.command()
def rename(name: Name, new_name: str, data: Data = DEFAULT_DATA) -> None:
    """Change someone's name. Their id, looks and visits stay."""
    with open_site(data) as site:
        out.print(f"Renamed {name} to {site.rename(name, new_name).name}.")


@people.command()
def renew(name: Name, consent: ConsentText, expires: Expires = None, data: Data = DEFAULT_DATA) -> None:
    """Record a new consent, with a new expiry. Someone whose consent had expired is recognised again."""
    with open_site(data) as site:
        person = site.renew(name, consent=consent, expires=expires)
    assert person.consent
    out.print(f"{person.name} is enrolled until {local_day(person.consent.expires_at)}.")


@people.command("delete-look")
def delete_look(name: Name, look: str, data: Data = DEFAULT_DATA) -> None:
    """Delete one of someone's looks for good: any but their only one."""
    with open_site(data) as site:
        out.print(f"Deleted the {look} look of {site.delete_look(name, look).name}.")


@people.command()
def merge(
    name: Name,
    into: Annotated[str, typer.Option(metavar="NAME", help="The record that stays.")],
    data: Data = DEFAULT_DATA,
) -> None:
    """Make one record of two with the same face: looks, visits, badges, groups and rules."""
    with open_site(data) as site:
        out.print(f"Merged {name} into {site.merge(name, into=into).name}.")


@people.command()
def export(
    name: Name, file: Annotated[Path, typer.Argument(help="A new ZIP file.")], data: Data = DEFAULT_DATA
) -> None:
    """Write all that is stored about someone, to give to them."""
    with open_site(data) as site:
        person = site.export(name, file)
    out.print(f"Wrote the data of {person.name} to {file}.")


@people.command()
def allow(door: str, names: Names = None, as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """Put people on a door's list, and show the list. With no list, no one is allowed."""
    with open_site(data) as site:
        if names:
            site.allow(door, *names)
        _print_allowed(site.gallery, door, as_json)


@people.command()
def disallow(door: str, names: list[str], as_json: Json = False, data: Data = DEFAULT_DATA) -> None:
    """Take people off a door's list."""
    with open_site(data) as site:
        site.disallow(door, *names)
        warn_of_groups(site, door, names)
        _print_allowed(site.gallery, door, as_json)


@people.command()
def audit(
    with_names: Annotated[bool, typer.Option("--names", help="Show what each id is called today.")] = False,
    about: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Only this person, group or door, or this token's doing."),
    ] = None,
    as_json: Json = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Show enrolments, erasures, who gained or lost access and the like, by opaque id."""
    with open_site(data) as site:
        zone, ids = site.gallery.calendar.time_zone(), _ids_called(site.gallery, about) if about else []
        if not as_json:
            print(AUDIT_LINE.format("Time", "Action", "Subject", "Target", "By token", "Changes"))
        for entries in site.gallery.audit.from_oldest(ids):
            name_of = site.gallery.audit.names(entries) if with_names else {}
            for entry in entries:
                links = entry.subject, entry.target, entry.actor
                if as_json:
                    names = {each: name_of[each] for each in links if each in name_of}
                    print_json(vars(entry) | ({"names": names} if with_names else {}))
                else:
                    shown = (name_of.get(each, each) if each else "" for each in links)
                    at = f"{entry.at.astimezone(zone):%Y-%m-%d %H:%M:%S}"
                    changes = (f"{key}: {one.old!r} -> {one.new!r}" for key, one in entry.changes.items())
                    print(AUDIT_LINE.format(at, entry.action, *shown, "; ".join(changes)).rstrip())


def _ids_called(gallery: "Gallery", name: str) -> list[str]:
    found = gallery.people.find(name), gallery.groups.find(name), gallery.doors.find(name)
    if ids := [one.id for one in (*found, *gallery.tokens.called(name)) if one]:
        return ids
    raise InputError(f"no person, group, door or token is called {name!r}")


def _print_allowed(gallery: "Gallery", name: str, as_json: bool) -> None:
    door = gallery.doors.named(name)
    allowed = [
        rule.name
        for rule in gallery.rules.at(door.id)
        if rule.kind == "person" and not (rule.hours or rule.days)
    ]
    err.print(f"Allowed at {door.name}:" + ("" if allowed else " no one"))
    for person in allowed:
        if as_json:
            print_json({"person": person})
        else:
            out.print(person)


def _row(person: "EnrolledPerson") -> tuple[str, ...]:
    looks = [f"{look.name} ({look.frames})" for look in person.looks]
    looks += ["badge only"] * person.badge_only + ["needs enrolling"] * person.needs_enrolling
    expires, consent = (local_day(given.expires_at), given.text) if (given := person.consent) else ("", "")
    groups = ", ".join(person.groups)
    access = f"suspended: {person.suspension}" if person.suspension else str(person.days)
    return (
        person.name,
        ", ".join(looks),
        expires,
        person.id,
        person.external_id or "",
        groups,
        consent,
        access,
    )
