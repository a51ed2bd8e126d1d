"""What keeps a search of the audit or of the doors' events from reading all of it."""

from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.drop_index("ix_audit_action", "audit")
    for column in ("action", "actor"):
        op.create_index(f"ix_audit_by_{column}", "audit", [column, "at", "id"])
    op.create_index("ix_door_events_by_kind", "door_events", ["kind", "happened_at", "id"])
