"""A `BadgeWatch` that is told of heads and badges as a server would tell it, on a clock of its own."""

from datetime import UTC, timedelta
from functools import cache

from tests.galleries import library
from tests.recorded import enrolment_faces, walk_faces
from transom.identification import Identifier
from transom_server.events.event import VisitEvent
from transom_server.operations.actor import Actor
from transom_server.operations.badge_watch import BadgeWatch
from transom_server.recognition.gate.face import Admission
from transom_server.storage.schema import new_id, now


@cache
def seen(who):
    """The end of a recorded walk."""
    return walk_faces(f"sim-{who}")[-3:]


@cache
def posed(who):
    return enrolment_faces(f"sim-{who}")[::3]


class BadgeDoor:
    def __init__(self, gallery):
        self.gallery, self.site, self.actor = gallery, library(gallery), Actor(gallery)
        self.recogniser = Identifier(gallery).recogniser
        self.at = now().astimezone().replace(hour=9).astimezone(UTC)
        self.watch = BadgeWatch(self.actor, lambda _: self.recogniser(), lambda: self.at)

    def invite(self, *names, **terms):
        for name in names:
            self.site.access.add_person(name)
            self.site.invitations.record_consent(name, consent=f"form of {name}")
        self.site.invitations.invite(*names, **terms)

    def badge(self, holder, faces, *, beside=(), replayed=False, **event):
        """Someone shows these faces, and then the holder's badge. A minute passes."""
        self.watch.work()
        for track, admitted in (*((1, one) for one in faces), *((2, one) for one in beside)):
            self.at += timedelta(seconds=0.2)
            self.watch.see(Admission("front", track, admitted, replayed))
        holder_id = self.gallery.people.named(holder).id
        facts = {
            "badge": "reader",
            "badge_holder_id": holder_id,
            "allowed": True,
            "access": "always",
            **event,
        }
        self.watch.note(
            VisitEvent(
                id=new_id(),
                camera="front",
                started_at=self.at,
                decided_at=self.at,
                outcome="no_face",
                **facts,
            )
        )
        for seconds in (2, 58):
            self.at += timedelta(seconds=seconds)
            self.watch.work()

    def days(self, holder, *visitors):
        """Each comes on a day of their own."""
        for faces in visitors:
            self.at += timedelta(days=1)
            self.badge(holder, faces)

    def invitation(self, name):
        return self.gallery.invitations.find(self.gallery.people.named(name).id)

    def looks(self, name):
        return self.gallery.people.named(name).looks

    def actions(self, name):
        return [entry.action for entry in self.gallery.audit.entries(self.gallery.people.named(name).id)]
