"""Colour that does not line up with its depth is cut to the head before it leaves the agent."""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from tests.pictures import frontal, moved
from tests.recorded import detector
from transom.calls import Call, Heads
from transom_agent.pipeline import FramePipeline
from transom_agent.settings import AgentSettings
from transom_protocol.codec import decode_crop
from transom_protocol.head_picture import decode_window, on_head
from transom_protocol.messages import Mode, Sighting
from transom_server.recognition.gate.admission import admit
from transom_server.recognition.pictures.portrait import portrait
from transom_server.recognition.pictures.registration import registered_picture


def sent(colour):
    frame = replace(frontal("sim-a")[0], colour=colour, colour_registered=False)
    pipeline = FramePipeline(AgentSettings(colour=True), Mode.LIVE, lambda _: False)
    messages = [one for at in range(4) for one in pipeline.see(replace(frame, time_s=at / 30))]
    return decode_crop([one for one in messages if isinstance(one, Sighting)][-1].crop)


def in_a_green_room():
    frame, face = frontal("sim-a")
    is_room = (frame.depth_mm == 0) | (frame.depth_mm > face.nose_mm[2] + 300)
    return moved(np.where(is_room[..., None], np.uint8([0, 200, 0]), frame.colour), (0, 0), (22, -9))


def sent_by_a_program(colour):
    """Through `transom.connect`."""
    faces = detector().faces(replace(frontal("sim-a")[0], colour=colour, colour_registered=False))
    received = []

    def method(_: object, heads: Heads) -> None:
        received.extend(heads)

    (call := Call(method)).answer(partial(method, None), call.request(faces))
    return received[0].crop


@pytest.mark.parametrize("sender", [sent, sent_by_a_program])
def test_the_face_is_sent_in_its_place_and_the_room_is_not(sender):
    crop = sender(in_a_green_room())
    window, pixels = crop.colour, decode_window(crop.colour).astype(int)
    head = on_head(pixels.shape, window.scale, window.offset, crop.depth_mm)
    is_green = pixels[..., 1] - pixels[..., 0] > 120
    assert head.mean() < 0.5
    assert is_green[~head].mean() < 0.002
    found, true = (portrait(face, registered_picture(face)) for face in (admit(crop), frontal("sim-a")[1]))
    assert np.corrcoef(found.grey[true.seen], true.grey[true.seen])[0, 1] > 0.7


def test_no_colour_is_sent_where_no_face_is_found_in_it():
    assert sent(np.random.default_rng(0).integers(0, 256, in_a_green_room().shape, np.uint8)).colour is None


@pytest.mark.parametrize("lacking", ["cv2", "cv2.data", "CascadeClassifier"])
def test_nor_by_an_agent_without_opencv_or_with_one_that_has_no_cascades(lacking, monkeypatch):
    colour = in_a_green_room()
    monkeypatch.delitem(sys.modules, "transom_protocol.detection.detector")
    if lacking.startswith("cv2"):
        monkeypatch.setitem(sys.modules, lacking, None)
    else:
        monkeypatch.delattr(sys.modules["cv2"], lacking)
    assert sent(colour).colour is None
