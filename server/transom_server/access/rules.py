"""The rules behind an event's `allowed`. They read in the transaction that records the visit."""

from sqlalchemy import Connection

from transom_server.storage.cameras import is_listed, is_paired


def is_allowed(connection: Connection, camera: str, person_id: str | None) -> bool:
    """Only someone recognised, who is on the list of a camera that has not been revoked."""
    return bool(person_id and is_paired(connection, camera) and is_listed(connection, camera, person_id))
