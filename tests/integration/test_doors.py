"""Recordings through real agent and server processes."""

from urllib.request import ProxyHandler, build_opener

import pytest

from transom.host.pairing import camera_keys, remember_servers
from transom.processes import Process, ServerProcess
from transom.testing import RECORDINGS
from transom_server.storage.gallery import Gallery

FRONT, BACK = RECORDINGS / "front.mcap", RECORDINGS / "back.mcap"
OUTCOMES = {
    FRONT: [("recognized", "sim-a"), ("unknown", None)],
    BACK: [("recognized", "sim-b"), ("recognized", "sim-c")],
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    data = tmp_path_factory.mktemp("server")
    enrolments = [
        Process("enroll", path.stem, path, "--consent", "simulated", "--data", data)
        for path in (RECORDINGS / "enrol").glob("*.mcap")
    ]
    for enrolment in enrolments:
        enrolment.finish()
    with ServerProcess(data) as server:
        yield server


def outcomes(lines):
    return [(line["outcome"], line["person"]) for line in lines]


def events(server, camera, count):
    def at_camera():
        return [event for event in server.results if event["camera"] == camera]

    server.wait_for(lambda: len(at_camera()) >= count)
    return at_camera()


def metrics(server):
    with build_opener(ProxyHandler({})).open(server.metrics_url) as page:
        return page.read().decode()


def test_two_agents_at_once_give_each_door_its_own_outcomes(server, tmp_path):
    doors = {"front": FRONT, "back": BACK}
    agents = [
        Process("agent", path, "--data", server.pair(door, tmp_path / door)) for door, path in doors.items()
    ]
    for agent in agents:
        assert agent.finish().output == []
    with Gallery.open(server.data) as gallery:
        stored = {visit.event.id for visit in gallery.visits.page()}
    for door, path in doors.items():
        printed = events(server, door, 2)
        assert outcomes(printed) == OUTCOMES[path]
        assert all(event["replayed"] and event["id"] in stored for event in printed)
    assert 'transom_visits_total{camera="back",outcome="recognized"} 2.0' in metrics(server)
    assert "sim-" not in metrics(server) + "".join(server.log)


def test_a_lossless_replay_prints_the_same_each_run_and_gets_past_a_bad_file(server, tmp_path):
    camera = server.pair("replays", tmp_path)
    first = Process("replay", "--lossless", FRONT, BACK, "--data", camera).finish()
    with Process("replay", "--lossless", FRONT, tmp_path / "absent.mcap", BACK, "--data", camera) as second:
        assert second.wait() == 1
    assert outcomes(first.results) == OUTCOMES[FRONT] + OUTCOMES[BACK]
    assert second.output == first.output
    assert "absent.mcap: no such file" in second.log[-1]


def test_an_unpaired_camera_is_refused_and_both_ends_say_so(server, tmp_path):
    remember_servers(tmp_path, [server.contact])
    command = f"transom cameras add NAME {camera_keys(tmp_path).public.hex()}"
    with Process("replay", FRONT, "--data", tmp_path) as replay:
        assert replay.wait() == 1
    (line,) = replay.log
    assert "refused this camera" in line
    assert line.endswith(command)
    assert "refused an unpaired camera at 127.0.0.1" in server.wait_for_log(command)
