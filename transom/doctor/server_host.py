"""What a server needs: its settings, its key and its gallery, cameras that it hears, events that arrive."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from transom.doctor.folder import check_key
from transom.host.local_api import server_health
from transom.host.pairing import SERVER_KEY_FILE, server_keys
from transom.host.settings import server_settings
from transom_agent.doctor.finding import Finding, Status
from transom_protocol.errors import TransomError, UsageError
from transom_server.recognition.pictures.weights import model_folder
from transom_server.storage.gallery import FILE, Gallery

START = "see that `transom serve` runs, and has said `ready`"


def check_server(data: Path) -> Iterator[Finding]:
    if os.path.lexists(data / SERVER_KEY_FILE):
        yield check_key(data / SERVER_KEY_FILE, server_keys)
    try:
        settings = server_settings(data)
        yield _check_gallery(data, settings.database_url)
        yield _check_model(model_folder(data, settings.colour_model))
    except UsageError as error:
        yield Finding("settings", Status.FAIL, str(error))
    try:
        health = server_health(data)
    except TransomError as error:
        yield Finding("serving", Status.FAIL, str(error), START)
        return
    yield Finding("serving", Status.OK, "a server is running on this folder")
    if health.get("overloaded"):
        detail = "the server is overloaded: badges go first, and names come late"
        yield Finding("load", Status.WARN, detail, "give it more cores, or add a server")
    yield from check_cameras(health["cameras"])
    for camera, experts in health["experts"].items():
        yield Finding("experts", Status.OK, f"at work at {camera!r}: {', '.join(experts)}")
    for camera, rate in health["strangers"].items():
        detail = f"at {camera!r}. {rate['summary']}"
        if rate["raised_nats"]:
            advice = "faces look alike here; check its filters and its focal length, and what people wear"
            yield Finding("strangers", Status.WARN, detail, advice)
        else:
            yield Finding("strangers", Status.OK, detail)
    yield from _check_delivery(health["destinations"])


def check_cameras(doors: Mapping[str, Mapping[str, float]]) -> Iterator[Finding]:
    if not doors:
        yield Finding("cameras", Status.WARN, "no camera is paired", "run `transom pair` on a camera's host")
    for camera, gauges in doors.items():
        advice = "run `transom doctor` on its host"
        if not gauges["connected"]:
            yield Finding("cameras", Status.WARN, f"{camera!r} is not connected to this server", advice)
        elif gauges["sensor_trouble"]:
            yield Finding("cameras", Status.FAIL, f"{camera!r} gets no frames from its sensor", advice)
        elif gauges["door_trouble"]:
            detail = f"{camera!r} has a fault of its reader, its panel or its relay"
            yield Finding("cameras", Status.FAIL, detail, "its agent's log and the console name the cause")
        else:
            rate = gauges["frames_per_second"]
            yield Finding("cameras", Status.OK, f"{camera!r} handles {rate:.0f} frames a second")


def _check_model(folder: Path | None) -> Finding:
    if folder is None:
        advice = "if a camera sends colour or infrared, `transom model get` recognises more people"
        return Finding("model", Status.OK, f"pictures are judged without the learned model; {advice}")
    try:
        from transom_server.recognition.pictures.network import load_network  # Slow to import.

        network = load_network(folder)
    except UsageError as error:
        return Finding("model", Status.FAIL, str(error))
    return Finding("model", Status.OK, f"the learned model for colour and infrared is {network.file}")


def _check_delivery(destinations: Mapping[str, Mapping[str, float]]) -> Iterator[Finding]:
    for destination, gauges in destinations.items():
        waiting = f"{gauges['outbox_events']:.0f} waiting"
        if gauges["destination_up"]:
            yield Finding("delivery", Status.OK, f"no delivery to {destination} is failing; {waiting}")
        else:
            advice = "the server's log has the cause; events are kept for a day"
            yield Finding("delivery", Status.FAIL, f"events do not reach {destination}; {waiting}", advice)


def _check_gallery(data: Path, database_url: str | None) -> Finding:
    if not (database_url or os.path.lexists(data / FILE)):
        return Finding("gallery", Status.WARN, "there is no gallery yet", "run `transom enroll`")
    try:
        with Gallery.open(data, database_url, create=False) as gallery:
            people, label = gallery.people.all(), gallery.database.label
    except TransomError as error:
        advice = "check `database_url` and that the database is up, or restore a backup"
        return Finding("gallery", Status.FAIL, str(error), advice)
    if not people:
        return Finding("gallery", Status.WARN, f"no one is enrolled in {label}", "run `transom enroll`")
    faces = sum(bool(person.looks) for person in people)
    others = f", and {len(people) - faces} more with no face" if faces < len(people) else ""
    return Finding("gallery", Status.OK, f"{faces} enrolled with a face in {label}{others}")
