from itertools import chain

from tests.server.ingest.rig import one_by_one, sighting
from transom_protocol.limits import VISITS_IN_A_RUSH
from transom_protocol.messages import Mode
from transom_server.ingest import job_queue as job_queue_module
from transom_server.ingest.job_queue import MAX_CROPS_PER_CAMERA, Job, JobQueue, Track, Urgency


def track_at(camera, mode=Mode.REPLAY, urgency=Urgency.WATCH):
    return Track(camera, 1, mode, print, 0, urgency=urgency)


def crops(track, count):
    return [Job(track, sighting(), 0) for _ in range(count)]


def taken(jobs):
    job_queue = JobQueue()
    for job in jobs:
        job_queue.put(job)
    job_queue.close()
    return list(one_by_one(job_queue))


def test_a_live_track_that_has_to_wait_keeps_its_newest_crops():
    jobs = crops(track_at("door", Mode.LIVE), 10)
    assert taken(jobs) == jobs[-3:]


def test_the_urgent_go_first_but_starve_no_one():
    jobs = [
        job for urgency in reversed(Urgency) for job in crops(track_at(urgency.name, urgency=urgency), 20)
    ]
    cameras = [job.track.camera for job in taken(jobs)]
    assert cameras[:21] == [*["BADGE", "BADGE", "NAME", "BADGE", "WATCH"] * 4, "NEW"]
    assert len(cameras) == len(jobs)


def test_new_visits_are_begun_from_both_ends_of_their_line():
    jobs = [job for n in range(4) for job in crops(track_at(str(n), urgency=Urgency.NEW), 1)]
    assert [job.track.camera for job in taken(jobs)] == ["0", "3", "1", "2"]


def test_crops_that_already_wait_go_to_the_front_for_as_long_as_a_badge_does():
    job_queue, waits = JobQueue(), [True]
    (other,), own = crops(track_at("other", urgency=Urgency.NAME), 1), crops(track_at("lock"), 2)
    for job in (other, *own):
        job_queue.put(job)
    job_queue.hurry("lock", lambda: bool(waits))
    job_queue.close()
    jobs = one_by_one(job_queue)
    assert next(jobs) is own[0]
    waits.clear()
    assert list(jobs) == [other, own[1]]


def test_a_flooding_camera_loses_its_own_oldest_crops_and_takes_only_its_turn():
    job_queue, flood, quiet = JobQueue(), crops(track_at("flood"), 100), crops(track_at("quiet"), 2)
    shed = [job_queue.put(job) for job in [*flood[:50], *quiet, *flood[50:]]]
    job_queue.close()
    kept = flood[-MAX_CROPS_PER_CAMERA:]
    assert list(filter(None, shed)) == flood[:-MAX_CROPS_PER_CAMERA]
    assert list(one_by_one(job_queue)) == [kept[0], quiet[0], kept[1], quiet[1], *kept[2:]]


def test_the_end_of_a_track_is_never_shed():
    job_queue, end = JobQueue(), Job(track_at("door"), None, 0)
    for job in [end, *crops(track_at("door"), 100)]:
        job_queue.put(job)
    assert next(one_by_one(job_queue)) is end


def test_a_track_is_with_one_worker_at_a_time():
    job_queue, ada, bob = JobQueue(), crops(track_at("door"), 2), crops(track_at("door"), 1)
    for job in ada + bob:
        job_queue.put(job)
    job_queue.close()
    first, second = one_by_one(job_queue), one_by_one(job_queue)
    assert next(first) is ada[0]
    assert list(second) == bob
    assert list(first) == [ada[1]]


def test_a_track_that_is_kept_to_one_worker_goes_to_no_other():
    job_queue, (kept,), (free,) = JobQueue(), crops(track_at("front"), 1), crops(track_at("back"), 1)
    kept.track.worker = 1
    for job in (kept, free):
        job_queue.put(job)
    assert (next(one_by_one(job_queue, 0)), next(one_by_one(job_queue, 1))) == (free, kept)


def test_a_batch_has_one_job_of_a_track_and_ends_with_a_badges_or_one_that_any_worker_could_take():
    job_queue, kept = JobQueue(), [crops(track_at(f"door {n}"), 2) for n in range(3)]
    free = [job for camera in ("front", "back") for job in crops(track_at(camera), 1)]
    for first, _ in kept:
        first.track.worker = 0
    for job in (*chain(*kept), *free):
        job_queue.put(job)
    batches = job_queue.batches(0, most=9)
    assert next(batches) == [*(first for first, _ in kept), free[0]]
    assert next(job_queue.batches(1, most=9)) == [free[1]]
    job_queue.hurry("door 0", lambda: True)
    assert (next(batches), next(batches)) == ([kept[0][1]], [kept[1][1], kept[2][1]])


def test_a_camera_with_too_many_visits_waits_while_others_are_served_but_not_at_shutdown(monkeypatch):
    monkeypatch.setattr(job_queue_module, "VISIT_EVERY_S", 600)
    job_queue, held, other = JobQueue(), Job(track_at("flood"), None, 0), Job(track_at("quiet"), None, 0)
    assert not any(job_queue.count_visit("flood") for _ in range(VISITS_IN_A_RUSH))
    assert job_queue.count_visit("flood")
    for job in (held, other):
        job_queue.put(job)
    jobs = one_by_one(job_queue)
    assert next(jobs) is other
    job_queue.close()
    assert list(jobs) == [held]
