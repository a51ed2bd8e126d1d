"""The second half of the path: door > event > lock. It runs on the recorder's thread."""

from transom_server.events.event import VisitEvent
from transom_server.outputs.outputs import Outputs
from transom_server.pipeline.decided_visit import DecidedVisit
from transom_server.pipeline.ruled_visit import RuledVisit
from transom_server.pipeline.tailgating import TailgatingWatch
from transom_server.storage.gallery import Gallery


def conclude(
    gallery: Gallery, watch: TailgatingWatch, outputs: Outputs, visit: DecidedVisit, *, keep: bool
) -> VisitEvent:
    """One transaction reads the policy and stores the event. Safe to repeat if a commit's reply was lost."""
    with gallery.database.writing() as connection:
        if camera := gallery.cameras.first_named(visit.camera_first_name):
            ruled = RuledVisit.of(gallery, visit, camera.door, camera.name, is_revoked=camera.revoked)
        else:
            ruled = RuledVisit.of(gallery, visit, None, visit.camera)
        if watch.observe(ruled.visit, ruled.policy, granted=ruled.event.granted and not visit.missed):
            ruled = ruled._replace(event=ruled.event.model_copy(update={"tailgating": True}))
        if not gallery.visits.has(visit.id):
            ruled.store(gallery, keep=keep)
            outputs.enqueue(connection, ruled.event)
    ruled.answer()
    outputs.deliver(ruled.event)
    return ruled.event
