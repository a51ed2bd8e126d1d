import httpx

"""The example in docs/testing.md."""

from transom.testing import RECORDINGS, paired_server, server_toml  # noqa: F401


def test_only_the_enrolled_are_named(paired_server):  # noqa: F811
    ada = RECORDINGS / "enrol" / "sim-a.mcap"
    paired_server.enroll("Ada", ada)
    assert [visit["person"] for visit in paired_server.replay(ada)] == ["Ada"]

    paired_server.forget("Ada")
    assert [visit["outcome"] for visit in paired_server.replay(ada)] == ["unknown"]


def test_the_first_token_goes_to_a_private_file_and_never_to_a_log(paired_server):
    server = paired_server.process
    file = server.data / "first-token.txt"
    secret = file.read_text().strip()
    assert (
        httpx.get(f"{server.api_url}/api/people", headers={"Authorization": f"Bearer {secret}"}).status_code
        == 200
    )
    assert file.stat().st_mode & 0o077 == 0
    assert secret not in "\n".join(server.log)
