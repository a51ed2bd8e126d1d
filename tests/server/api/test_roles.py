"""Every role against every route, and against the operations themselves."""

from datetime import timedelta

import pytest

from tests.galleries import add, library
from tests.served import crops, following
from tests.server.api.test_authentication import PUBLIC, statuses
from transom_server.operations import badges, commands, doors, people, pins
from transom_server.operations.actor import Actor
from transom_server.operations.enrolment import EnrolmentRequest, enrol
from transom_server.operations.erasure import erase_person
from transom_server.operations.tokens import create_token
from transom_server.operations.visits import note_presentation
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.gate.face import Admission
from transom_server.storage.consent import Consent
from transom_server.storage.errors import Forbidden
from transom_server.storage.schema import new_id, now
from transom_server.storage.tokens import Role

LEAST_ROLE = {
    Role.READ_ONLY: """
        POST calls/{name},
        GET server, GET health, GET calendar, GET groups, GET groups/{group_id}, GET rules/doors,
        GET roster/people,
        GET people, GET people/{person_id}, GET people/{person_id}/rules, GET people/{person_id}/access,
        GET doors, GET doors/{door_id}, GET doors/{door_id}/rules, GET doors/{door_id}/access,
        GET doors/{door_id}/access/{person_id}, GET cameras, GET cameras/{camera_id},
        GET visits, GET visits/days, GET visits/live, GET visits/{visit_id},
        GET doors/{door_id}/left-to-enrol, GET door-events, GET door-events/live,
    """,
    Role.OPERATOR: """
        GET cameras/live, POST cameras/{camera_id}/attempts, POST doors/{door_id}/unlock,
        PUT doors/{door_id}/hold, DELETE doors/{door_id}/hold, PUT lockdown, DELETE lockdown,
        PUT doors/{door_id}/lockdown, DELETE doors/{door_id}/lockdown,
    """,
    Role.ENROLLER: """
        POST people, POST people/{person_id}/looks, PUT people/{person_id}/consent, POST roster/people,
        GET invitations, POST invitations, DELETE invitations/{person_id},
        PUT invitations/{person_id}/consent, DELETE invitations/{person_id}/consent,
        GET invitations/{person_id}/faces, DELETE invitations/{person_id}/faces,
        POST invitations/{person_id}/approval,
        PUT people/{person_id}/learning, DELETE people/{person_id}/learning,
        POST enrolments, GET enrolments/{enrolment_id}, DELETE enrolments/{enrolment_id},
        POST enrolments/{enrolment_id}/confirm, POST enrolments/{enrolment_id}/finish,
        GET badges, POST badges, POST badges/readings, PATCH badges/{badge_id}, DELETE badges/{badge_id},
        PUT people/{person_id}/pin, DELETE people/{person_id}/pin,
    """,
    Role.ADMIN: """
        PATCH people/{person_id}, DELETE people/{person_id}, GET people/{person_id}/export,
        PUT people/{person_id}/suspension, DELETE people/{person_id}/suspension,
        DELETE people/{person_id}/access, DELETE people/{person_id}/looks/{look_id},
        POST people/{person_id}/merge, POST roster, POST roster/columns,
        POST groups, PATCH groups/{group_id}, DELETE groups/{group_id},
        PUT groups/{group_id}/members/{person_id}, DELETE groups/{group_id}/members/{person_id},
        POST doors, DELETE doors/{door_id}, PUT doors/{door_id}/name, PATCH doors/{door_id}/settings,
        PUT doors/{door_id}/rules/{kind}/{id}, DELETE doors/{door_id}/rules/{kind}/{id},
        PATCH calendar, PUT calendar/closed-days/{day}, DELETE calendar/closed-days/{day},
        POST calendar/holidays,
        POST cameras, DELETE cameras/{camera_id}, PUT cameras/{camera_id}/name, PUT cameras/{camera_id}/door,
        GET visits/export, GET visits/days/export, GET visits/{visit_id}/picture,
        PUT visits/{visit_id}/misnamed, DELETE visits/{visit_id}/misnamed,
        GET tokens, POST tokens, DELETE tokens/{token_id}, GET audit, GET audit/actions,
    """,
}
"""Every route under /api/ must be here, under the role that it needs."""


def routes_of(*roles):
    listed = (route.split() for role in roles for route in LEAST_ROLE[role].split(",")[:-1])
    return PUBLIC | {(method, f"/api/{path}") for method, path in listed}


def token_of(served, role, *cameras):
    return create_token(Actor(served.gallery), new_id(), role, [camera.door.id for camera in cameras])


@pytest.mark.parametrize("role", Role)
def test_each_role_gets_into_its_own_routes_and_no_other(served, role, monkeypatch):
    monkeypatch.setattr(commands, "TAKEN_WITHIN", timedelta())
    camera = served.pair(role)
    client = served.client(token_of(served, role, *[camera] * (role is Role.OPERATOR))[1])
    found = statuses(client, {"door_id": camera.door.id, "camera_id": camera.id})
    assert set(found) == routes_of(*Role), "say in LEAST_ROLE who may use each route"
    expected = routes_of(*Role) if role is Role.ADMIN else routes_of(Role.READ_ONLY, role)
    assert {route for route, status in found.items() if status != 403} == expected


def test_a_read_only_token_changes_nothing(served):
    ids = {"person_id": add(served.gallery, "Ada").id, "camera_id": served.pair("side").id}
    reader = served.reader()
    before = served.gallery.revision(), served.gallery.audit.entries()
    statuses(reader, ids)
    assert (served.gallery.revision(), served.gallery.audit.entries()) == before
    assert [person["name"] for person in reader.get("/api/people").json()] == ["Ada"]


def test_the_operations_refuse_by_themselves_so_that_no_role_raises_its_rights(served):
    gallery, ada, (own, other) = (
        served.gallery,
        add(served.gallery, "Ada"),
        map(served.pair, ("own", "other")),
    )
    operator, enroller = (
        Actor(gallery, token_of(served, *given)[0]) for given in ([Role.OPERATOR, own], [Role.ENROLLER])
    )
    for_admins = (
        lambda actor: create_token(actor, "mine", Role.ADMIN),
        lambda actor: erase_person(actor, ada.id),
        lambda actor: doors.allow(actor, own.door.id, "person", [ada.id]),
        lambda actor: people.add_person(actor, "Bo", badge_only=True),
        lambda actor: people.amend_person(actor, ada.id, badge_only=True),
        lambda actor: enrol(actor, EnrolmentRequest("mine", person_id=ada.id, vouch=True), [], None),
        lambda actor: note_presentation(actor, other.id, "12:1"),
        lambda actor: doors.configure_door(actor, own.door.id, unlock_hours="daily 00:00-24:00"),
        lambda actor: commands.unlock(actor, other.door.id),
        lambda actor: commands.hold_open(actor, other.door.id, now() + timedelta(hours=1)),
        lambda actor: commands.end_hold(actor, other.door.id),
        lambda actor: commands.lock_down(actor, [own.door.id, other.door.id]),
        lambda actor: commands.lift_lockdown(actor, [other.door.id]),
    )
    for_enrollers = (
        lambda actor: people.add_person(actor, "Bo"),
        lambda actor: pins.set_pin(actor, ada.id, "4817"),
        lambda actor: pins.clear_pin(actor, ada.id),
        lambda actor: badges.revoke_badges(actor, badges.issue_badge(actor, ada.id, "12:1").id),
        lambda actor: people.renew_consent(actor, ada.id, Consent.given("form 8")),
    )
    before = gallery.revision()
    for actor, refused in ((operator, for_admins + for_enrollers), (enroller, for_admins)):
        for operation in refused:
            with pytest.raises(Forbidden):
                operation(actor)
    assert gallery.revision() == before
    for operation in for_enrollers:
        operation(enroller)
    note_presentation(operator, own.id, "12:1")
    done = [(entry.action, entry.actor) for entry in gallery.audit.entries()[-2:]]
    assert done == [("consent_renewed", enroller.token.id), ("badge_presented", operator.token.id)]
    assert [door.name for door in commands.lock_down(operator, None)] == ["own"]


def test_an_enroller_enrols_a_face(served):
    enroller = Actor(served.gallery, token_of(served, Role.ENROLLER)[0])
    request = EnrolmentRequest("default", "Cy", Consent.given("form 9"))
    enrolled = enrol(enroller, request, [*map(admit, crops())], served.server.recogniser)
    assert [entry.actor for entry in served.gallery.audit.entries(enrolled.person.id)] == [enroller.token.id]


def test_an_operator_sees_faces_at_their_own_doors_alone(served):
    served.pair("vault")
    served.pair("lobby")
    secret = library(served.gallery).tokens.create("desk", role="operator", doors=["lobby"])
    with following(served.client(secret), "/api/cameras/live", served.server.admissions) as events:
        for camera in ("vault", "lobby"):
            served.server.admissions.publish(Admission(camera, 1, admit(crops()[0]), replayed=False))
        assert next(events)["camera"] == "lobby"


def test_only_an_operator_has_doors_and_needs_one(served):
    door_id = served.pair("hatch").door.id
    for body, status in (
        ({"role": "operator"}, 422),
        ({"role": "enroller", "door_ids": [door_id]}, 422),
        ({"role": "operator", "door_ids": ["gone"]}, 404),
        ({"role": "operator", "door_ids": [door_id]}, 201),
    ):
        assert served.admin.post("/api/tokens", json={"name": "hatch", **body}).status_code == status
