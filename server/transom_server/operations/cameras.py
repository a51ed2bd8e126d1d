"""Pairing, moving, renaming and revoking cameras. None of it touches a door's rules or history."""

from transom_protocol import names
from transom_protocol.errors import InputError
from transom_protocol.keys import parse_key
from transom_protocol.names import folded, quoted
from transom_server.operations.actor import Actor
from transom_server.operations.doors import add_door, rename_door, unused_first_name
from transom_server.settings import TailgatingSettings
from transom_server.storage.audit import Action
from transom_server.storage.cameras import Camera
from transom_server.storage.doors import Door
from transom_server.storage.errors import Conflict
from transom_server.storage.gallery import Gallery
from transom_server.storage.restrictions import Restricted
from transom_server.storage.schema import cameras, new_id, now


def camera_key(typed: str, server_key: bytes | None) -> str:
    """As it is stored. The server's key is shown in the step before, and is easily pasted in its place."""
    if (key := parse_key(typed)) == server_key:
        raise InputError("that is the server's own key: give the one that `transom pair` printed")
    return key.hex()


def door_for(gallery: Gallery, name: str) -> Door | None:
    """Where a camera of this name goes unless told: where the last one was, or to the door of that name."""
    return before.door if (before := gallery.cameras.find(name)) else gallery.doors.find(name)


def pair_camera(actor: Actor, name: str, public_key: str, door_id: str | None = None) -> Camera:
    """A new name makes a new door. A revoked camera's name is taken over. Pairing twice changes nothing."""
    gallery, name = actor.gallery, names.clean(name, "camera's name")
    with actor.changing():
        known, namesake = gallery.cameras.all(), gallery.cameras.find(name)
        holder = next((each for each in known if each.public_key == public_key and not each.revoked), None)
        if holder and holder == namesake:
            return move_camera(actor, holder.id, door_id) if door_id else holder
        if namesake and not namesake.revoked:
            raise Conflict(f"another camera is paired as {quoted(name)}: revoke it, or choose another name")
        if holder:
            raise Conflict(f"this camera is paired already, as {quoted(holder.name)}")
        door = gallery.doors.get(door_id) if door_id else door_for(gallery, name) or add_door(actor, name)
        row = {
            "id": (camera_id := new_id()),
            "door_id": door.id,
            "public_key": public_key,
            "paired_at": now(),
        }
        if namesake:
            row |= dict.fromkeys(("revoked_at", "last_seen_at", "agent_version"))
            actor.update(cameras, namesake.id, row)
        else:
            first_name = unused_first_name(name, (each.first_name for each in known))
            actor.insert(cameras, {"name": name, "first_name": first_name, **row})
        actor.note(Action.CAMERA_PAIRED, camera_id, door.id)
        return gallery.cameras.get(camera_id)


def move_camera(actor: Actor, camera_id: str, door_id: str) -> Camera:
    """From now on it goes by that door's rules. Its visits so far stay with the door where they were."""
    with actor.changing():
        before = actor.gallery.cameras.get(camera_id).door
        if before != actor.gallery.doors.get(door_id):
            actor.update(cameras, camera_id, {"door_id": door_id})
            actor.note(Action.CAMERA_MOVED_AWAY, camera_id, before.id)
            actor.note(Action.CAMERA_MOVED_HERE, camera_id, door_id)
            actor.restrict(Restricted.CAMERA, [camera_id], door_id)
        return actor.gallery.cameras.get(camera_id)


def rename_camera(actor: Actor, camera_id: str, name: str, tailgating: TailgatingSettings) -> Camera:
    """A door that has its name is renamed with it."""
    gallery, name = actor.gallery, names.clean(name, "camera's name")
    with actor.changing():
        camera, watched = gallery.cameras.get(camera_id), set(map(folded, tailgating.cameras))
        if folded(camera.name) in watched and folded(name) not in watched:  # Its alerts would silently end.
            raise Conflict(
                f"server.toml watches {quoted(camera.name)} for tailgating: add the new name there first"
            )
        if (other := gallery.cameras.find(name)) and other.id != camera_id:
            raise Conflict(
                f"{'a revoked' if other.revoked else 'another'} camera is called {quoted(other.name)}"
            )
        if name != camera.name:
            actor.update(cameras, camera_id, {"name": name})
            actor.note(
                Action.RENAMED, camera_id, camera.door.id, old={"name": camera.name}, new={"name": name}
            )
        if camera.door.name == camera.name:
            rename_door(actor, camera.door.id, name)
        return gallery.cameras.get(camera_id)


def revoke_camera(actor: Actor, camera_id: str) -> Camera:
    with actor.changing():
        if not (camera := actor.gallery.cameras.get(camera_id)).revoked:
            actor.update(cameras, camera_id, {"revoked_at": now()})
            actor.note(Action.CAMERA_REVOKED, camera_id, camera.door.id)
            actor.withdraw([camera_id])
        return actor.gallery.cameras.get(camera_id)
