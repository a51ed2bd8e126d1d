from tests.galleries import library
from tests.server.ingest.rig import HEALTH, one_by_one, sighting
from transom_protocol.codec import encode_message
from transom_protocol.limits import MAX_TRACKS_PER_CAMERA, QUIET_AFTER_S, SLOW_CROP_EVERY_S
from transom_protocol.messages import Health, Mode, Receipt, TrackClosed, TrackEnd, TrackStart
from transom_server.ingest.job_queue import MAX_CROPS_PER_CAMERA, MAX_LIVE_CROPS_PER_TRACK


def send(rig, *messages, camera="door", now_s=0.0):
    replies = []
    for message in messages:
        rig.track_router.receive(camera, encode_message(message), replies.append, now_s)
    return replies


def jobs(rig):
    rig.job_queue.close()
    return [
        (job.track.camera, job.track.id, "crop" if job.sighting else "end")
        for job in one_by_one(rig.job_queue)
    ]


def test_a_silent_track_ends_once_on_the_servers_clock_unless_it_is_lossless(rig):
    send(rig, TrackStart(1, Mode.LIVE), TrackStart(2, Mode.LOSSLESS))
    rig.track_router.end_silent_tracks(QUIET_AFTER_S - 1)
    assert jobs(rig) == []
    rig.track_router.end_silent_tracks(QUIET_AFTER_S + 1)
    assert send(rig, TrackEnd(1), now_s=QUIET_AFTER_S + 2) == [TrackClosed(1)]
    assert jobs(rig) == [("door", 1, "end")]


def test_a_camera_cannot_touch_anothers_track(rig):
    send(rig, sighting(1), camera="front")
    send(rig, TrackEnd(1), camera="back")
    assert jobs(rig) == [("front", 1, "crop")]


def test_a_track_goes_on_through_its_cameras_rename(rig):
    rig.pair("front")
    rig.cameras.refresh()
    send(rig, sighting(1), camera="front")
    library(rig.gallery).cameras.rename("front", "lobby")
    rig.cameras.refresh()
    send(rig, sighting(1), TrackEnd(1), camera="lobby")
    rig.track_router.end_all_tracks(0.0)
    assert jobs(rig) == [("front", 1, "crop"), ("front", 1, "crop"), ("front", 1, "end")]


def test_tracks_are_bounded_for_each_camera_even_if_it_ends_them_at_once(rig):
    replies = send(rig, *(each for n in range(99) for each in (TrackStart(n, Mode.LIVE), TrackEnd(n))))
    assert replies[0].reason == "too_many_tracks"
    assert send(rig, TrackStart(1, Mode.LIVE), camera="other") == []
    assert len(jobs(rig)) == MAX_TRACKS_PER_CAMERA


def test_a_shed_crop_gets_its_receipt_and_is_counted(rig):
    shed = Receipt(1, slow_down=False, apart_s=SLOW_CROP_EVERY_S)
    assert send(rig, *[sighting()] * (MAX_LIVE_CROPS_PER_TRACK + 2)) == [shed] * 2
    assert rig.metric("crops_dropped_total", camera="door", reason="overload") == 2


def test_a_door_where_a_badge_waits_goes_first_and_a_replay_last(rig):
    send(rig, sighting(mode=Mode.REPLAY), camera="replay")
    for camera in ("door", "lock"):
        send(rig, sighting(), camera=camera)
    rig.job_queue.hurry("lock", lambda: True)
    assert [camera for camera, *_ in jobs(rig)] == ["lock", "door", "replay"]


def test_an_overload_is_logged_once_and_so_is_its_end(rig, caplog):
    caplog.set_level("INFO")
    states = []
    for crops in (10, 100, 100, 0, 0):
        send(rig, *[sighting()] * crops)
        rig.overload.check()
        states.append(rig.overload.is_overloaded)
    assert states == [False, True, True, False, False]
    assert (caplog.text.count("overloaded:"), caplog.text.count("no longer overloaded")) == (1, 1)


def test_a_lossless_replay_is_told_if_it_lost_a_crop(rig):
    assert send(rig, *[sighting(mode=Mode.LOSSLESS)] * (MAX_CROPS_PER_CAMERA + 1))[0].reason == "overload"


def test_crops_that_lay_in_buffers_while_the_server_was_frozen_are_not_judged(rig):
    rig.track_router.end_silent_tracks(0)
    send(rig, sighting(1), now_s=600)
    send(rig, sighting(2), now_s=602)
    assert jobs(rig) == [("door", 2, "crop")]


def test_health_becomes_metrics_and_a_restarted_agent_lowers_no_counter(rig):
    rig.pair("door")
    rig.cameras.refresh()
    assert rig.metric("camera_connected", camera="door") == 0
    send(rig, *(Health("1.0", 29.0, 0.5, dropped, "unplugged") for dropped in (0, 5, 0, 2)))
    assert rig.metric("camera_connected", camera="door") == 1
    assert rig.metric("camera_frames_per_second", camera="door") == 29
    assert rig.metric("camera_sensor_trouble", camera="door") == 1
    assert rig.metric("crops_dropped_total", camera="door", reason="at_agent") == 7


def test_heartbeats_that_lay_in_buffers_do_not_claim_a_camera_that_has_moved_on(rig):
    rig.track_router.end_silent_tracks(0)
    send(rig, HEALTH, now_s=600)
    assert not rig.cameras.status("door").connected
    send(rig, HEALTH, now_s=602)
    assert rig.cameras.status("door").connected
