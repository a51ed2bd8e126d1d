"""Makes one record of two that are the same person."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Table, select, update

from transom_protocol import names
from transom_server.operations.actor import Actor
from transom_server.operations.erasure import erase_all
from transom_server.operations.groups import add_members
from transom_server.operations.invitations import remove_advance_consent
from transom_server.operations.people import amend_person, record_consents
from transom_server.storage.audit import Action
from transom_server.storage.consent import Consent
from transom_server.storage.errors import Conflict
from transom_server.storage.looks import next_version, unused_look_name
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.restrictions import Restricted
from transom_server.storage.schema import (
    badges,
    looks,
    outbox,
    people,
    person_rules,
    stored_columns,
    templates,
    visits,
)


def merge_records(actor: Actor, kept: EnrolledPerson, other: EnrolledPerson) -> EnrolledPerson:
    """`kept` gains all that `other` has, whose emptied record is then erased. The longer consent holds."""
    gallery = actor.gallery
    with actor.changing(looks=True):
        if [gallery.people.get(one.id) for one in (kept, other)] != [kept, other]:
            raise Conflict("one of them was changed from elsewhere in the meantime: try again")
        _check_limits(kept, other)
        _move_all(actor, kept, other)
        actor.note(Action.MERGED, other.id, kept.id)
    gallery.withdrawals.file.add_merges({other.id: kept.id})
    erase_all(actor, [other.id], Action.ERASED)
    return gallery.people.get(kept.id)


def add_consent(
    actor: Actor, person: EnrolledPerson, consent: Consent, earlier: Sequence[Consent] = ()
) -> None:
    """One given under another name. It holds if it outlasts their own, and both stay on record."""
    standing = max(person.consent or consent, consent, key=lambda one: one.expires_at)
    others = filter(None, {*person.earlier_consents, person.consent, *earlier, consent} - {standing})
    record_consents(actor, person.id, [*sorted(others, key=lambda one: one.given_at), standing])
    if standing != person.consent:
        actor.note(Action.CONSENT_RENEWED, person.id)


def repeat_merges(actor: Actor, successors: Mapping[str, str]) -> list[str]:
    """For rows from before those merges. Returns the records that it emptied, for the caller to erase.

    Where the kept record is not among the rows, the merged one goes on under its id.
    """
    gallery, emptied = actor.gallery, []
    with actor.changing(looks=True):
        expired = gallery.audit.subjects(Action.EXPIRED)
        for other_id, kept_id in sorted(successors.items()):
            for other in gallery.people.where(people.c.id == other_id):
                if not gallery.people.where(people.c.id == kept_id):
                    if kept_id in expired:
                        continue
                    _add_namesake(actor, other, kept_id)
                _move_all(actor, gallery.people.get(kept_id), other)
                emptied.append(other_id)
    return emptied


def _check_limits(kept: EnrolledPerson, other: EnrolledPerson) -> None:
    """A merge may neither lift what shuts one of the records out, nor lay that on the other."""
    for one in (kept, other):
        if one.suspended:
            cure = "renew their consent" if one.has_expired else "resume their access"
            raise Conflict(f"{names.quoted(one.name)} is suspended: {cure} first, or erase that record")
    if kept.days & other.days != kept.days:
        raise Conflict(
            f"{names.quoted(other.name)} may pass only {other.days}: give both the same days first"
        )


def _add_namesake(actor: Actor, other: EnrolledPerson, person_id: str) -> None:
    """An empty record, which takes the name over."""
    actor.update(people, other.id, {"name_digest": other.id})
    own = {"name_digest": names.digest(other.name), "external_id": None, "external_digest": None}
    _copy(actor, people, "id", other.id, id=person_id, consent="", learning=None, **own)


def _move_all(actor: Actor, kept: EnrolledPerson, other: EnrolledPerson) -> None:
    _move_looks(actor, kept, other)
    _move_access(actor, kept, other)
    for table in (visits, outbox):
        for link in table.c["person_id", "badge_holder_id"]:
            actor.gallery.database.write(update(table).where(link == other.id), {link.name: kept.id})
    if other.consent:
        add_consent(actor, kept, other.consent, other.earlier_consents)
    if other.consent and not kept.consent:  # As at their first enrolment.
        remove_advance_consent(actor, kept.id)
        amend_person(actor, kept.id, badge_only=False)
    if other.external_id and not kept.external_id:
        amend_person(actor, other.id, external_id="")
        amend_person(actor, kept.id, external_id=other.external_id)


def _move_looks(actor: Actor, kept: EnrolledPerson, other: EnrolledPerson) -> None:
    """Under new ids, since a stored look never changes. What was learned is deleted."""
    taken = [look.name for look in kept.looks]
    for look in (look for look in other.looks if not look.learned):
        taken.append(name := unused_look_name(look.name, taken))
        look_id = next_version(look.id)
        _copy(actor, looks, "id", look.id, id=look_id, person_id=kept.id, name=name)
        _copy(actor, templates, "look_id", look.id, look_id=look_id)
    actor.delete(looks, looks.c.person_id == other.id)


def _move_access(actor: Actor, kept: EnrolledPerson, other: EnrolledPerson) -> None:
    """At a door where both have a rule, that of `kept` stays. So does their PIN."""
    database = actor.gallery.database
    own, theirs = (
        {one.door_id for one in actor.gallery.rules.of_person(who.id) if one.kind == "person"}
        for who in (kept, other)
    )
    gained = person_rules.c.person_id == other.id, person_rules.c.door_id.in_(theirs - own)
    database.write(update(person_rules).where(*gained).values(person_id=kept.id))
    for door_id in theirs - own:
        actor.note(Action.ACCESS_GAINED, kept.id, door_id)
    for door_id in theirs & own:
        actor.restrict(Restricted.RULE, [other.id], door_id)
    actor.restrict(Restricted.PASS, [other.id] * other.badge_only)
    if kept.has_pin:
        actor.restrict(Restricted.PIN, [other.id] * other.has_pin)
    elif hashed := database.value(select(people.c.pin_hash).where(people.c.id == other.id)):
        actor.update(people, kept.id, {"pin_hash": hashed})
        actor.note(Action.PIN_SET, kept.id)
    for group in other.groups:
        add_members(actor, actor.gallery.groups.named(group).id, [kept.id])
    actor.note_each(Action.BADGE_ISSUED, [badge.id for badge in actor.gallery.badges.all(other.id)], kept.id)
    database.write(update(badges).where(badges.c.person_id == other.id).values(person_id=kept.id))


def _copy(actor: Actor, table: Table, key: str, value: str, /, **changes: str | None) -> None:
    query = select(*stored_columns(table)).where(table.c[key] == value)
    actor.insert(table, *(row._asdict() | changes for row in actor.gallery.database.rows(query)))
