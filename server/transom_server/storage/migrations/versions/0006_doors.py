"""Doors, which take over the cameras' rules, settings, closed days, visits and audit."""

import hashlib
import json
from typing import Any

import sqlalchemy as sa
from alembic import op

from transom_protocol.names import folded
from transom_server.storage.migrations.columns import flag, owner, required, text

revision = "0006"
down_revision = "0005"

SETTINGS = ("mode", "cooldown_s", "alert_picture")


def door() -> sa.ForeignKey:
    return owner("doors.id", onupdate="CASCADE")


def run(statement: str, **values: object) -> Any:
    return op.get_bind().execute(sa.text(statement), values)


def rows_of(name: str) -> list[dict[str, Any]]:
    table = sa.Table(name, sa.MetaData(), autoload_with=op.get_bind())
    return [dict(row) for row in op.get_bind().execute(table.select()).mappings()]


def upgrade() -> None:
    cameras, closed_days = rows_of("cameras"), rows_of("closed_days")
    door_at = add_doors(cameras)
    move_rules("allowed", "person_rules", "person_id", "people.id", sqlite_with_rowid=False)
    move_rules("allowed_groups", "group_rules", "group_id", "groups.id")
    move_history(cameras, door_at)
    op.drop_table("closed_days")
    op.drop_table("cameras")
    new_cameras = op.create_table(
        "cameras",
        text("id", primary_key=True),
        text("name", unique=True),
        text("first_name", unique=True),
        text("door_id", door()),
        text("public_key"),
        required("paired_at", sa.DateTime),
        sa.Column("revoked_at", sa.DateTime),
        sa.Column("last_seen_at", sa.DateTime),
        sa.Column("agent_version", sa.Text),
    )
    for camera in cameras:
        camera |= {"door_id": door_at[camera["name"]]["id"], "first_name": first_name(camera)}
    op.bulk_insert(new_cameras, [{key: row[key] for key in new_cameras.c.keys()} for row in cameras])  # noqa: SIM118
    new_days = op.create_table(
        "closed_days",
        text("id", primary_key=True),
        required("day", sa.Date, index=True),
        sa.Column("door_id", sa.Text, door()),
    )
    for day in closed_days:
        day["door_id"] = (name := day.pop("camera")) and door_at[name]["id"]
    op.bulk_insert(new_days, closed_days)


def first_name(camera: dict[str, Any]) -> str:
    return str(camera["topic_name"] or camera["name"])


def new_door(name: str, first: str) -> dict[str, Any]:
    """A gallery and its backups are migrated apart, and must give one door one id."""
    return {
        "id": hashlib.sha256(f"door {first}".encode()).hexdigest()[:24],
        "name": name,
        "first_name": first,
    }


def add_doors(cameras: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """By each name that a camera or a visit has. A camera that was paired elsewhere left only its visits."""
    doors = op.create_table(
        "doors",
        text("id", primary_key=True),
        text("name"),
        text("first_name", unique=True),
        text("mode", server_default="badge_and_face"),
        required("cooldown_s", sa.Double, server_default="5"),
        flag("alert_picture"),
    )
    door_at = {
        camera["name"]: new_door(camera["name"], first_name(camera)) | {key: camera[key] for key in SETTINGS}
        for camera in cameras
    }
    op.bulk_insert(doors, list(door_at.values()))
    for name in sorted(set(run("SELECT DISTINCT camera FROM visits").scalars()) - door_at.keys()):
        known = (
            one
            for one in door_at.values()
            if folded(one["name"]) == folded(name) or one["first_name"] == name
        )
        door_at[name] = next(known, new_door(name, name))
        if door_at[name]["name"] == name:
            op.bulk_insert(doors, [door_at[name]])
    return door_at


def move_rules(old: str, new: str, subject: str, table: str, **options: Any) -> None:
    op.create_table(
        new,
        text("door_id", door(), primary_key=True),
        text(subject, owner(table), primary_key=True, index=True),
        sa.Column("hours", sa.Text),
        flag("on_closed_days"),
        **options,
    )
    run(
        f"INSERT INTO {new} SELECT doors.id, {subject}, hours, on_closed_days "
        f"FROM {old} JOIN doors ON doors.name = camera"
    )
    op.drop_table(old)


def move_history(cameras: list[dict[str, Any]], door_at: dict[str, dict[str, Any]]) -> None:
    op.add_column("visits", sa.Column("door_id", sa.Text))
    for name, at in door_at.items():
        change = "UPDATE visits SET door_id = :id, camera = :first WHERE camera = :name AND door_id IS NULL"
        run(change, id=at["id"], first=at["first_name"], name=name)
    op.create_index("ix_visits_by_door_id", "visits", ["door_id", "decided_at", "number"])
    for camera in cameras:
        ids = {"camera": camera["id"], "door": door_at[camera["name"]]["id"]}
        run("UPDATE audit SET subject = :door WHERE subject = :camera AND action = 'door_configured'", **ids)
        run("UPDATE audit SET target = :door WHERE subject = :camera OR target = :camera", **ids)
    by_id = {at["id"]: at for at in door_at.values()}
    for number, stored in run("SELECT number, event FROM outbox").all():
        event = json.loads(stored)  # It has its camera's name of then, which another may have now.
        logged_at = run("SELECT door_id FROM visits WHERE id = :id", id=event["id"]).scalar()
        if its_door := by_id.get(logged_at) or door_at.get(event["camera"]):
            event |= {"door": its_door["name"], "door_id": its_door["id"]}
            run(
                "UPDATE outbox SET event = :event WHERE number = :number",
                event=json.dumps(event),
                number=number,
            )
