from tests.server.ingest.rig import sighting
from transom_protocol.limits import VISITS_IN_A_RUSH
from transom_protocol.messages import Mode
from transom_server.ingest import job_queue as job_queue_module
from transom_server.ingest.job_queue import MAX_CROPS_PER_CAMERA, Job, JobQueue, Track


def track_at(camera):
    return Track(camera, 1, Mode.LIVE, print, 0)


def crops(track, count):
    return [Job(track, sighting(), 0) for _ in range(count)]


def test_a_flooding_camera_loses_its_own_oldest_crops_and_takes_only_its_turn():
    job_queue, flood, quiet = JobQueue(), crops(track_at("flood"), 100), crops(track_at("quiet"), 2)
    shed = [job_queue.put(job) for job in [*flood[:50], *quiet, *flood[50:]]]
    job_queue.close()
    kept = flood[-MAX_CROPS_PER_CAMERA:]
    assert list(filter(None, shed)) == flood[:-MAX_CROPS_PER_CAMERA]
    assert list(job_queue.jobs()) == [kept[0], quiet[0], kept[1], quiet[1], *kept[2:]]


def test_the_end_of_a_track_is_never_shed():
    job_queue, end = JobQueue(), Job(track_at("door"), None, 0)
    for job in [end, *crops(track_at("door"), 100)]:
        job_queue.put(job)
    assert next(job_queue.jobs()) is end


def test_a_track_is_with_one_worker_at_a_time():
    job_queue, ada, bob = JobQueue(), crops(track_at("door"), 2), crops(track_at("door"), 1)
    for job in ada + bob:
        job_queue.put(job)
    job_queue.close()
    first, second = job_queue.jobs(), job_queue.jobs()
    assert next(first) is ada[0]
    assert list(second) == bob
    assert list(first) == [ada[1]]


def test_a_camera_with_too_many_visits_waits_while_others_are_served_but_not_at_shutdown(monkeypatch):
    monkeypatch.setattr(job_queue_module, "VISIT_EVERY_S", 600)
    job_queue, held, other = JobQueue(), Job(track_at("flood"), None, 0), Job(track_at("quiet"), None, 0)
    assert not any(job_queue.count_visit("flood") for _ in range(VISITS_IN_A_RUSH))
    assert job_queue.count_visit("flood")
    for job in (held, other):
        job_queue.put(job)
    jobs = job_queue.jobs()
    assert next(jobs) is other
    job_queue.close()
    assert list(jobs) == [held]
