"""Someone's record: their name, their external id, their pass and their consent."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, select

from transom_protocol import names
from transom_protocol.door.policy import Days
from transom_protocol.names import quoted
from transom_server.operations.actor import Actor
from transom_server.operations.calendar import as_interval, day_columns, day_values
from transom_server.operations.invitations import withdraw_advance_consent
from transom_server.operations.learning import withdraw_learning
from transom_server.storage.audit import Action
from transom_server.storage.consent import Consent
from transom_server.storage.errors import Conflict
from transom_server.storage.people import EnrolledPerson
from transom_server.storage.restrictions import Restricted
from transom_server.storage.schema import NEVER, earlier_consents, new_id, now, people, suspensions
from transom_server.storage.tokens import Role


def add_person(
    actor: Actor,
    name: str,
    *,
    external_id: str | None = None,
    badge_only: bool | None = None,
    days: Days | None = None,
    pass_days: Days | None = None,
) -> EnrolledPerson:
    """With no face: to be enrolled later under this name, or to pass with a badge alone."""
    actor = actor.cleared_as(Role.ADMIN if badge_only else Role.ENROLLER)
    with actor.changing():
        person = insert_person(actor, name)
        actor.note(Action.ADDED, person.id)
        person = _amend(actor, person, external_id=external_id, badge_only=badge_only)
        return _set_days(actor, person, days, pass_days)


def amend_person(
    actor: Actor,
    person_id: str,
    *,
    name: str | None = None,
    external_id: str | None = None,
    badge_only: bool | None = None,
    home_assistant: bool | None = None,
    days: Days | None = None,
    pass_days: Days | None = None,
) -> EnrolledPerson:
    """Change what is given, all or nothing. An empty external id removes it."""
    with actor.changing():
        person = _amend(
            actor, actor.gallery.people.get(person_id), name, external_id, badge_only, home_assistant
        )
        return _set_days(actor, person, days, pass_days)


def renew_consent(actor: Actor, person_id: str, consent: Consent) -> EnrolledPerson:
    return _replace_consent(actor.cleared_as(Role.ENROLLER), person_id, consent, Action.CONSENT_RENEWED)


def withdraw_consent(actor: Actor, person_id: str, how: str) -> EnrolledPerson:
    """As an expiry would: they are no longer recognised, and are erased after the grace."""
    if actor.gallery.invitations.find(person_id):
        return withdraw_advance_consent(actor, person_id)
    ended = replace(Consent.given(f"withdrawn: {how}"), expires_at=now())
    with actor.changing(looks=True):
        _replace_consent(actor, person_id, ended, Action.CONSENT_WITHDRAWN)
        withdraw_learning(actor, person_id)
        return actor.gallery.people.get(person_id)


def insert_person(actor: Actor, name: str) -> EnrolledPerson:
    """An empty record. The caller audits why."""
    person = EnrolledPerson(new_id(), names.clean(name), None, now(), (), (), None, (), False, False)
    with actor.changing():
        row = {
            "id": person.id,
            "enrolled_at": person.enrolled_at,
            **_free_name(actor, person.name, person.id),
        }
        actor.insert(people, row | Consent("", NEVER).as_columns())
    return person


def record_consents(actor: Actor, person_id: str, consents: Sequence[Consent]) -> None:
    """All that they have given, oldest first. The last one holds. Part of a change to `looks`."""
    with actor.changing():
        for table in (earlier_consents, suspensions):
            actor.delete(table, table.c.person_id == person_id)
        for number, earlier in enumerate(consents[:-1]):
            row = {"person_id": person_id, "number": number}
            actor.insert(earlier_consents, row | earlier.as_columns())
        actor.update(people, person_id, consents[-1].as_columns())


def _amend(
    actor: Actor,
    person: EnrolledPerson,
    name: str | None = None,
    external_id: str | None = None,
    badge_only: bool | None = None,
    home_assistant: bool | None = None,
) -> EnrolledPerson:
    changes: dict[Action, dict[str, Any]] = {}
    if name is not None and names.clean(name) != person.name:
        changes[Action.RENAMED] = _free_name(actor, names.clean(name), person.id)
    if external_id is not None:
        external_id = names.clean(external_id, "external id") if external_id.strip() else None
        if external_id != person.external_id:
            digest = external_id and names.digest(external_id)
            if digest and (holder := _other_with(actor, people.c.external_digest == digest, person.id)):
                raise Conflict(f"{holder} has the external id {quoted(str(external_id))} already")
            changes[Action.EXTERNAL_ID_CHANGED] = {"external_id": external_id, "external_digest": digest}
    if badge_only not in (None, person.badge_only):
        changes[Action.BADGE_ONLY_GIVEN if badge_only else Action.BADGE_ONLY_ENDED] = {
            "badge_only": badge_only
        }
    if home_assistant not in (None, person.home_assistant):
        action = Action.HOME_ASSISTANT_ON if home_assistant else Action.HOME_ASSISTANT_OFF
        changes[action] = {"home_assistant": home_assistant}
    with actor.changing():
        for action, columns in changes.items():
            actor.update(people, person.id, columns)
            new = {key: value for key, value in columns.items() if hasattr(person, key)}
            old = {key: getattr(person, key) for key in new}
            if any(isinstance(value, str) for value in old.values()):  # A first id is in their record.
                actor.note_personal(action, person.id, old=old, new=new)
            else:
                actor.note(action, person.id)
            person = replace(person, **new)
        if Action.BADGE_ONLY_ENDED in changes:
            actor.restrict(Restricted.PASS, [person.id])
    return person


def _set_days(
    actor: Actor, person: EnrolledPerson, days: Days | None, pass_days: Days | None
) -> EnrolledPerson:
    days, pass_days = (
        person.days if days is None else days,
        person.pass_days if pass_days is None else pass_days,
    )
    for new, old, prefix, action, kind in (
        (days, person.days, "", Action.DAYS_CHANGED, Restricted.DAYS),
        (pass_days, person.pass_days, "pass_", Action.PASS_DAYS_CHANGED, Restricted.PASS_DAYS),
    ):
        if new != old:
            with actor.changing():
                columns = day_columns(actor.gallery, new, prefix)
                actor.update(people, person.id, columns)
                actor.note(action, person.id, old=day_values(old, prefix), new=columns)
                actor.restrict(kind, [person.id] if new else [], value=as_interval(new))
    return replace(person, days=days, pass_days=pass_days)


def _replace_consent(actor: Actor, person_id: str, consent: Consent, action: Action) -> EnrolledPerson:
    with actor.changing(looks=True):
        before = actor.gallery.people.get(person_id)
        if not before.consent:
            raise Conflict(f"{quoted(before.name)} has no face enrolled, and so no consent")
        record_consents(actor, person_id, [*before.earlier_consents, before.consent, consent])
        old, new = ({"expires_at": one.expires_at} for one in (before.consent, consent))
        actor.note(action, person_id, old=old, new=new)
        if consent.expires_at < before.consent.expires_at:
            actor.restrict(Restricted.CONSENT, [person_id], value=consent.expires_at.isoformat())
        return actor.gallery.people.get(person_id)


def _free_name(actor: Actor, name: str, person_id: str) -> dict[str, object]:
    if _other_with(actor, people.c.name_digest == (digest := names.digest(name)), person_id):
        raise Conflict(f"someone called {quoted(name)} is enrolled already")
    return {"name": name, "name_digest": digest}


def _other_with(actor: Actor, same: ColumnElement[bool], person_id: str) -> str | None:
    name: str | None = actor.gallery.database.value(
        select(people.c.name).where(same, people.c.id != person_id)
    )
    return name
