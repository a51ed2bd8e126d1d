"""The visit log as CSV, for spreadsheets."""

from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo

from transom_server.sheets.writing import heading_line, sheet_line
from transom_server.storage.visit_days import PersonDay
from transom_server.storage.visits import StoredVisit

COLUMNS = (
    *("id", "started_at", "decided_at", "camera", "outcome", "reason"),
    *("person", "person_id", "score", "allowed", "tailgating", "replayed"),
    *("access", "group", "granted", "badge", "badge_holder", "badge_holder_id", "late"),
)
DAY_COLUMNS = ("day", "person", "person_id", "first_at", "first_camera", "last_at", "last_camera", "visits")


def sheet_lines(visits: Iterable[StoredVisit], zone: tzinfo | None = None) -> Iterator[str]:
    """With a zone, the times are local, and a last column has the offset, since an hour can occur twice."""
    columns = (*COLUMNS, "misnamed", "door", "door_id", *(["zone"] if zone else []))
    yield heading_line(columns)
    for visit in visits:
        event = visit.event
        fields = event.model_dump(mode="json") | {"misnamed": visit.misnamed}
        if zone:
            fields |= {
                "started_at": _local(event.started_at, zone),
                "decided_at": _local(event.decided_at, zone),
                "zone": f"UTC{event.decided_at.astimezone(zone).isoformat()[-6:]}",
            }
        yield sheet_line(fields[column] for column in columns)


def day_sheet_lines(days: Iterable[PersonDay], zone: tzinfo | None) -> Iterator[str]:
    yield heading_line(DAY_COLUMNS)
    for one in days:
        ends = (cell for end in (one.first, one.last) for cell in (_local(end.at, zone), end.camera))
        yield sheet_line((one.day, one.person, one.person_id, *ends, one.visits))


def _local(moment: datetime, zone: tzinfo | None) -> str:
    """A spreadsheet takes a time with a T or an offset for text."""
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S}"
