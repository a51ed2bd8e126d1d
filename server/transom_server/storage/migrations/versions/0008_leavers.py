"""Suspension, first and last days, revoked badges, restrictions, a roster's mapping, and cards' numbers."""

import sqlalchemy as sa
from alembic import op

from transom_protocol.cards import normal_form
from transom_protocol.names import digest
from transom_server.storage.migrations.columns import keep_no_samples, text

revision = "0008"
down_revision = "0007"

RESTRICTING = {
    "group_left": "membership",
    "access_lost": "rule",
    "hours_changed": "rule",
    "badge_only_ended": "pass",
}


def upgrade() -> None:
    op.add_column("people", sa.Column("suspension", sa.Text))
    keep_no_samples("people", "suspension")
    op.add_column("badges", sa.Column("revoked_at", sa.DateTime))
    owners = [(table, "") for table in ("people", "badges", "person_rules", "group_rules")]
    for table, prefix in (*owners, ("people", "pass_")):
        for end in ("first", "last"):
            op.add_column(table, sa.Column(f"{prefix}{end}_day", sa.Date))
    op.create_table(
        "roster_mapping",
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("text", sa.Text, primary_key=True),
        text("meaning"),
    )
    add_restrictions()
    renumber_badges()


def add_restrictions() -> None:
    """Under the audit's ids, since a gallery and its backups are migrated apart and must agree."""
    op.create_table(
        "restrictions",
        sa.Column("id", sa.Text, primary_key=True),
        text("kind"),
        *(sa.Column(name, sa.Text) for name in ("subject", "target", "value")),
    )
    copy = "INSERT INTO restrictions SELECT id, '{}', subject, target, {} FROM audit WHERE action = '{}'"
    for action, kind in RESTRICTING.items():
        op.execute(copy.format(kind, "NULL", action))
    op.execute(copy.format("mode", "(SELECT mode FROM doors WHERE id = subject)", "door_configured"))


def renumber_badges() -> None:
    """A serial number in bytes was kept as text, which no reader could match."""
    connection = op.get_bind()
    stored = connection.execute(sa.text("SELECT id, number FROM badges ORDER BY issued_at, id")).all()
    taken = {number for _, number in stored}
    change = sa.text("UPDATE badges SET number = :number, digest = :digest WHERE id = :id")
    for badge_id, number in stored:
        if not number.isdecimal() and (normal := normal_form(number)) not in taken:
            taken.add(normal)
            connection.execute(change, {"id": badge_id, "number": normal, "digest": digest(normal)})
