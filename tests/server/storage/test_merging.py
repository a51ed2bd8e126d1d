from tests.galleries import MeanDepth, add, all_bytes, recognised, visit
from transom_server.storage.audit import Action
from transom_server.storage.merging import merge_records


def test_the_kept_record_gains_all_that_the_other_had(gallery):
    kept, other = add(gallery, "Ada", 1, days=300), add(gallery, "Augusta", 2, days=100)
    doors = [gallery.cameras.pair(name, name) for name in ("front", "back")]
    gallery.cameras.allow("front", [kept.id, other.id])
    gallery.cameras.allow("back", [other.id])
    gallery.groups.add(gallery.groups.create("Staff").id, [other.id])
    gallery.badges.issue(other.id, "12:345")
    gallery.people.amend(other.id, external_id="E1")
    event = visit(gallery, recognised(other), destinations=["mqtt"])
    templates = [look.templates["mean"].tolist() for look in gallery.looks([MeanDepth()])]

    merged = merge_records(gallery, kept, gallery.people.get(other.id))
    assert gallery.people.all() == [merged]
    assert (merged.id, merged.name, merged.external_id, merged.groups) == (kept.id, "Ada", "E1", ("Staff",))
    assert (merged.consent, merged.earlier_consents) == (other.consent, (kept.consent,))
    assert [look.name for look in merged.looks] == ["default", "default 2"]
    looks = gallery.looks([MeanDepth()])
    assert [(look.person, look.templates["mean"].tolist()) for look in looks] == [
        (kept.id, one) for one in templates
    ]
    assert gallery.badges.numbered("12:345").person_id == kept.id
    assert (gallery.visits.get(event.id).event.person, gallery.outbox.count("mqtt")) == ("Ada", 1)
    gained = [
        entry.target for entry in gallery.audit.entries(kept.id) if entry.action is Action.ACCESS_GAINED
    ]
    assert gained == [door.id for door in doors]
    assert all(door.allowed == {kept.id} for door in doors)
    assert b"Augusta" not in all_bytes(gallery.folder)


def test_someone_on_the_roster_gets_the_face_and_consent_of_their_other_record(gallery):
    listed, enrolled = gallery.people.add_without_face("Lovelace, Ada", badge_only=True), add(gallery, "Ada")
    merged = merge_records(gallery, listed, enrolled)
    assert (merged.name, merged.consent, merged.badge_only) == (listed.name, enrolled.consent, False)
    assert len(merged.looks) == 1
