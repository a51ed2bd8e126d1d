import pytest

from transom.host.settings import agent_settings, server_settings
from transom_agent.sources.options import ReadOptions
from transom_protocol.errors import UsageError


def test_options_outrank_the_environment_which_outranks_the_file(tmp_path, monkeypatch):
    (tmp_path / "agent.toml").write_text("colour = false\n[zone]\nnear_mm = 400\nfar_mm = 1000\n")
    monkeypatch.setenv("TRANSOM_AGENT_ZONE__FAR_MM", "1200")
    monkeypatch.setenv("TRANSOM_AGENT_COLOUR", "true")
    monkeypatch.setenv("TRANSOM_AGENT_SERVERS", "a@one, b@two")
    settings = agent_settings(tmp_path)
    assert (settings.zone.near_mm, settings.zone.far_mm, settings.colour) == (400, 1200, True)
    assert settings.servers == ("a@one", "b@two")
    assert agent_settings(tmp_path, colour=False).colour is False


def test_by_default_files_send_colour_and_cameras_do_not(tmp_path):
    assert agent_settings(tmp_path).sends_colour(live=False)
    assert not agent_settings(tmp_path).sends_colour(live=True)
    assert agent_settings(tmp_path, colour=True).sends_colour(live=True)


def test_a_live_camera_s_infrared_is_read_only_when_asked_for(tmp_path):
    def is_read(setting=None, **options):
        settings = agent_settings(tmp_path, colour=True, infrared=setting)
        return ReadOptions(**options).under(settings, live=True).keeps_infrared

    assert (is_read(), is_read(True, infrared=False)) == (False, False)
    assert (is_read(True), is_read(infrared=True, colour=False)) == (True, True)


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    (tmp_path / "agent.toml").write_bytes(b"\xef\xbb\xbf[mounting]\r\nturn_deg = 90\r\n")
    assert agent_settings(tmp_path).mounting.turn_deg == 90


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b"[zone]\nfar = 3", "'zone.far': no such setting"),
        (b"[zone]\nfar_mm = 1.2", "100 millimetres"),
        (b"[zone]\nfar_mm = nan", "finite"),
        (b"[mounting]\nturn_deg = 45", "multiple of 90"),
        (b"colour = yes", "line 1"),
        ("colour = true".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, text, complaint):
    (tmp_path / "agent.toml").write_bytes(text)
    with pytest.raises(UsageError, match=rf"agent\.toml: .*{complaint}"):
        agent_settings(tmp_path)


def test_an_unknown_variable_is_refused_by_name_without_quoting_its_value(tmp_path, monkeypatch):
    monkeypatch.setenv("TRANSOM_SERVER_DATABASE", "postgresql://transom:secret@db/transom")
    with pytest.raises(UsageError) as raised:
        server_settings(tmp_path)
    assert str(raised.value) == "TRANSOM_SERVER_DATABASE: 'database': no such setting"


def test_a_file_that_is_named_must_exist(tmp_path, monkeypatch):
    monkeypatch.setenv("TRANSOM_SERVER_CONFIG", str(tmp_path / "absent.toml"))
    with pytest.raises(UsageError, match=r"absent\.toml: No such file"):
        server_settings(tmp_path)
